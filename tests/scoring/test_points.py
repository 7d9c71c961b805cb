from dataclasses import replace

import pytest
from django.urls import reverse

from cases.actions import create_collection
from cases.models import ClinicalRead, Exam, Outcome
from cases.truth.actions import make_cohort
from cases.truth.cohorts import CohortDesign
from cases.truth.eligibility import flow
from readerstudy.errors import NotAllowedError, RefusedError
from readerstudy.jobs.models import Job
from scoring import registry
from scoring.points import guards
from scoring.points.actions import UnmetAimError, choose_point, fix_point
from scoring.points.exams import gather
from scoring.points.guards import LeakError
from studies.actions.drawing import draw_sample
from studies.sampling import Design
from tests import cast, clinic


@pytest.fixture
def run(collection, cora):
    roles = ("first", "second", "consensus", "us")
    return clinic.fill_clinic(
        collection, cora, validation=300, test=40, prevalence=0.15, roles=roles
    )


@pytest.fixture
def choose(collection, run, cora):
    return lambda **more: choose_point(**{"collection": collection, "run": run, "by": cora} | more)


def women(collection, split, field="code"):
    return set(collection.patients.filter(split=split).values_list(field, flat=True))


def cohort_of(collection, by, split, **design):
    design = CohortDesign(split, **design)
    return make_cohort(collection=collection, name=f"Of {split}", design=design, seed="1", by=by)


def test_each_benchmark_has_the_papers_aim_and_only_validation_women_choose(collection, choose):
    points = [choose(benchmark=role, margin=0.1) for role in ClinicalRead.Role.values]
    assert [point.aim for point in points] == [
        "superior_specificity",
        "noninferior",
        "noninferior",
        "superior",
    ]
    assert set(points[0].women) == women(collection, "validation")
    assert "against the UK first reader on 300 validation exams" in points[0].description
    assert clinic.problems() == []


def test_the_test_split_has_no_say(collection, choose):
    before = choose(benchmark="first")
    Outcome.objects.filter(exam__patient__split="test").update(value="cancer")
    assert choose(benchmark="first").evidence == before.evidence


def test_a_cohorts_weights_count(collection, choose, run, cora):
    cohort = cohort_of(collection, cora, "validation", typed={"normal": 20})
    point = choose(aim="rule_out_npv", target=0.999, cohort=cohort)
    below = run.scores.filter(score__lt=point.threshold).values("case")
    values = list(
        Outcome.objects.filter(exam__code__in=below, exam__patient__split="validation").values_list(
            "value", flat=True
        )
    )
    cleared = 20 * values.count("normal") + values.count("benign")
    assert point.evidence["npv"] == pytest.approx(cleared / (cleared + values.count("cancer")))
    assert point.is_rule_out
    assert values.count("cancer") > 0


@pytest.mark.parametrize("split", ["test", ""])
def test_test_cases_never_choose(collection, choose, cora, split):
    with pytest.raises(LeakError, match="40 women from outside the validation split"):
        choose(benchmark="first", cohort=cohort_of(collection, cora, split))


def test_women_in_a_studys_sample_never_choose(collection, choose, draft, cora):
    spare = cast.fill(collection, split="validation", normal=1)
    Exam.objects.exclude(
        pk__in=[spare[0].pk, *Exam.objects.order_by("pk")[:3].values_list("pk", flat=True)]
    ).update(exclusion="work_up")
    draw_sample(
        study=draft, design=replace(Design.everyone(), split="validation"), seed="1", by=cora
    )
    Exam.objects.update(exclusion="")
    with pytest.raises(LeakError, match="holds 3 women"):
        choose(benchmark="first")
    point = choose(benchmark="first", without_sampled=True)
    assert len(point.women) == 297
    assert point.evidence["flow"][-1]["excluded"] == 3


def test_training_women_are_refused_and_early_stopping_is_told(collection, choose, monkeypatch):
    ids, offer = women(collection, "validation", "pk"), registry.offer_named(clinic.SCORER)

    def learned(stopping):
        changed = replace(offer, learned_from=lambda: ids, validated_on=lambda: stopping)
        monkeypatch.setattr(guards, "offers", lambda: {clinic.SCORER: changed})

    learned(ids - {min(ids)})
    with pytest.raises(LeakError, match="was trained on 1 woman"):
        choose(benchmark="first")
    learned(ids)
    assert "early stopping" in choose(benchmark="first").description


