import json

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from hypothesis import given
from hypothesis import strategies as st

from analysis.gallery import selection
from analysis.gallery.attributes import by_attribute
from analysis.gallery.selection import KINDS, Choice
from cases.imaging.facts import Box
from cases.masking import mask_image
from cases.models import Lesion
from studies.actions.correcting import adopt_corrections
from tests import cast
from tests.analysis.gallery.scene import CASES, add_model, scene
from tests.analysis.studies import analysed, eventful_study, unblind

API, PAGE = "/api/v1/studies/pilot/gallery/", "/studies/pilot/gallery/"


def ages(study, client, **query):
    age_of = dict(study.cases.values_list("code", "age"))
    return [age_of[one["case"]] for one in client.get(f"{API}cases/", query).json()["results"]]


def test_each_kind_lists_its_cases_with_the_starkest_first(shown, cora):
    client = cast.client_of(cora)
    assert ages(shown, client) == [50, 51]
    assert ages(shown, client, readers="all") == [50]
    assert ages(shown, client, readers=1) == [50, 51, 52]
    assert ages(shown, client, readers=4) == []
    # The cancer that the AI failed on is nobody's miss.
    assert ages(shown, client, kind="readers_caught", readers=1) == [53]
    assert ages(shown, client, kind="ai_alarm") == [56]
    assert ages(shown, client, kind="readers_alarm") == [57]
    assert ages(shown, client, kind="readers_alarm", readers="all") == []
    # A recall for the wrong place is then no catch, and a cancer with no box is not judged.
    assert ages(shown, client, marked="true") == [50]
    assert ages(shown, client, marked="true", kind="readers_caught", readers=1) == [53, 51]
    assert client.get(API, {"marked": "true"}).json()["counts"]["cancers"] == 4

    summary = client.get(API).json()
    assert summary["sentence"] == (
        "Of 5 cancers, the AI caught 2 that more than half of the readers missed, and "
        "missed 1 that more than half of the readers caught."
    )
    table = {
        one["attribute"]: [tuple(level.values()) for level in one["levels"]]
        for one in summary["attributes"]
    }
    assert list(table) == ["cancer_type", "grade", "size", "finding"]
    assert table["grade"] == [("2", 2, 1, 1), ("3", 1, 1, 0), ("Not recorded", 2, 0, 0)]
    assert table["size"] == [
        ("Up to 10 mm", 1, 1, 0),
        ("Over 10, up to 20 mm", 1, 1, 0),
        ("Over 50 mm", 1, 0, 0),
        ("Not recorded", 2, 0, 1),
    ]

    stored = shown.analyses.get().results["discordance"]
    json.dumps(stored, allow_nan=False)
    assert len(stored["cases"]) == len(CASES) - 2
    page = client.get(PAGE).text
    assert summary["sentence"] in page
    assert page.count("No mark on it") == 1
    assert "&lt;b&gt;DCIS" in page
    assert "<b>DCIS" not in page

    def queries(readers):
        with CaptureQueriesContext(connection) as made:
            client.get(PAGE, {"readers": readers, "kind": "ai_caught"})
        return len(made)

    assert queries("1") == queries("most")
    for wrong in ({"model": "Nobody"}, {"arm": "aided"}, {"readers": "0"}, {"readers": "²"}):
        assert client.get(API, wrong).status_code == client.get(PAGE, wrong).status_code == 409
    assert client.get(API, {"kind": "all"}).status_code == 400


def test_an_ai_with_no_threshold_catches_nothing_but_a_further_model_may(collection, cora, rita):
    study, client = scene(collection, cora, [rita], threshold=None), cast.client_of(cora)
    unblind(study, cora)
    assert "Run the analysis" in client.get(PAGE).text
    assert analysed(study).results["discordance"]["cases"] == []
    assert "catches nothing" in client.get(PAGE).text
    assert "catches nothing" in client.get(API).json()["detail"]

    add_model(study, "AI", 0.5, dict.fromkeys(CASES, 0.0), further=True)
    assert "Out of date" in client.get(PAGE).text
    _, further = analysed(study).results["discordance"]["models"]
    assert further["name"] != "AI"
    # It also has the cancer that the study's own AI failed on.
    found = ages(study, client, model=further["name"], kind="readers_caught")
    assert sorted(found) == [51, 52, 53, 54, 55]
    assert "no threshold, so it catches nothing" in client.get(PAGE).text
    assert "catches nothing" in client.get(API, {"model": "AI"}).json()["detail"]


