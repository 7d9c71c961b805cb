import csv
import hashlib
import io
from dataclasses import replace
from unittest.mock import patch

import pytest
from django.urls import reverse

from analysis.clinical import inputs, shown
from analysis.clinical.actions import start_comparison
from analysis.clinical.figure import clinical_figure
from analysis.clinical.words import with_sentences
from cases.models import ClinicalRead, Collection, Exam, Outcome
from cases.truth.actions import correct_outcome, make_cohort, set_windows
from cases.truth.cohorts import CohortDesign
from cases.truth.outcomes import refresh_outcomes
from readerstudy.errors import NotAllowedError, RefusedError
from readerstudy.jobs.actions import cancel_job
from readerstudy.jobs.runner import run_job
from readerstudy.stats import compare_with_clinic
from scoring import registry
from scoring.actions import score_collection
from scoring.external import ExternalScorer
from scoring.overlap import Overlap, OverlapError, sign_override
from scoring.points import guards
from scoring.points.actions import choose_point
from scoring.points.guards import LeakError
from tests import cast, clinic
from tests.analysis.studies import analysed, unblind


def fill(collection, by, **options):
    sizes = {"validation": 150, "test": 300, "prevalence": 0.15}
    return clinic.fill_clinic(collection, by, **sizes | options)


@pytest.fixture
def run(collection, cora):
    return fill(collection, cora)


def primary(result):
    return result.results["windows"][0]


def losses(part):
    return {step["reason"]: step["excluded"] for step in part["flow"] if step["reason"]}


def page(result, by, suffix=""):
    response = cast.client_of(by).get(result.comparison.get_absolute_url() + suffix)
    assert response.status_code == 200
    return response


def test_each_of_the_papers_exclusions_is_counted_where_it_applies(collection, cora, fix, compare):
    exams = clinic.add_exams(collection, "test", ["cancer"] * 3 + ["normal"] * 7)
    clinic.add_reads(exams, "first", [1, 0, 1, "technical", 0, 0, 0, 0, 0, 1])
    clinic.add_reads(exams, "second", [1, 1, 1, 0, None, 0, 0, 0, 0, 0])
    clinic.add_reads(exams, "consensus", [None, 1, 1, 0, 0, "technical", 0, 0, None, None])
    refresh_outcomes(collection, cora)
    scores = dict(
        zip([e.code for e in exams], [0.9, 0.5, 0.1, 0, 0, 0, None, 0, 0, 0], strict=True)
    )
    del scores[exams[7].code]
    fix(0.5)
    result = compare(clinic.add_run(collection, cora, scores))
    window = primary(result)
    assert losses(window) == {
        "Technical recall": 1,
        "Not in the AI's run": 1,
        "The AI failed to score it": 1,
    }
    assert (window["exams"], window["ai_failures"]) == (7, 1)
    first, second, consensus = window["benchmarks"]
    assert losses(first) == {"UK first reader: technical recall": 1}
    assert losses(second) == {"UK second reader: no read": 1}
    assert losses(consensus) == {"UK consensus: no read": 1}
    assert consensus["comparison"]["rates"]["sensitivity"]["clinic"]["estimate"] == 1
    assert any("consensus (2 exams)" in note for note in result.results["notes"])
    assert window["double_reading"]["exams"] == 5
    caught = first["caught"][0]
    assert (caught["ai_only"], caught["clinic_only"]) == ([exams[1].code], [exams[2].code])
    assert "too little data to test" in page(result, cora).text


def test_windows_stand_side_by_side_and_equal_the_collections_own(collection, cora, fix, compare):
    run = fill(collection, cora, derived=True, repeats=0.2)
    fix(0.4)
    fix(0.05, rule_out=True)
    result = compare(run, windows=[27, 12])
    long, short = result.results["windows"]
    assert long["cancers"] > short["cancers"] > 0
    assert long["benchmarks"][0]["comparison"]["clustered_by"] == ["reader", "woman"]
    assert "Outcome windows side by side" in page(result, cora).text
    assert "A secondary window: 12 months" in page(result, cora, "?window=12").text
    set_windows(collection=collection, window_months=12, follow_up_months=21, by=cora)
    assert primary(compare(run)) == short

    correct_outcome(exam=Exam.objects.latest("pk"), value="cancer", reason="Registry", by=cora)
    own, other = compare(run, windows=[12, 27]).results["windows"]
    assert (
        own["exams"] - other["exams"]
        == losses(other)["Its outcome was given, so it is unknown for this window"]
        == 1
    )


