"""Models that may have learned from the cases that they are to score."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cases import sources
from cases.importing.actions import add_table, open_import
from cases.mapping.layouts import LAYOUTS, RSNA
from cases.sources import among, declare_sources
from readerstudy.accounts.grants import grant_role
from readerstudy.audit.verify import verify_site
from readerstudy.errors import NotAllowedError, RefusedError
from readerstudy.jobs.actions import cancel_job, resume_job
from scoring.actions import score_collection
from scoring.models import Override
from scoring.overlap import Overlap, OverlapError, require_cleared, sign_override
from scoring.registry import offers
from studies.actions.ai import attach_run, choose_ai, release_ai, score_study
from studies.actions.design import edit_draft
from studies.actions.drawing import draw_sample
from studies.actions.opening import open_study
from studies.actions.readers import add_reader
from studies.sampling import Design
from tests import cast

AI = "/collections/screening/ai/"


def declare(collection, *names, reason=""):
    declare_sources(collection=collection, sources=names, reason=reason, by=cast.CONSOLE)


def sign(client, url, **typed):
    seen = client.get(url).context["form"]["seen"].value()
    form = {"username": "cora", "password": cast.PASSWORD, "reason": "A <pilot>", "seen": seen}
    return client.post(url, form | typed)


@pytest.mark.parametrize(
    ("ours", "theirs", "same"),
    [
        ("RSNA", "rsna-2023 Screening Mammography", True),
        ("CBIS-DDSM", "cbis_ddsm", True),
        ("CBIS-DDSM", "DDSM", True),
        ("mini-MIAS", "ＭＩＡＳ", True),
        ("VinDr-Mammo", "VinDr", True),
        ("Málaga 2019", "malaga_2019", True),
        ("RSNA", "RSNA and CMMD", True),
        ("RSNA", "CMMD", False),
        ("Leeds 1", "Leeds 2", False),
    ],
)
def test_names_compare_by_the_set_that_they_mean(ours, theirs, same):
    assert bool(among([ours], [theirs])) == bool(among([theirs], [ours])) == same


@given(st.sampled_from(sorted(sources.KNOWN)), st.sampled_from(["", " ", "_", "–", ". "]))
def test_no_spelling_of_a_known_set_is_another(name, gap):
    assert among(sources.KNOWN, [gap.join(name.swapcase())]) == [name]


def test_sources_are_suggested_declared_and_taken_off_only_with_a_reason(collection, cora):
    run = open_import(collection=collection, by=cora)
    add_table(run=run, name="t.csv", data=b"patient,outcome\n1,cancer", by=cora)
    run.links.update(mapping=RSNA.as_json())
    client = cast.client_of(cora)
    assert "An import read the table of RSNA" in client.get(AI).text
    assert client.get(f"{AI}sources/").context["form"]["known"].value() == ["RSNA"]
    client.post(f"{AI}sources/", {"known": "RSNA", "others": "rsna 2023\n\n Leeds  1"})
    api = "/api/v1/collections/screening/sources/"
    assert client.get(api).json() == {"sources": ["RSNA", "Leeds 1"], "suggested": []}
    assert client.post(api, {"sources": []}, "application/json").status_code == 409
    client.post(api, {"sources": [], "reason": "Mistaken"}, "application/json")
    event = collection.scope.events.latest("number")
    assert (event.old, event.reason) == ('{"sources":["RSNA","Leeds 1"]}', "Mistaken")


def test_each_known_layout_is_suggested_even_after_an_edit(collection, cora):
    run = open_import(collection=collection, by=cora)
    add_table(run=run, name="t.csv", data=b"patient,outcome\n1,cancer", by=cora)
    assert sources.suggested(collection) == []
    for layout, telling in LAYOUTS:
        run.links.update(mapping=layout.within(telling).as_json() | {"title": "a saved mapping"})
        assert sources.suggested(collection) == [layout.title]


def test_a_command_declares_its_sets_in_the_settings(db, settings, tmp_path):
    settings.HOME = tmp_path
    head = "[A]\nversion = '1'\ncommand = ['a', '{input}', '{output}']\ntrained_on = "
    (tmp_path / "scorers.toml").write_text(head + "['CMMD']")
    assert offers()["A"].trained_on == ("CMMD",)
    (tmp_path / "scorers.toml").write_text(head + "'CMMD'")
    with pytest.raises(RefusedError, match="trained_on as a list"):
        offers()


@pytest.mark.parametrize("kind", ["trained", "imported"])
def test_no_command_hides_a_scorer_whose_runs_rest_on_it(db, settings, tmp_path, offer, kind):
    settings.HOME = tmp_path
    offer("A", kind=kind)
    (tmp_path / "scorers.toml").write_text("[A]\nversion='1'\ncommand=['a', '{input}{output}']")
    with pytest.raises(RefusedError, match="A is the name of a scorer made on this site"):
        offers()


def test_a_collection_is_scored_only_under_a_signature_that_its_scores_print(
    collection, cora, offer
):
    cast.fill(collection, normal=2, files=True)
    scorer = offer(trained_on=("RSNA", "CMMD"))
    declare(collection, "rsna 2023")
    client = cast.client_of(cora)
    refused = client.post(AI, {"scorer": "Model"})
    assert "was trained on RSNA" in refused.text
    url = refused.context["override_url"]
    assert "password is wrong" in sign(client, url, password="guess").text
    assert "sources changed" in sign(client, url, seen="stale").text
    assert not Override.objects.exists()
    sign(client, url)
    notice = Override.objects.get().notice
    assert all(part in notice for part in ("Model", "RSNA", "Cora Tester", "A <pilot>"))

    run = score_collection(collection=collection, scorer="Model", by=cora)
    cast.finish(run.job)
    assert "A &lt;pilot&gt;" in client.get(run.get_absolute_url()).text
    assert client.get(f"/runs/{run.pk}/scores.csv").getvalue().decode().count(notice) == 2
    assert client.get(f"/api/v1/runs/{run.pk}/scores/").json()["notices"] == [notice]
    assert list(verify_site()) == []

    # It covers neither another model under that name, nor a set that is declared later.
    scorer.sha256 = "b" * 64
    with pytest.raises(OverlapError):
        score_collection(collection=collection, scorer="Model", by=cora)
    declare(collection, "RSNA", "CMMD")
    for address in ("/runs/{}/scores.csv", "/api/v1/runs/{}/scores/", "/api/v1/runs/{}/log/"):
        refused = client.get(address.format(run.pk))
        assert refused.status_code == 409
        assert "api" not in address or refused.json()["code"] == "overlap"
    page = client.get(run.get_absolute_url())
    assert page.context["rows"] == []
    sign(client, page.context["override_url"])
    assert [one.sets for one in require_cleared(collection.scope, collection, run)] == [
        ["RSNA"],
        ["CMMD"],
    ]


def test_taking_a_source_off_the_list_is_no_way_round_the_signature(collection, cora, offer):
    cast.fill(collection, normal=1)
    offer(trained_on=("RSNA",))
    run = score_collection(collection=collection, scorer="Model", by=cora)
    cast.finish(run.job)
    declare(collection, "rsna 2023")
    declare(collection, "CMMD", reason="Mistaken")
    declare(collection, reason="That too")
    with pytest.raises(OverlapError):
        score_collection(collection=collection, scorer="Model", by=cora)
    client = cast.client_of(cora)
    assert client.get(f"/runs/{run.pk}/scores.csv").status_code == 409
    assert "Taken off the list: CMMD, rsna 2023." in client.get(AI).text
    sign(client, f"{AI}override/?run={run.pk}", reason="Ticked by mistake")
    assert b"Ticked by mistake" in client.get(f"/runs/{run.pk}/scores.csv").getvalue()
    declare(collection, "RSNA")
    assert collection.ever_sources == ["RSNA", "CMMD"]


def test_a_set_that_the_model_declares_only_later_counts_too(collection, cora, offer):
    cast.fill(collection, normal=1)
    offer()
    declare(collection, "RSNA")
    run = score_collection(collection=collection, scorer="Model", by=cora)
    cancel_job(job=run.job, by=cora)
    offer(trained_on=("RSNA",))
    with pytest.raises(OverlapError):
        resume_job(job=run.job, by=cora)


@pytest.fixture
def ready(draft, cora, rita):
    """A draft that could open, with four women."""
    cast.fill(draft.collection, normal=2, cancer=2)
    draw_sample(study=draft, design=Design.everyone(), seed="1", by=cora)
    add_reader(study=draft, reader=rita, by=cora)
    return draft


def test_the_checklist_asks_for_the_signature_before_the_opening(ready, cora, offer):
    offer(trained_on=("RSNA",))
    choose_ai(study=ready, scorer="Model", by=cora)
    declare(ready.collection, "RSNA")
    client = cast.client_of(cora)
    sign(client, f"{AI}override/?scorer=Model")  # the collection's is not the study's
    page = client.get("/studies/draft/")
    assert (page.context["list"].next, "was trained on RSNA" in page.text) == ("ai", True)
    with pytest.raises(RefusedError, match="was trained on RSNA"):
        open_study(study=ready, by=cora)
    sign(client, page.context["list"].override_url)
    open_study(study=ready, by=cora)
    assert "Cora Tester signed an override" in client.get("/studies/draft/ai/").text


def test_a_source_declared_after_the_run_stops_its_release_and_its_results(ready, cora, sam, offer):
    offer(trained_on=("RSNA",))
    edit_draft(study=ready, design="sequential", scorer="Model", by=cora)
    open_study(study=ready, by=cora)
    run = ready.ai.run
    cast.finish(run.job)
    declare(ready.collection, "RSNA")
    for act in (
        lambda: release_ai(study=ready, by=cora),
        lambda: attach_run(study=ready, run=run, threshold=1, by=cora),
        lambda: score_study(study=ready, scorer="Model", by=cora),
        lambda: require_cleared(ready.scope, ready.collection, run),
    ):
        with pytest.raises(OverlapError):
            act()
    client = cast.client_of(cora)
    assert "Sign an override" in client.get("/studies/draft/").text

    cast.lock(ready, cora, "Enough")
    grant_role(user=sam, role="monitor", scope=ready.scope, by=cora)
    overlap = Overlap.of_run(ready.scope, ready.collection, run)
    for signer, typist in ((sam, sam), (cora, sam)):
        with pytest.raises(NotAllowedError):
            sign_override(
                overlap=overlap, reason="Why", confirmation=cast.confirmed(typist), by=signer
            )
    sign(client, f"/studies/draft/ai/override/?run={run.pk}")
    assert len(require_cleared(ready.scope, ready.collection, run)) == 1


def test_a_study_refuses_a_model_that_learned_from_its_women_however_they_got_in(
    ready, cora, offer
):
    pupil = cast.add_woman(ready.collection)
    cast.add_exam(pupil, "normal")
    offer(learned_from=lambda: {pupil.pk})
    choose_ai(study=ready, scorer="Model", by=cora)
    draw_sample(study=ready, design=Design.everyone(), seed="2", by=cora)
    refusal = "learned from 1 of the women"
    assert refusal in cast.client_of(cora).get("/studies/draft/").text
    with pytest.raises(RefusedError, match=refusal):
        open_study(study=ready, by=cora)
    choose_ai(study=ready, scorer="", by=cora)
    with pytest.raises(RefusedError, match=refusal):
        edit_draft(study=ready, scorer="Model", by=cora)
    open_study(study=ready, by=cora)
    with pytest.raises(RefusedError, match=refusal):
        score_study(study=ready, scorer="Model", by=cora)
