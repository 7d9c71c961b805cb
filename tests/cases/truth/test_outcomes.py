from datetime import date

import pytest
from django.urls import reverse

from cases.models import Biopsy, ClinicalRead, Exam, Term
from cases.truth.actions import correct_outcome, set_windows
from cases.truth.clinical import decision
from cases.truth.derivation import Finding, derive
from cases.truth.eligibility import eligible_pool, flow
from cases.truth.outcomes import refresh_outcomes, terms_for
from tests import cast

DAY, LATE = date(2015, 1, 31), date(2020, 1, 1)


@pytest.mark.parametrize(
    ("biopsies", "last_screen", "expected"),
    [
        ([(DAY, "malignant")], None, "cancer"),
        ([(date(2017, 4, 30), "malignant")], None, "cancer"),
        ([(date(2017, 5, 1), "malignant")], LATE, "normal"),
        ([(date(2017, 5, 1), "malignant")], None, "follow_up"),
        ([(DAY, "benign"), (date(2016, 1, 1), "malignant"), (DAY, "")], None, "cancer"),
        ([(DAY, "benign")], None, "benign"),
        ([(DAY, "benign"), (DAY, "")], LATE, "pathology"),
        ([(LATE, "")], LATE, "normal"),
        ([(DAY, "nothing")], LATE, "normal"),
        ([(date(2015, 1, 30), "benign")], LATE, "normal"),
        ([(date(2015, 1, 30), "malignant")], LATE, "earlier_cancer"),
        ([(None, "malignant")], None, "cancer"),
        ([], date(2016, 10, 31), "normal"),
        ([], date(2016, 10, 30), "follow_up"),
    ],
)
def test_an_outcome_follows_from_the_window_and_the_follow_up(biopsies, last_screen, expected):
    findings = [Finding(*biopsy) for biopsy in biopsies]
    found = derive(DAY, findings, last_screen, window_months=27, follow_up_months=21)
    assert sorted(found) == ["", expected]


@pytest.mark.parametrize(
    ("biopsies", "expected"),
    [([], "undated"), ([(DAY, "malignant")], "undated"), ([(None, "benign")], "benign")],
)
def test_an_undated_exam_has_only_its_own_biopsies_to_go_by(biopsies, expected):
    findings = [Finding(*biopsy) for biopsy in biopsies]
    assert expected in derive(None, findings, LATE, window_months=27, follow_up_months=21)


@pytest.mark.parametrize(
    ("read", "expected"),
    [
        (("first", "abnormal", "", ""), "Positive"),
        (("second", "normal", "", ""), "Negative"),
        (("consensus", "technical", "", ""), "Technical recall"),
        *((("us", "", birads, "images"), "Positive") for birads in ("0", "4", "4B", "5")),
        *((("us", "", birads, ""), "Negative") for birads in "123"),
        (("us", "", "0", "symptoms"), "Negative"),
        (("us", "", "0", "technique"), "Technical recall"),
        (("us", "", "0", ""), "Grounds of the recall unknown"),
        (("us", "", "", ""), "No opinion or BI-RADS"),
    ],
)
def test_a_historical_read_counts_by_the_published_rules(read, expected):
    assert decision(*read) == expected


def screened(collection, *years, outcome=None):
    woman = cast.add_woman(collection)
    return [cast.add_exam(woman, outcome, date=date(year, 1, 1)) for year in years]


def biopsy(exam, day, text):
    term = terms_for(exam.patient.collection, [text])[text]
    Biopsy.objects.create(patient=exam.patient, date=day, term=term)


def truths(*exams):
    rows = Exam.objects.filter(pk__in=[exam.pk for exam in exams]).order_by("pk")
    return [
        exclusion or value for value, exclusion in rows.values_list("outcome__value", "exclusion")
    ]


def test_derived_outcomes_follow_the_window_and_a_later_biopsy(collection, cora):
    exams = screened(collection, 2010, 2012, 2014)
    biopsy(exams[0], date(2014, 2, 1), "Fibroadenoma")
    refresh_outcomes(collection, cora)
    assert truths(*exams) == ["normal", "benign", "benign"]
    biopsy(exams[0], date(2015, 6, 1), "DCIS")
    refresh_outcomes(collection, cora)
    assert truths(*exams) == ["normal", "benign", "cancer"]
    set_windows(collection=collection, window_months=12, follow_up_months=30, by=cora)
    assert truths(*exams) == ["normal", "follow_up", "benign"]
    assert {candidate.exam for candidate in eligible_pool(collection, "")} == {
        exams[0].code,
        exams[2].code,
    }


def test_without_any_history_nothing_is_taken_for_normal(collection, cora):
    exams = screened(collection, 2010, 2014)
    refresh_outcomes(collection, cora)
    assert truths(*exams) == [None, None]