def test_given_outcomes_allow_no_other_window(run, fix, compare, cora):
    fix(0.4)
    with pytest.raises(RefusedError, match="no other outcome window is possible"):
        compare(run, windows=[12])
    text = page(compare(run), cora).text
    assert "no other is possible" in text
    assert "27 months" not in text


def test_the_stored_table_gives_the_result_again_whatever_the_library_does(run, fix, compare, cora):
    fix(0.4, benchmark="first")
    result = compare(run)
    Outcome.objects.update(value="normal")
    table = page(result, cora, "inputs.csv").content
    assert hashlib.sha256(table).hexdigest() == result.inputs
    rows = list(csv.DictReader(io.StringIO(table.decode())))
    again = compare_with_clinic(
        [row["outcome"] == "cancer" for row in rows],
        [float(row["score"]) >= 0.4 for row in rows],
        [int(row["first"]) for row in rows],
        reader=[row["first_reader"] for row in rows],
        seed=1,
    )
    (first,) = primary(result)["benchmarks"]
    assert again.as_dict() == first["comparison"]
    assert [one["attribute"] for one in first["caught"]] == [None, "grade", "size, mm"]
    assert (
        result.comparison.collection.scope.events.latest("number").action == "comparison downloaded"
    )
    assert clinic.problems() == []
    run_job(result.comparison.job.pk)
    assert result.comparison.answer == result


def test_a_change_while_the_cases_are_read_has_them_read_again(run, fix, compare, cora):
    fix(0.4)
    before, real = primary(compare(run))["cancers"], inputs.gather
    waiting = [Exam.objects.filter(patient__split="test", outcome__value="normal").earliest("pk")]

    def gather(*arguments):
        found = real(*arguments)
        if waiting:
            correct_outcome(exam=waiting.pop(), value="cancer", reason="Registry", by=cora)
        return found

    with patch.object(inputs, "gather", gather):
        assert primary(compare(run))["cancers"] == before + 1


def test_a_point_is_never_judged_on_women_who_chose_it(collection, run, compare, cora):
    point = choose_point(
        collection=collection, run=run, benchmark="first", aim="specificity", by=cora
    )
    everyone = make_cohort(
        collection=collection, name="All", design=CohortDesign(), seed="1", by=cora
    )
    with pytest.raises(LeakError, match="150 women"):
        compare(run, cohort=everyone)
    queued = start_comparison(collection=collection, run=run, by=cora)
    collection.patients.filter(code=point.women[0]).update(split="test")
    run_job(queued.job.pk)
    assert "1 woman among these cases helped to choose" in queued.job.error
    assert queued.answer is None
    with pytest.raises(LeakError):
        compare(run)


def test_women_whom_the_model_learned_from_are_refused(collection, run, fix, compare, monkeypatch):
    fix(0.4)
    her = {collection.patients.filter(split="test").earliest("pk").pk}
    offer = replace(
        registry.offer_named(clinic.SCORER), learned_from=lambda: her, validated_on=lambda: her
    )
    monkeypatch.setattr(guards, "offers", lambda: {clinic.SCORER: offer})
    with pytest.raises(LeakError, match="learned from 1 woman"):
        compare(run)


def test_the_latest_point_counts_and_one_set_after_a_look_is_exploratory(run, fix, compare):
    old, general = fix(0.3, benchmark="first"), fix(0.5)
    new = fix(0.4, benchmark="first")
    result = compare(run)
    assert result.comparison.points == {
        "first": new.pk,
        "second": general.pk,
        "consensus": general.pk,
    }
    assert shown.caveats(result) == shown.caveats(compare(run, seed=2)) == []
    assert "in its operating points from" in shown.caveats(compare(run, points=[old]))[0]
    late = fix(0.45, benchmark="first")
    assert ["had been compared" in one.description for one in (new, late)] == [False, True]
    assert shown.caveats(compare(run))[0].startswith("Exploratory: an operating point was set")


def test_only_the_first_question_on_these_cases_is_planned(collection, run, fix, compare, cora):
    fix(0.4)
    design, known = CohortDesign("validation"), {"collection": collection, "by": cora}
    compare(run, margin=0.3, cohort=make_cohort(name="Try", design=design, seed="1", **known))
    cancel_job(job=start_comparison(run=run, margin=0.2, **known).job, by=cora)
    first = start_comparison(run=run, **known)
    wider = compare(run, margin=0.1)
    cast.finish(first.job)
    assert (first.answer.results["exploratory"], wider.results["exploratory"]) == (False, True)
    (caveat,) = shown.caveats(wider)
    assert f"in its margin from comparison {first.pk}," in caveat
    assert caveat in wider.results["methods"]


