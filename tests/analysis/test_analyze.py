import json

import pytest

from analysis.analyze import main
from readerstudy import stats
from tests.readerstudy.stats.studies import DATA

SEED = DATA / "seed_study.csv"
ARCHIVE = """\
reader,modality,case,truth,score,stratum,birads_screen,birads_forced,recall,localized,\
patient,position,seconds,weight
R1,unaided,C1,1,80,cancer,0,4C,1,,P1,2,31.5,1.0
R1,unaided,C2,0,10,normal,1,1,0,,P2,1,12.0,1.0
AI,standalone,C1,1,0.2,cancer,,,,,P1,,,1.0
AI,standalone,C2,0,0.4,normal,,,,,P2,,,1.0
"""


@pytest.fixture
def run(capsys):
    def run(*arguments):
        status = main([str(argument) for argument in arguments])
        return status, *capsys.readouterr()

    return run


def test_the_report_leads_with_the_answer_and_says_that_it_is_unweighted(run):
    status, out, err = run(SEED)
    assert (status, err) == (0, "")
    assert out.startswith("The AUC was 0.831 for the AI and 0.729 for the mean reader")
    assert "; unweighted." in out
    assert "R1 (unaided) 125/375 0.675 (0.619-0.731) 0.0231 0.400" in " ".join(out.split())


@pytest.mark.parametrize(
    ("arguments", "estimate", "p"),
    [
        ([SEED], 0.10214, 5.29086e-05),
        ([SEED, "--scale", "birads_forced"], 0.116882, 7.55098e-06),
        ([SEED, "--method", "delong", "--fixed", "readers"], 0.10214, 7.0057e-06),
        ([SEED, "--metric", "sensitivity", "--threshold", "0.25"], 0.141333, 0.023031),
        ([DATA / "weighted_readers.csv", "--weighted"], 0.114284, 0.00217758),
        ([DATA / "split_plot.csv", "--method", "ustat"], 0.109444, 0.000928238),
    ],
)
def test_each_option_reaches_the_json(run, arguments, estimate, p):
    result = json.loads(run(*arguments, "--json")[1])
    difference = result["differences"][0]
    assert (difference["estimate"], difference["p"]) == pytest.approx((estimate, p), rel=1e-5)
    assert result["weighted"] == ("--weighted" in arguments)


def test_a_european_spreadsheet_with_another_scale_gives_the_same_result(run, tmp_path):
    text = (DATA / "crossover.csv").read_text().replace("score", "Level of Suspicion")
    path = tmp_path / "reads.txt"
    path.write_text("Our study\n\n" + text.replace(",", ";"), encoding="utf-16")
    ours = json.loads(run(path, "--scale", "Level of Suspicion", "--json")[1])
    assert (
        ours["differences"] == json.loads(run(DATA / "crossover.csv", "--json")[1])["differences"]
    )