def test_a_split_plot_crossover_counts_each_cases_own_readers(collection, cora):
    study, client = eventful_study(collection, cora), cast.client_of(cora)
    analysed(study)
    seen = 0
    for arm in ("unaided", "aided"):
        for kind, (_, cancer, by_model) in KINDS.items():
            query = {"arm": arm, "kind": kind, "readers": 1}
            assert client.get(PAGE, query).status_code == 200
            for entry in client.get(f"{API}cases/", query).json()["results"]:
                case = client.get(f"{API}cases/{entry['case']}/").json()
                reads = [one for one in case["reads"] if one["arm"] == arm and not one["withdrawn"]]
                assert entry["reads"] == len(reads)
                assert entry["recalls"] == sum(one["recall"] for one in reads)
                assert case["models"][0]["recall"] == by_model
                assert (case["truth"]["outcome"] == "cancer") == cancer
                seen += 1
    assert seen > 4
    assert "Density: b" in client.get(f"{PAGE}{entry['case']}/", query).text
    lesson = study.cases.filter(kind="training").first().code
    assert client.get(f"{PAGE}{lesson}/").status_code == 404
    assert client.get(f"{PAGE}{lesson}/images/0/").status_code == 404


def test_a_case_keeps_the_studys_copy_until_a_correction_is_adopted(unlocked, cora):
    study, client = unlocked, cast.client_of(cora)
    unblind(study, cora)
    analysed(study)
    case = study.cases.get(age=52)
    before = client.get(f"{API}cases/{case.code}/").json()
    image = case.exam.lesions.get().image
    moved = {"x": 5, "y": 6, "width": 7, "height": 8}
    Lesion.objects.filter(exam=case.exam).update(box=moved)
    mask_image(image=image, regions=[Box(60, 60, 60, 60)], reason="A name", by=cora)
    case.exam.images.update(hanging={**image.hanging, "flip_y": True})
    assert client.get(f"{API}cases/{case.code}/").json() == before

    adopt_corrections(study=study, reason="Redrawn", by=cora)
    after = client.get(f"{API}cases/{case.code}/").json()
    (lesion,), (earlier,) = after["truth"]["lesions"], before["truth"]["lesions"]
    assert (lesion["box"], lesion["image"]) == (moved, earlier["image"])
    assert lesion["image"] is not None
    assert after["exams"] == before["exams"]
    assert "shown as they are now" in client.get(f"{PAGE}{case.code}/").text


_values = st.one_of(st.integers(-5, 90).map(str), st.text(max_size=3), st.just("1e999"))


@pytest.mark.parametrize("name", ["size", "other"])
@given(st.lists(st.tuples(st.none() | _values, st.integers(0, 4), st.booleans()), min_size=20))
def test_the_levels_of_an_attribute_add_up_to_the_list(name, cases):
    entries = [
        {
            "case": str(number),
            "cancer": True,
            "attributes": {} if value is None else {name: value},
            "arms": {"unaided": [4, recalls, None]},
            "models": {"AI": [0.5, int(recalled), None]},
        }
        for number, (value, recalls, recalled) in enumerate(cases)
    ]
    stored = {"cases": entries}
    counts = selection.counts(stored, Choice())
    assert counts["ai_caught"] == sum(ai and recalls < 2 for _, recalls, ai in cases)
    for breakdown in by_attribute(stored, Choice()):
        _, *columns = zip(*breakdown.levels, strict=True)
        assert list(map(sum, columns)) == [
            len(cases),
            counts["ai_caught"],
            counts["readers_caught"],
        ]
        assert len(breakdown.levels) <= 14