def test_a_point_set_after_a_reader_studys_results_is_exploratory(
    collection, cora, rita, fix, compare
):
    clinic.add_reads(cast.fill(collection, normal=4, cancer=4), "us", [0, 1] * 4)
    study = cast.opened_study(collection, cora, [rita], scorer=clinic.SCORER)
    cast.score(study)
    run = clinic.add_run(
        collection, cora, dict.fromkeys(Exam.objects.values_list("code", flat=True), 0.5)
    )
    early = fix(0.4)
    unblind(study, cora)
    analysed(study)
    late = fix(0.45)
    assert not compare(run, points=[early]).results["exploratory"]
    assert "point was set after" in compare(run, points=[late]).results["departures"][0]


def test_a_result_says_when_the_library_has_changed_since(collection, run, fix, compare, cora):
    fix(0.4)
    result = compare(run)
    # None of this changes an exam, an outcome or a read.
    page(result, cora, "inputs.csv")
    fix(0.1, rule_out=True)
    clinic.add_run(collection, cora, {})
    cancel_job(job=start_comparison(collection=collection, run=run, by=cora).job, by=cora)
    assert shown.caveats(result) == []
    exam = Exam.objects.filter(patient__split="test", outcome__value="normal").earliest("pk")
    correct_outcome(exam=exam, value="cancer", reason="Registry", by=cora)
    for suffix in ("", "roc.svg"):
        assert b"Out of date" in page(result, cora, suffix).getvalue()
    assert not any("Out of date" in one for one in shown.caveats(compare(run)))


def test_what_cannot_be_compared_is_refused_in_words(collection, run, fix, compare, cora, ada):
    with pytest.raises(RefusedError, match="no operating point"):
        compare(run)
    us, twice = fix(0.4, benchmark="us"), [fix(0.4), fix(0.5)]
    another = clinic.add_run(collection, cora, {}, identity={**run.identity, "sha256": "0" * 64})
    for scores, options, words in [
        (run, {"points": [us]}, "no historical read by the US reader"),
        (run, {"points": twice}, "at most one point"),
        (another, {"points": [us]}, "another model"),
        (clinic.add_run(collection, cora, {}, splits=["validation"]), {}, "did not score the test"),
        (run, {"margin": 5}, "margin"),
        (run, {"margin": float("nan")}, "margin"),
        (run, {"seed": -1}, "seed"),
        (run, {"windows": [0]}, "from 1 to 120"),
    ]:
        with pytest.raises(RefusedError, match=words):
            compare(scores, **options)
    with pytest.raises(NotAllowedError):
        start_comparison(collection=collection, run=run, by=ada)
    assert not collection.comparisons.exists()


def test_an_override_and_synthetic_are_on_every_result_and_figure(
    collection, run, fix, compare, cora
):
    Collection.objects.update(synthetic=True)
    fix(0.4)
    run = clinic.add_run(
        collection, cora, dict(run.scores.values_list("case", "score")), trained_on=["RSNA"]
    )
    earlier = compare(run)
    Collection.objects.update(sources=["RSNA"])
    client = cast.client_of(cora)
    listed = client.get(reverse("analysis:clinical", args=["screening"])).text
    assert ("Withheld" in listed, "sensitivity was" in listed) == (True, False)
    for name, *more in (
        *(["analysis:clinical_result"], ["analysis:clinical_inputs"], ["api:comparison"]),
        ["analysis:clinical_figure", "svg"],
    ):
        refused = client.get(reverse(name, args=["screening", earlier.comparison_id, *more]))
        assert (refused.status_code, "was trained on RSNA" in refused.text) == (409, True)
    with pytest.raises(OverlapError):
        compare(run)
    overlap = Overlap.of_run(collection.scope, collection, run)
    notice = sign_override(
        overlap=overlap, reason="A pilot", confirmation=cast.confirmed(cora), by=cora
    ).notice
    result = compare(run)
    assert result.results["overrides"] == [notice]
    for address in (
        earlier.comparison.get_absolute_url(),
        reverse("analysis:clinical", args=["screening"]),
        reverse("api:comparison", args=["screening", result.comparison_id]),
    ):
        text = client.get(address).text
        assert notice in text
        assert "Synthetic collection" in text
    # Matplotlib puts each line of text in a comment beside its outlines.
    svg = page(result, cora, "roc.svg").getvalue().decode()
    assert all(words in svg for words in ("Synthetic collection", "trained on RSNA", "pilot"))


