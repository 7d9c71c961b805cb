"""Every number in the reference files is matched, or is listed here with the reason why not."""

import json
from fnmatch import fnmatchcase

import pytest

from tests.readerstudy.stats.comparing import assert_every_figure
from tests.readerstudy.stats.counterparts import COUNTERPARTS, load
from tests.readerstudy.stats.studies import DATA

SIMULATED = sorted(path.stem for path in DATA.glob("*.json"))
#: These rest on other people's data, which is not kept with the tests.
REAL = ["franken", "nyu_reader_study", "power", "vandyke"]

OTHER_METHODS = {"per_reader.binormal*": "we fit no binormal curves: every ROC curve is empirical"}


def check(file):
    for result in json.loads(file.read_text())["results"]:
        name, params, theirs = result["id"], result.get("params") or {}, result["values"]
        if any(fnmatchcase(name, pattern) for pattern in OTHER_METHODS):
            continue
        found = [rest for pattern, *rest in COUNTERPARTS if fnmatchcase(name, pattern)]
        assert len(found) == 1, f"{name} needs one counterpart, or a reason in OTHER_METHODS"
        ((counterpart, rel),) = found
        reads = load(file.with_name(params.get("pilot", f"{file.stem}.csv")))
        assert_every_figure(counterpart(reads, name, params, theirs), theirs, rel, (name,))


@pytest.mark.parametrize("name", SIMULATED)
def test_every_result_of_a_simulated_study_is_matched(name):
    check(DATA / f"{name}.json")


@pytest.mark.parametrize("name", REAL)
def test_every_result_of_a_real_study_is_matched(shared_data, name):
    check(shared_data / "statistics" / f"{name}.json")


def test_no_reference_file_is_passed_over_and_our_copies_are_whole(shared_data):
    folder = shared_data / "statistics"
    assert {path.stem for path in folder.glob("*.json")} == {*SIMULATED, *REAL}
    for name in (f"{name}.json" for name in SIMULATED):
        assert json.loads((DATA / name).read_text()) == json.loads((folder / name).read_text())


@pytest.mark.parametrize(
    "spoil",
    [
        lambda result: result.update(id="a.new.method"),
        lambda result: result["values"].update(a_new_figure=1),
        lambda result: result["values"]["global"].update(F=result["values"]["global"]["F"] + 1e-7),
    ],
)
def test_a_new_id_a_new_figure_or_a_slightly_different_one_fails(tmp_path, spoil):
    results = json.loads((DATA / "split_plot.json").read_text())["results"]
    result = next(one for one in results if one["id"] == "or.auc.jackknife.rrrc")
    spoil(result)
    (tmp_path / "study.json").write_text(json.dumps({"results": [result]}))
    (tmp_path / "study.csv").write_bytes((DATA / "split_plot.csv").read_bytes())
    with pytest.raises(AssertionError):
        check(tmp_path / "study.json")
