"""A page gives a model's figure one interval, wherever the figure stands."""

import pytest

from analysis.report import plain
from analysis.report.outline import outline
from readerstudy import stats
from tests.analysis.rich import rich_study
from tests.analysis.studies import analysed
from tests.analysis.test_report import shown, table


@pytest.mark.parametrize("design", ["standalone", "sequential"])
def test_the_ais_rates_have_its_own_intervals_beside_the_readers_too(collection, cora, design):
    plan = {"prevalence": 0.006}
    study = rich_study(collection, cora, cases=32, readers=2, design=design, plan=plan)
    analysis = analysed(study)
    report, ppv = outline(vars(analysis)), analysis.results["rates"]["ppv"]
    each = table(report, "Predictive values and recall rate of each reader")["AI"]
    rates = table(report, "Predictive values and recall rate")
    assert {f"{name} (95% CI)": row["AI (95% CI)"] for name, row in rates.items()} == each
    assert each["PPV (95% CI)"] == shown(ppv["readers"]["standalone"]["AI"], 4)
    assert each["PPV (95% CI)"] != shown(ppv["means"]["standalone"], 4)


@pytest.mark.parametrize("metric", ["auc", "sensitivity"])
def test_each_of_several_models_keeps_its_own_interval_in_a_comparison(metric, tmp_path):
    series = [("Kim", "unaided"), ("Lee", "unaided"), ("A", "standalone"), ("B", "standalone")]
    lines = [
        f"{reader},{modality},{case},{case % 2},{score},{int(score > 15)}"
        for step, (reader, modality) in zip((3, 5, 7, 11), series, strict=True)
        for case in range(40)
        for score in [case * step % 23 + 9 * (case % 2)]
    ]
    file = tmp_path / "reads.csv"
    file.write_text("\n".join(["reader,modality,case,truth,score,recall", *lines]))
    result = stats.analyze(stats.Reads.from_file(file), metric=metric).as_dict()
    own = {one["reader"]: shown(one[metric]) for one in result["readers"]}
    rows = plain.comparison_table(result).rows
    firsts = [one["a"].removeprefix("standalone:") for one in result["differences"]]
    assert set(firsts) == {"A", "B"}
    assert [row.cells[0] for row in rows] == [own[model] for model in firsts]