@pytest.mark.parametrize("kind", ["no cancer", "no score", "no reads"])
def test_degenerate_collections_get_words_a_page_and_a_figure(collection, cora, fix, compare, kind):
    run = fill(collection, cora, validation=1, test=30, prevalence=0.3 * (kind != "no cancer"))
    fix(0.4)
    fix(0.1, rule_out=True)
    if kind == "no score":
        run = clinic.add_run(
            collection, cora, dict.fromkeys(run.scores.values_list("case", flat=True))
        )
    if kind == "no reads":
        ClinicalRead.objects.all().delete()
    result = compare(run)
    words = {
        "no cancer": "for want of cases with cancer",
        "no score": "No exam is left",
        "no reads": "would rule out",
    }
    assert words[kind] in result.sentence
    text = page(result, cora).text
    assert not any(word in text for word in ("None", "NaN", " nan"))
    assert clinical_figure(result.results, primary(result), []).render("png", dpi=20)


def test_from_a_real_run_through_the_pages(collection, cora, fix):
    exams = cast.fill(collection, normal=8, cancer=6)
    clinic.add_reads(exams, "us", [0, 1] * 7)
    client, home = cast.client_of(cora), reverse("analysis:clinical", args=["screening"])
    assert "New comparison" not in client.get(home).text
    run = score_collection(collection=collection, scorer=clinic.SCORER, by=cora)
    with patch.object(ExternalScorer, "score", lambda _, cases, **more: map(cast.ai_says, cases)):
        cast.finish(run.job)
    fix(0.5)
    assert "no other outcome window" in client.get(f"{home}new/").text
    waiting = client.post(f"{home}new/", {"run": run.pk, "margin": 7.5}, follow=True)
    assert "<progress" in waiting.text
    comparison = collection.comparisons.get()
    cast.finish(comparison.job)
    text = page(comparison.answer, cora).text
    assert "Against the US reader" in text
    assert "the whole collection" in text
    assert "margin is 7.5 points" in text


def test_the_api_starts_a_comparison_and_gives_all_of_it(collection, run, fix, cora):
    client, address = cast.client_of(cora), reverse("api:comparisons", args=["screening"])

    def post(**body):
        return client.post(address, {"run": run.pk} | body, content_type="application/json")

    assert post().status_code == 409
    started = post(points=[fix(0.4).pk], seed=7, enriched=False)
    assert (started.status_code, started.json()["state"]) == (202, "queued")
    assert post(enriched=False).json()["id"] == started.json()["id"]
    one = f"{address}{started.json()['id']}/"
    assert client.get(one).json()["result"] is None
    assert client.get(f"{one}inputs.csv").status_code == 404
    run_job(started.json()["job"])
    result = client.get(one).json()["result"]
    assert result["results"]["seed"] == 7
    assert len(result["results"]["windows"][0]["benchmarks"][0]["comparison"]["rates"]) == 5
    table = client.get(f"{one}inputs.csv", headers={"Accept": "text/csv"})
    assert hashlib.sha256(table.content).hexdigest() == result["inputs"]
    assert client.get(f"{one}roc.png").getvalue().startswith(b"\x89PNG")
    assert client.get(f"{one}roc.svg?window=5").status_code == 404
    assert client.get(address).json()["count"] == 1
    assert [post(**bad).status_code for bad in ({"points": [10**6]}, {"windows": "x"})] == [
        404,
        400,
    ]


def test_a_cohorts_weights_are_the_default_and_their_absence_is_told(collection, run, fix, cora):
    fix(50)
    design = CohortDesign("test", typed={"normal": 20})
    cohort = make_cohort(collection=collection, name="Thin", design=design, seed="1", by=cora)
    client, address = cast.client_of(cora), reverse("api:comparisons", args=["screening"])
    form = client.get(reverse("analysis:clinical_new", args=["screening"])).text
    assert f'<option value="{cohort.pk}" selected>The cohort Thin' in form
    default, unweighted = (
        client.post(address, {"run": run.pk} | more, content_type="application/json").json()
        for more in ({}, {"cohort": None})
    )
    assert (default["cohort"], unweighted["cohort"]) == (cohort.pk, None)
    run_job(unweighted["job"])
    notes = " ".join(collection.comparisons.get(cohort=None).answer.results["notes"])
    assert "“Thin” has weights" in notes
    assert "Check the scale" in notes


@pytest.mark.parametrize(("alone", "blamed"), [(0.02, True), (0.03, False)])
def test_a_claim_that_only_holms_correction_defeats_says_so(run, fix, compare, alone, blamed):
    fix(0.5)
    window = primary(compare(run))
    for rate in window["benchmarks"][0]["comparison"]["rates"].values():
        rate |= {"verdict": "inconclusive", "p_noninferiority": alone, "p_noninferiority_holm": 0.2}
    assert ("after Holm's correction" in with_sentences(window)["sentence"]) == blamed
