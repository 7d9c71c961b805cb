"""Several models in one study, and thresholds from operating points."""

import pytest

from cases.actions import create_collection
from readerstudy.audit.verify import verify_site
from readerstudy.errors import RefusedError
from readerstudy.jobs.actions import cancel_job
from scoring.contract import CaseScore
from scoring.models import OperatingPoint
from studies import ai_rules
from studies.actions.ai import attach_run, choose_ai, score_study
from studies.actions.drawing import draw_sample
from studies.actions.opening import open_study
from studies.actions.readers import add_reader
from studies.actions.signing import unblind_study
from studies.actions.starting import clone_study
from studies.models import StudyCase
from studies.sampling import Design
from tests import cast

PAGE, API = "/studies/pilot/ai/", "/api/v1/studies/pilot/ai/"
BASIS = "Chosen where the sensitivity was 93.7%."


def point_of(scorer, collection, women=(), **more):
    fields = {"aim": "superior", "threshold": 0.125, "description": BASIS} | more
    return OperatingPoint.objects.create(
        collection=collection, scorer=scorer.name, model=scorer.sha256, women=[*women], **fields
    )


def uses(client):
    runs = client.get(API).json()["runs"]
    return [(one["run"]["scorer"], one["use"], one["threshold"]) for one in runs]


def test_models_are_compared_given_thresholds_swapped_and_removed(study, cora, offer):
    offer("A"), offer("B")
    client = cast.client_of(cora)
    with pytest.raises(RefusedError, match="its own AI first"):
        score_study(study=study, scorer="B", compare=True, by=cora)
    client.post(PAGE, {"scorer": "A"})
    client.post(PAGE, {"scorer": "B", "compare": "yes", "threshold": "2"})
    assert uses(client) == [("A", "ai", None), ("B", "compared", 2)]
    assert "already in the study" in client.post(PAGE, {"scorer": "B", "compare": "yes"}).text
    a, b = study.scope.scoring_runs.order_by("pk")
    client.post(f"{PAGE}{b.pk}/compare/", {"threshold": "3"})
    assert uses(client)[1] == ("B", "compared", 3)
    assert "Compared with B." in client.get("/studies/pilot/").text
    with pytest.raises(RefusedError, match="remove them first"):
        attach_run(study=study, run=None, by=cora)

    client.post(f"{API}{b.pk}/", {"use": "ai", "threshold": 4}, "application/json")
    assert uses(client) == [("B", "ai", 4), ("A", "none", None)]
    client.post(f"{API}{a.pk}/", {"use": "compared"}, "application/json")
    cast.finish(b.job)
    cancel_job(job=a.job, by=cora)
    with pytest.raises(RefusedError, match="compared model's run is unfinished"):
        cast.lock(study, cora, "Enough")
    client.post(f"{PAGE}{a.pk}/drop/")
    cast.lock(study, cora, "Enough")
    assert client.post(f"{API}{a.pk}/", {"use": "compared"}, "application/json").status_code == 409
    assert list(verify_site()) == []


def test_a_model_compared_after_the_release_leaves_the_released_one(collection, cora, rita, offer):
    cast.fill(collection, normal=1, cancer=1)
    study = cast.opened_study(collection, cora, [rita], design="sequential")
    offer()
    client = cast.client_of(cora)
    assert client.get(PAGE).context["form"]["compare"].is_hidden
    client.post(PAGE, {"scorer": "Model", "compare": "yes"})
    (other,) = study.compared
    assert "no longer change" in client.post(f"{PAGE}{other.run_id}/").text
    assert study.ai.run == study.release.run != other.run


def test_no_page_or_answer_tells_a_score_or_an_accuracy_before_unblinding(study, cora, offer):
    scorer = offer()
    scorer.says = lambda cases: [CaseScore(c.id, 0.7391, members={"m": 0.6173}) for c in cases]
    point = point_of(scorer, study.collection)
    run = cast.finish(score_study(study=study, scorer="Model", point=point, by=cora)).subject_id
    assert (study.ai.threshold, study.ai.basis) == (0.125, BASIS)
    client, secrets = cast.client_of(cora), ("0.7391", "0.6173", "93.7", "saw 6")
    of_run = [f"/api/v1/runs/{run}/{part}" for part in ("", "scores/", "failures/", "log/")]

    def seen():
        pages = PAGE, API, f"{PAGE}{run}/", f"/runs/{run}/", "/studies/pilot/", *of_run
        text = "".join(client.get(page).text for page in pages)
        return [secret for secret in secrets if secret in text]

    assert seen() == []
    unblind_study(study=study, reason="A look", confirmation=cast.confirmed(cora), by=cora)
    assert seen() == [*secrets]
    assert client.get(f"/runs/{run}/scores.csv").status_code == 409


def test_a_point_must_be_the_models_own_and_chosen_on_other_women(collection, cora, rita, offer):
    cast.fill(collection, normal=2, cancer=2)
    study = cast.opened_study(collection, cora, [rita])
    spare = cast.add_exam(cast.add_woman(collection))
    reserve = {"code": "C0099", "kind": "reserve", "exams": [{"images": []}]}
    StudyCase.objects.create(study=study, exam=spare, **reserve)
    scorer, women = offer(), [study.cases.earliest("pk").exam.patient.code]
    for point, more, cause in (
        (point_of(offer("Other"), collection), {}, "another model"),
        (point_of(scorer, collection, women), {}, "1 woman among these"),
        (point_of(scorer, collection, [spare.patient.code]), {}, "1 woman among these"),
        (point_of(scorer, collection, aim="rule_out"), {}, "rules cases out"),
        (point_of(scorer, collection), {"threshold": 9}, "not both"),
    ):
        with pytest.raises(RefusedError, match=cause):
            score_study(study=study, scorer="Model", point=point, **more, by=cora)
    assert not study.scope.scoring_runs.exists()

    foreign = point_of(scorer, create_collection(name="Theirs", by=cast.CONSOLE))
    asked = {"scorer": "Model", "point": foreign.pk}
    client = cast.client_of(cora)
    assert "no operating point" in client.post(API, asked, "application/json").json()["detail"]
    assert client.post(PAGE, asked).context["form"].errors.keys() == {"point"}


def test_a_drafts_point_is_checked_at_the_opening_and_follows_a_clone(draft, cora, rita, offer):
    collection = draft.collection
    cast.fill(collection, normal=2, cancer=2)
    draw_sample(study=draft, design=Design.everyone(), seed="1", by=cora)
    add_reader(study=draft, reader=rita, by=cora)
    chooser = cast.add_woman(collection)
    cast.add_exam(chooser, "normal")
    point = point_of(offer(), collection, [chooser.code])
    choose_ai(study=draft, scorer="Model", point=point, by=cora)
    open_study(study=draft, by=cora)
    assert (draft.protocol.content["threshold"], draft.ai.basis) == (0.125, BASIS)

    clone, _ = clone_study(source=draft, name="Again", by=cora)
    add_reader(study=clone, reader=rita, by=cora)
    with pytest.raises(RefusedError, match="1 woman among these"):
        open_study(study=clone, by=cora)
    choose_ai(study=clone, scorer="Model", threshold=0.5, by=cora)
    assert ai_rules.draft_obstacles(clone) == []
