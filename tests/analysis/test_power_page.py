import io
import json
from dataclasses import fields

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from analysis.power.answer import answer
from analysis.power.forms import PowerForm
from analysis.power.question import Question
from analysis.reads import study_reads
from analysis.snapshot import Snapshot
from readerstudy.errors import RefusedError
from readerstudy.jobs.actions import start_job
from readerstudy.stats import PowerPlan, Reads, Variability
from studies.actions.design import edit_draft
from studies.actions.drawing import draw_sample
from studies.sampling import Design
from tests import cast
from tests.analysis.studies import analysed, attach_ai, plausibly, unblind
from tests.analysis.uploads import simulated_csv, uploaded

PAGE, API = "/statistics/power/", "/api/v1/power/"
ALONE = {"design": "standalone", "figure": 0.8, "effect": 0.05, "reader_sd": 0.04}


@pytest.fixture
def client(cora):
    return cast.client_of(cora)


def test_the_form_has_every_field_of_the_question():
    assert PowerForm.base_fields.keys() == {"aim", *(one.name for one in fields(Question))}


def test_the_page_leads_with_the_librarys_answer_and_draws_it(client):
    page, found = client.get(PAGE, ALONE), client.get(API, ALONE).json()
    # The example of docs/power.md.
    assert found["sentence"] == (
        "A study of 10 readers and 1,463 cases (366 with cancer) has at least 80% power to show "
        "that the AUC of the AI is higher than that of the mean reader, if the true difference is "
        "0.05 (two-sided test at a level of 0.05)."
    )
    assert found["sentence"] in page.text
    assert page.context["form"]["r_ai"].value() == 0.4
    for row in found["rows"]:
        for cases, power in zip(found["columns"], row["power"], strict=True):
            assert cases >= (row["cases_needed"] or 1e9) or power < 0.8
    svg = b"".join(client.get(f"{PAGE}curve.svg", ALONE).streaming_content).decode()
    assert "1,463 cases, 80.0%" in svg
    assert "style=" not in svg
    png = b"".join(client.get(f"{API}curve.png", ALONE).streaming_content)
    assert Image.open(io.BytesIO(png)).size == (2640, 1560)


def test_a_target_out_of_reach_is_called_so_with_the_readers_that_reach_it(client):
    found = client.get(API, ALONE | {"readers": 3}).json()
    assert not found["reachable"]
    assert "out of reach for any number of cases" in found["sentence"]
    assert "It takes 8 readers or more" in found["sentence"]
    assert [curve["readers"] for curve in found["curves"]] == [3, 6, 8]
    assert "out of reach with 3 readers" in client.get(PAGE, ALONE | {"readers": 3}).text


def test_non_inferiority_assumes_no_difference_and_superiority_ignores_a_margin(client):
    typed = {"figure": 0.8, "prevalence": 0.25, "r1": 0.5, "r2": 0.4, "r3": 0.3}
    typed |= {"difference_sd": 0.02, "metric": "sensitivity"}
    plan = PowerPlan(Variability.for_two_arms(**typed), 0, margin=0.05, blocks=2)
    asked = typed | {"margin": 0.05, "blocks": 2, "cases": 500}
    found = client.get(PAGE, asked).context["answer"]
    assert found.sample_size == plan.cases_needed(readers=10)
    assert found.planned == plan.power(readers=10, cases=500)
    assert "non-inferior to that of the other arm, by a margin of 0.05" in found.sentence
    assert "one-sided test at a level of 0.025" in found.sentence
    assert "higher than" in client.get(PAGE, asked | {"aim": "superiority"}).text


@pytest.mark.parametrize(
    ("asked", "field", "words"),
    [
        ({"effect": 5}, "effect", "below 0.2"),
        ({"target": 80}, "target", "below 1"),
        ({"readers": "ten"}, "readers", "whole number"),
        ({"figure": "nan"}, "figure", "number"),
        ({"aim": "noninferiority"}, "margin", "needs a margin"),
        ({"blocks": 3}, "__all__", "do not make 3 equal blocks"),
        ({"design": "standalone", "r_ai": 0.9}, "r_ai", "from 0 to 0.707"),
        ({"source": "components", "cov1": 0}, "__all__", "var_error"),
        ({"source": "file"}, "__all__", "Upload"),
        ({"source": "study"}, "__all__", "unblinded"),
        ({"source": "guess"}, "source", "valid choice"),
    ],
)
def test_bad_input_gets_words_and_no_answer(client, asked, field, words):
    page = client.get(PAGE, asked)
    assert page.context["answer"] is None
    assert words in page.context["form"].errors[field][0]
    assert client.get(f"{PAGE}curve.svg", asked).status_code == 404
    assert client.get(API, asked).status_code in (400, 409)