def test_an_unmet_aim_sets_no_point(collection, cora, run, choose):
    backwards = {case: -score for case, score in run.scores.values_list("case", "score")}
    with pytest.raises(UnmetAimError, match="The reader had a sensitivity of"):
        choose(benchmark="us", run=clinic.add_run(collection, cora, backwards))
    assert not collection.operating_points.exists()


def test_what_cannot_choose_a_point_is_refused_in_words(collection, cora, ada, run, choose):
    other = create_collection(name="Other", by=cora)
    ClinicalRead.objects.filter(role="us").delete()
    for options, words in [
        ({}, "Name a benchmark"),
        ({"benchmark": "third"}, "A benchmark is one of"),
        ({"benchmark": "us"}, "no read by the US reader"),
        ({"benchmark": "first", "aim": "rule_out_npv", "target": 0.99}, "no benchmark"),
        ({"aim": "sensitivity"}, "needs a target"),
        ({"benchmark": "first", "margin": 5}, "margin"),
        ({"benchmark": "first", "collection": other}, "did not score this collection"),
        (
            {"benchmark": "first", "run": clinic.add_run(collection, cora, {})},
            r"Not in the AI's run \(300\)",
        ),
        (
            {"benchmark": "first", "collection": other, "run": clinic.add_run(other, cora, {})},
            "no exam in the validation split",
        ),
    ]:
        with pytest.raises(RefusedError, match=words):
            choose(**options)
    with pytest.raises(NotAllowedError):
        choose(benchmark="first", by=ada)
    Exam.objects.update(exclusion="importing")
    with pytest.raises(RefusedError, match="unfinished import"):
        choose(benchmark="first")
    Job.objects.update(state="running")
    with pytest.raises(RefusedError, match="not finished"):
        choose(benchmark="first")


def test_the_flow_is_the_librarys_own(collection, run):
    first, second, third, *_ = Exam.objects.filter(patient__split="test")
    first.images.update(use="aside")
    Exam.objects.filter(pk__in=[first.pk, second.pk]).update(exclusion="technical")
    third.outcome.delete()
    assert list(gather(run, "test", None, [27]).eligible(27).flow) == flow(collection, "test")


@pytest.mark.parametrize(
    "options",
    [
        {"threshold": float("nan")},
        {"basis": " "},
        {"scorer": "None"},
        {"benchmark": "us", "rule_out": True},
    ],
)
def test_a_fixed_threshold_needs_a_number_a_source_and_a_scorer(collection, cora, options):
    valid = {"scorer": clinic.SCORER, "threshold": 0.5, "basis": "The manual"}
    with pytest.raises(RefusedError):
        fix_point(collection=collection, **valid | options, by=cora)


def test_the_pages_set_points_and_explain_a_refusal(collection, run, cora):
    client = cast.client_of(cora)
    new, fixed = (reverse(f"scoring:{name}_point", args=["screening"]) for name in ("new", "fixed"))
    form = {"run": run.pk, "margin": 5, "aim": "sensitivity"}
    assert "needs a target" in client.post(new, form).text
    assert "at least 90%" in client.post(new, form | {"target": 90}, follow=True).text
    form = {"scorer": clinic.SCORER, "threshold": 0.25, "basis": "<b>Manual</b>"}
    page = client.post(fixed, form, follow=True).text
    assert "&lt;b&gt;Manual" in page
    assert page.count("Superseded") == 1
    client.post(fixed, form | {"purpose": "triage"})
    assert collection.operating_points.latest("pk").is_rule_out


def test_the_api_sets_and_lists_points(collection, run, cora):
    client, address = cast.client_of(cora), reverse("api:points", args=["screening"])

    def post(where="", **body):
        return client.post(address + where, body, content_type="application/json")

    made = post(run=run.pk, benchmark="second")
    assert (made.status_code, made.json()["aim"]) == (201, "noninferior")
    assert client.get(f"{address}{made.json()['id']}/").json() == made.json()
    assert post("fixed/", scorer=clinic.SCORER, threshold=3, basis="Manual").status_code == 201
    assert [one["aim"] for one in client.get(address).json()["results"]] == ["fixed", "noninferior"]
    assert post(run=run.pk, aim="rule_out_npv", target=0.5).json()["code"] == "aim_not_met"
    assert [post(run=pk, benchmark="us").status_code for pk in (10**6, 10**30, "x")] == [
        404,
        400,
        400,
    ]