def test_the_archive_of_a_tiny_study_gets_figures_and_words(run, tmp_path):
    path = tmp_path / "reads.csv"
    path.write_text(ARCHIVE.replace("R1", "R\x1b1"))
    status, out, _ = run(path)
    assert status == 0
    assert out.startswith(
        "The AUC was 0.000 for the AI and 1.000 for the reader, a difference of -1.000, "
        "which these reads cannot test for significance."
    )
    assert "AI has no threshold" in out
    assert "\x1b" not in out


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        (None, [], "reads.csv cannot be opened"),
        ("reader,modality,case,truth,score\n", [], "no reads"),
        (ARCHIVE.replace("truth", "label"), [], "no column truth"),
        (ARCHIVE.replace(",80,", ",high,"), [], "row 2, column score: 'high' is not a number"),
        (ARCHIVE, ["--scale", "birads_screen"], "not ordinal"),
        (ARCHIVE, ["--scale", "suspicion"], "no column suspicion"),
        (ARCHIVE, ["--prevalence", "0"], "the prevalence is 0"),
        (ARCHIVE, ["--margin", "5"], "margin"),
        (ARCHIVE, ["--lead", "R1"], "no AI model"),
        (ARCHIVE, ["--subgroups", "density"], "no column density"),
        (ARCHIVE, ["--subgroups", "reader"], "disagree on the subgroup"),
        (ARCHIVE, ["--subgroups-of", "cancers"], "needs a column"),
        (ARCHIVE.replace("seconds", "other"), ["--time"], "Add a column seconds"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_input_is_one_line_on_stderr(run, tmp_path, text, options, cause):
    path = tmp_path / "reads.csv"
    if text:
        path.write_text(text)
    status, out, err = run(path, *options)
    assert (status, out, err.count("\n")) == (1, "", 1)
    assert cause in err


def words(output):
    return " ".join(output[1].split())


def test_a_margin_gets_a_verdict_in_the_direction_that_was_asked(run):
    arguments = [DATA / "crossover.csv", "--margin", "0.05"]
    assert "margin of 0.05 One-sided p aided - unaided superior 0.0001" in words(run(*arguments))
    assert "unaided - aided inconclusive" in words(run(*arguments, "--reference", "aided"))


def test_localization_is_reported_for_each_reader(run):
    expected = stats.analyze(stats.Reads.from_file(SEED), metric="lroc").per_reader["unaided"]
    rows = " ".join(f"{reader} (unaided) {area:.3f}" for reader, area in expected.items())
    assert f"Reader localization AUC {rows}" in words(run(SEED, "--metric", "lroc"))


def test_the_rates_follow_the_stated_prevalence_and_are_refused_without_one(run):
    arguments = [SEED, "--threshold", "0.25"]
    # The AI's sensitivity is 0.696 and its specificity 0.8.
    for option, share in (("--prevalence=0.006", 0.006), ("--not-enriched", 0.25)):
        ppv = share * 0.696 / (share * 0.696 + (1 - share) * 0.2)
        rates = json.loads(run(*arguments, option, "--json")[1])["rates"]
        assert rates["ppv"]["readers"]["standalone"]["AI"]["estimate"] == pytest.approx(ppv)
        report = words(run(*arguments, option))
        assert f"AI (standalone) {ppv:.4f} (" in report
        assert report.count("The AI counts as positive") == 1
    assert "an enriched sample cannot give them" in words(run(*arguments, "--rates"))


def test_reading_time_runs_in_the_direction_of_the_main_comparison(run, tmp_path):
    header, *lines = (DATA / "crossover.csv").read_text().replace(",aided", ",with AI").splitlines()
    timed = [f"{line},{30 if ',with AI' in line else 20}" for line in lines]
    path = tmp_path / "reads.csv"
    path.write_text("\n".join([f"{header},seconds", *timed]))
    report = words(run(path, "--time", "--margin", "0.05"))
    assert "with AI - unaided 10.0" in report
    assert "with AI / unaided 1.500" in report
    time = json.loads(run(path, "--time", "--json")[1])["time"]
    assert time["medians"] == {"unaided": 20, "with AI": 30}


WIDE = """\
Woman,Eye,Biopsy,Age,Lee_alone,Lee_helped,Kim_alone,Kim_helped,Net
1,L,1,61,50,70,20,90,0.9
1,R,0,61,60,10,10,10,0.1
"""


def test_a_wide_table_is_read_as_told_and_the_output_says_how(run, tmp_path):
    path = tmp_path / "wide.csv"
    path.write_text(WIDE)
    options = ["--readers", "unaided=*_alone", "--readers", "aided=*_helped", "--ai", "net"]
    options += ["--truth", "biopsy", "--case", "woman, eye", "--cluster", "woman"]
    assert (
        "Input: wide.csv, read as a wide table, one column a reader.\n"
        "Readers (unaided): Lee_alone, Kim_alone.\n"
        "Readers (aided): Lee_helped, Kim_helped.\n"
        "AI models: Net.\n"
        "Columns: truth = Biopsy; case = Woman, Eye; cluster = Woman.\n"
        "Not used: Age.\n"
    ) in run(path, *options)[1]
    result = json.loads(run(path, *options, "--json")[1])
    assert result["per_reader"]["unaided"] == {"Kim": 1, "Lee": 0}
    assert (result["input"]["format"], result["input"]["unused"]) == ("wide", ["Age"])
    assert result["input"]["columns"]["readers:aided"] == ["Lee_helped", "Kim_helped"]


def test_a_note_on_how_the_file_was_read_stands_among_the_results_notes(run, tmp_path):
    path = tmp_path / "wide.csv"
    path.write_text(WIDE)
    options = ["--readers", "Lee_alone,Kim_alone", "--truth", "biopsy", "--case", "woman,eye"]
    assert "Note: The 2 cases are taken as independent" in run(path, *options)[1]


@pytest.mark.parametrize(
    ("design", "names"),
    [
        ("standalone", ["reads.imrmc", "ordbm.csv", "study.xlsx"]),
        ("sequential", ["reads.imrmc", "ordbm.csv"]),
    ],
)
def test_an_archives_files_for_other_programs_read_back_to_its_result(
    run, tmp_path, archive_of, design, names
):
    files = archive_of(design, 1)

    def planned(name):
        (tmp_path / name).write_bytes(files[name])
        result = json.loads(run(tmp_path / name, "--json")[1])
        difference = result["differences"][0]
        sides = [result["per_reader"][difference[side]] for side in "ab"]
        return result["sentence"], difference, sides

    expected = planned("reads.csv")
    assert expected[1]["a"] == ("standalone" if design == "standalone" else "aided")
    for name in names:
        assert planned(name) == expected, name


def test_the_real_nyu_table_is_clustered_by_exam_and_led_by_the_named_model(run, shared_data):
    path = shared_data / "statistics" / "nyu_reader_study.csv"
    breasts, exams = (
        json.loads(run(path, "--lead", "ai_glam_pom", "--json", *more)[1])
        for more in ([], ["--cluster", "case_ID"])
    )
    assert " for AI_GLAM_POM and 0.779 for the mean reader" in exams["sentence"]
    assert "The 1,440 cases come from 720 patients" in " ".join(exams["notes"])
    one, other = breasts["differences"][0], exams["differences"][0]
    assert one["estimate"] == other["estimate"]
    assert 0.001 < abs(other["se"] / one["se"] - 1) < 0.2


def test_agreement_is_given_on_every_scale_that_the_readers_used(run):
    found = {
        one["scale"]: one for one in json.loads(run(SEED, "--agreement", "--json")[1])["agreement"]
    }
    assert found.keys() == {"recall", "score", "birads_forced"}
    assert found["score"]["icc"]["ICC2"]["estimate"] == pytest.approx(0.4628566365)
    assert "quadratic" in found["birads_forced"]["pairs"][0]["method"]
    assert "R1, R2 Cohen's kappa 0.334 (0.244 to 0.424) 500" in words(run(SEED, "--agreement"))
    assert "two readers" in run(DATA / "weighted.csv", "--agreement")[2]


@pytest.mark.parametrize("layout", ["long", "wide"])
def test_a_subgroups_result_is_that_of_a_file_with_its_cases_alone(run, tmp_path, layout):
    reads = stats.Reads.from_file(SEED)
    cases = [
        (name, int(truth), "Dense" if place % 3 else "fatty", scores)
        for place, (name, truth, scores) in enumerate(
            zip(reads.case_names, reads.cases.truth, reads.ratings["score"].T.tolist(), strict=True)
        )
    ]

    def write(cases):
        if layout == "wide":
            rows = [["case", "truth", "Density", *(one.reader for one in reads.series)]]
            rows += [[*facts, *scores] for *facts, scores in cases]
        else:
            rows = [["case", "truth", "Density", "modality", "reader", "score"]]
            rows += [
                [*facts, *series, score]
                for *facts, scores in cases
                for series, score in zip(reads.series, scores, strict=True)
            ]
        path = tmp_path / "reads.csv"
        path.write_text("\n".join(",".join(map(str, row)) for row in rows))
        return path

    (alone,) = json.loads(run(write([c for c in cases if c[2] == "fatty"]), "--json")[1])[
        "differences"
    ]
    arguments = [write(cases), "--subgroups", "density"]
    dense, fatty = json.loads(run(*arguments, "--json")[1])["subgroups"]["groups"]
    assert (dense["label"], dense["n_pos"] + dense["n_neg"]) == ("Dense", 333)
    assert fatty["result"]["differences"][0]["ci"] == alone["ci"]
    low, high = alone["ci"]
    assert f"{alone['estimate']:.3f} {low:.3f} to {high:.3f}" in words(run(*arguments))
    of_cancers = json.loads(run(*arguments, "--subgroups-of", "cancers", "--json")[1])
    assert [one["result"]["n_neg"] for one in of_cancers["subgroups"]["groups"]] == [375, 375]
