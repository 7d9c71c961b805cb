"""The reference results of R's packages, through a collection, a job and the stored record."""

import pytest

from cases.models import ClinicalRead
from cases.truth.actions import make_cohort
from cases.truth.cohorts import CohortDesign
from tests import clinic
from tests.readerstudy.stats.screening import close, columns, references


def load(collection, by, name, decision):
    theirs, ours = columns(name, "clinical"), columns(name, "standalone")
    strata = {"1": "cancer", "0": "normal", "benign_biopsy": "benign"}
    outcomes = [strata.get(one, one) for one in theirs.get("stratum", theirs["truth"]).tolist()]
    exams = clinic.add_exams(collection, "test", outcomes)
    clinic.add_reads(exams, "us", theirs[decision].astype(float).tolist(), theirs["reader"])
    scores = ours["score"].astype(float)
    run = clinic.add_run(
        collection, by, dict(zip([e.code for e in exams], scores.tolist(), strict=True))
    )
    return run, float(scores[ours[decision].astype(float) == 1].min())


def rates(result):
    return result.results["windows"][0]["benchmarks"][0]["comparison"]["rates"]


def test_paired_binary_with_and_without_its_readers(collection, cora, fix, compare):
    run, threshold = load(collection, cora, "paired_binary", "score")
    fix(threshold)
    clustered = rates(compare(run))
    ClinicalRead.objects.update(reader="")
    independent, expected = rates(compare(run)), references("paired_binary")
    for metric in ("sensitivity", "specificity"):
        assert clustered[metric]["p"] == close(expected[f"paired.obuchowski.{metric}"]["p"])
        # The correction for few and unequal readers only ever widens survey's interval.
        survey = expected[f"paired.clustered_wald.{metric}"]["se"]
        assert survey < clustered[metric]["difference"]["se"] < 1.1 * survey
        found, wald = independent[metric], expected[f"paired.wald.{metric}"]
        for key in ("estimate", "se", "ci"):
            assert found["difference"][key] == close(wald[key])
        assert found["p_noninferiority"] == close(wald["p_noninferiority"])
        assert found["p"] == close(expected[f"paired.mcnemar.{metric}"]["p_exact"])
        pooled = expected["per_reader.sens_spec"]["clinical"]["pooled"][metric]
        assert found["clinic"]["ci"] == close(pooled["ci_wilson"])
    assert independent["specificity"]["verdict"] == "superior"
    assert clustered["specificity"]["verdict"] == "non-inferior"


def test_weighted_through_a_cohort(collection, cora, fix, compare):
    run, threshold = load(collection, cora, "weighted", "recall")
    fix(threshold)
    design = CohortDesign("test", typed={"benign": 0.64, "normal": 23.61})
    cohort = make_cohort(collection=collection, name="US", design=design, seed="1", by=cora)
    result, expected = compare(run, cohort=cohort), references("weighted")
    found, survey = rates(result), expected["weighted.sens_spec.survey"]
    for side, own in (("ai", survey["standalone"]["AI"]), ("clinic", survey["clinical"]["R1"])):
        for metric, figures in own.items():
            for key, value in figures.items():
                assert found[metric][side][key] == close(value)
    for metric, difference in expected["weighted.difference.survey"].items():
        assert found[metric]["difference"]["estimate"] == close(difference["estimate"])
        assert found[metric]["difference"]["se"] == pytest.approx(difference["se"], rel=0.05)
        assert "bootstrap" in found[metric]["interval_method"]
        assert "permutation" in found[metric]["test_method"]
    auc = expected["weighted.auc.weightedroc"]["standalone"]["AI"]["estimate"]
    assert result.results["windows"][0]["auc"]["estimate"] == close(auc)
    assert [found[m]["verdict"] for m in ("sensitivity", "specificity")] == [
        "superior",
        "inconclusive",
    ]
    assert "23.61 (normal)" in result.results["methods"][0]
    again = compare(run, cohort=cohort).results
    assert again == result.results | {"events": again["events"]}