def test_published_components_give_the_librarys_answer(client):
    parts = {"var_modality_reader": 2e-4, "var_error": 8e-4, "cov1": 3.4e-4, "cov2": 3.4e-4}
    parts["cov3"] = 2.4e-4
    plan = PowerPlan(Variability.from_components(**parts, cases=114), 0.05)
    found = client.get(API, {"source": "components", "pilot_cases": 114, **parts}).json()
    assert found["sample_size"]["cases"] == plan.cases_needed(readers=10).cases


def test_a_pilot_file_goes_straight_to_its_owners_power_page(client, ada):
    data = simulated_csv(blocks=2)
    page = uploaded(client, data, pilot="1")
    assert page.request["PATH_INFO"] == PAGE
    assert "pilot&#x27;s own estimate" in page.text
    asked = {"source": "file", "analysis": page.context["question"].analysis, "effect": 0.06}
    keys = client.get(API, asked).json()["comparisons"]
    assert len(keys) == 3
    found = client.get(API, asked | {"comparison": "auc/score/standalone/unaided"}).json()
    pilot = Variability.from_pilot(Reads.from_file(data), compare=("standalone", "unaided"))
    assert found["sample_size"] == {
        name: value
        for name, value in PowerPlan(pilot, 0.06).cases_needed(readers=10).as_dict().items()
        if name != "sentence"
    }
    assert "the AI is higher than that of the mean reader (unaided)" in found["sentence"]
    for address in (PAGE, API, f"{PAGE}curve.svg"):
        assert cast.client_of(ada).get(address, asked).status_code == 404


def test_a_study_is_a_pilot_once_unblinded_and_for_its_team(client, collection, cora, rita, ravi):
    cast.fill(collection, normal=8, cancer=7)
    study, asked = cast.opened_study(collection, cora, [rita, ravi]), {"source": "study"}
    for reader in (rita, ravi):
        cast.read_all(study, reader, lambda assignment: plausibly(assignment)[:3])
    attach_ai(study)
    # As by the console's export, results are stored while the study is still blinded.
    cast.finish(start_job(kind="analysis", scope=study.scope, subject_id=study.pk, by=cast.CONSOLE))
    reads = Reads.from_file(study_reads(Snapshot(study)).csv())
    assert client.get(PAGE, asked).context["form"].fields["study"].widget.choices == []
    asked |= {"study": "pilot", "effect": 0.1}
    assert client.get(API, asked).json()["code"] == "blinded"
    assert client.get(PAGE, asked).context["answer"] is None

    unblind(study, cora)
    analysed(study)
    found, expected = client.get(API, asked).json(), Variability.from_pilot(reads).as_dict()
    for name in ("reader", "shared", "own", "cases", "prevalence"):
        assert found["variability"][name] == pytest.approx(expected[name])
    assert "pilot Pilot, with 2 readers and 15 cases" in client.get(PAGE, asked).text
    outsider = cast.client_of(cast.person("nia", "coordinator"))
    assert outsider.get(API, asked).status_code == outsider.get(PAGE, asked).status_code == 404
    assert outsider.get(PAGE, {"draft": "pilot"}).status_code == 404


def test_a_draft_fills_in_what_it_has_settled(client, collection, draft, cora):
    cast.fill(collection, normal=30, cancer=20)
    plan = {"primary": "sensitivity", "margin": 0.1}
    edit_draft(study=draft, design="crossover", blocks=3, plan=plan, by=cora)
    draw_sample(study=draft, design=Design.everyone(), seed="1", by=cora)
    page = client.get(PAGE, {"draft": "draft"}, follow=True)
    sentence = page.context["answer"].sentence
    assert sentence.startswith("A study of 12 readers and 50 cases (20 with cancer) in 3 blocks")
    assert "sensitivity of the new arm is non-inferior" in sentence


@given(
    st.builds(
        Question,
        design=st.sampled_from(["two_arms", "standalone"]),
        prevalence=st.floats(0.001, 0.999),
        effect=st.floats(-0.15, 0.15),
        margin=st.none() | st.floats(0.001, 0.3),
        readers=st.sampled_from([1, 2, 6, 12, 48, 500]),
        cases=st.none() | st.integers(1, 10**6),
        fixed=st.sampled_from([None, "readers", "cases"]),
        blocks=st.sampled_from([1, 1, 2]),
    )
)
def test_any_question_gets_a_whole_answer_or_a_refusal(question):
    try:
        found = answer(question, None)
    except RefusedError:
        return
    json.dumps(found.as_dict(), allow_nan=False)
    assert 3 <= len(found.columns) <= 11
    assert found.columns[-1] >= max(found.sample_size.cases or 0, question.cases or 0)
    assert question.readers in [row.readers for row in found.rows]
    assert question.readers in [curve.readers for curve in found.curves]


def test_the_page_says_so_while_it_rests_on_example_figures(client):
    asked = ({}, {"readers": 6, "cases": 200}, ALONE, ALONE | {"r_ai": 0.3}, {"r1": 0.5})
    said = ["are example figures" in client.get(PAGE, one).text for one in asked]
    assert said == [True, True, True, False, False]