def test_a_qualified_term_waits_for_a_person(collection, cora):
    exams, client = screened(collection, 2010, 2014), cast.client_of(cora)
    biopsy(exams[0], date(2010, 2, 1), "Benign  phyllodes")
    refresh_outcomes(collection, cora)
    assert truths(*exams) == ["pathology", "pathology"]
    assert "1 pathology term is unknown" in client.get("/collections/screening/truth/").text
    assert "Waits for you" in client.get("/collections/screening/truth/pathology/").text
    client.post(
        "/collections/screening/truth/pathology/", {f"term-{Term.objects.get().pk}": "benign"}
    )
    assert truths(*exams) == ["benign", "follow_up"]
    assert "is unknown" not in client.get("/collections/screening/truth/").text
    assert "phyllodes" not in str(list(collection.scope.events.values()))


def test_a_correction_derives_its_woman_alone_and_by_the_collections_history(collection, cora):
    hers, others = screened(collection, 2010, 2014), screened(collection, 2010, 2014)
    biopsy(others[0], date(2010, 2, 1), "DCIS")
    correct_outcome(exam=hers[1], value="benign", reason="A letter", by=cora)
    assert truths(*hers) == [None, "benign"]
    correct_outcome(exam=hers[1], value="", reason="The wrong letter", by=cora)
    assert truths(*hers, *others) == ["normal", "follow_up", None, None]
    refresh_outcomes(collection, cora)
    assert truths(*hers, *others) == ["normal", "follow_up", "cancer", "earlier_cancer"]


def test_a_given_outcome_stands_unless_a_biopsy_found_cancer(collection, cora):
    (exam,) = screened(collection, 2014, outcome="normal")
    prior = cast.add_exam(exam.patient, date=date(2010, 1, 1))
    biopsy(exam, date(2014, 2, 1), "cyst")
    refresh_outcomes(collection, cora)
    assert truths(exam, prior) == ["normal", None]
    biopsy(exam, date(2014, 3, 1), "IDC")
    refresh_outcomes(collection, cora)
    assert (truths(exam), eligible_pool(collection, "")) == (["conflict"], [])
    correct_outcome(exam=exam, value="cancer", reason="See pathology", by=cora)
    assert truths(exam) == ["cancer"]


def test_only_a_technical_recall_by_consensus_or_a_us_reader_excludes_the_case(collection, cora):
    exams = cast.fill(collection, normal=3)
    ClinicalRead.objects.create(exam=exams[0], role="first", opinion="technical")
    ClinicalRead.objects.create(exam=exams[1], role="consensus", opinion="technical")
    ClinicalRead.objects.create(exam=exams[2], role="us", birads="0", grounds="technique")
    refresh_outcomes(collection, cora)
    assert truths(*exams) == ["normal", "technical", "technical"]
    assert (
        cast.client_of(cora).get("/collections/screening/truth/").text.count("Technical recall: 1")
        == 3
    )


def test_the_flow_counts_each_exam_once_and_ends_at_the_pool(collection, cora):
    exams = (
        screened(collection, 2010, 2012) + screened(collection, 2010) + screened(collection, 2010)
    )
    biopsy(exams[0], date(2009, 1, 1), "cyst")
    exams[2].images.update(use="aside")
    Exam.objects.filter(pk__in=[exams[2].pk, exams[3].pk]).update(work_up=True)
    refresh_outcomes(collection, cora)
    assert [tuple(step.values()) for step in flow(collection, "")] == [
        ("", 0, 4, 3),
        ("No image that a reader may see", 1, 3, 2),
        ("Not a screening exam", 1, 2, 1),
        ("Not enough follow-up", 1, 1, 1),
    ]
    assert len(eligible_pool(collection, "")) == 1


def test_a_correction_is_sealed_and_its_outcomes_are_for_coordinators_alone(collection, cora, ada):
    (exam,) = cast.fill(collection, benign=1)
    correct_outcome(exam=exam, value="cancer", reason="Surgery found DCIS", by=cora)
    trail = cast.client_of(ada).get(reverse("audit:trail", args=[collection.scope_id])).text
    event = str(collection.scope.events.get(action="outcome corrected").entry())
    assert exam.code in trail
    assert not [word for word in ("benign", "cancer", "DCIS") if word in trail + event]
    client, place = cast.client_of(cora), f"/collections/screening/exams/{exam.code}/"
    assert "Benign to cancer" in client.get(place).text
    (told,) = client.get(f"/api/v1{place}").json()["corrections"]
    assert (told["old"], told["new"], told["made_by"]) == ("benign", "cancer", "cora")
    assert told["reason"] == "Surgery found DCIS"
