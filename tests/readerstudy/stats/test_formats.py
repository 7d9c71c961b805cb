"""One study gives one result in every format, and what is not plain is refused."""

import io

import pytest
import xlsxwriter

from readerstudy.stats import Reads, StatsError, analyze
from readerstudy.tables import TableError
from tests.readerstudy.stats.studies import reads_of, simulate

AGAINST_AI = ("readers", "standalone")


def text(rows, separator=","):
    return "".join(separator.join(map(str, row)) + "\n" for row in rows)


def read(content, **options):
    return Reads.from_file(content.encode(), name="study", **options)


def repeated(rows):
    """As other programs want it: the AI's score under the name of each reader of the case."""
    ai = {row["case"]: row for row in rows if row["reader"] == "AI"}
    human = [row for row in rows if row["reader"] != "AI"]
    return human + [ai[row["case"]] | {"reader": row["reader"]} for row in human if ai]


def ordbm(rows):
    header = ("reader", "treatment", "case", "truth", "rating")
    return text([header, *(row.values() for row in repeated(rows))])


def with_truth_rows(rows, reader, modality):
    truths = {row["case"]: row["truth"] for row in rows}
    reads = [(row["reader"], row["case"], row["modality"], row["score"]) for row in repeated(rows)]
    return reads + [(reader, case, modality, truth) for case, truth in truths.items()]


def imrmc(rows, separator=","):
    title = 'A "study, of; ours\n' + "reader,modality,case,truth,score\n" * 60
    data = text(with_truth_rows(rows, -1, 0), separator)
    return f"{title}N0: 20\nN1:10\nnr : 3\nNM: 2\nBEGIN DATA:\n{data}"


def imrmc_table(rows):
    # R's write.csv numbers the rows, in a column with no name.
    numbered = ((n, *row) for n, row in enumerate(with_truth_rows(rows, "truth", "truth"), 1))
    return text([('""', '"readerID"', '"caseID"', '"modalityID"', '"score"'), *numbered])


def wide(rows):
    def column(row):
        return row["reader"] + ("" if row["modality"] in AGAINST_AI else f"_{row['modality']}")

    scores = {(row["case"], column(row)): row["score"] for row in rows}
    truths = {row["case"]: row["truth"] for row in rows}
    names = sorted({name for _, name in scores})
    body = [
        (case, 40 + case, truth, *(scores.get((case, name), "NA") for name in names))
        for case, truth in truths.items()
    ]
    return text([("id", "age", "label", *names), *body])


def figures(reads, **options):
    result = analyze(reads, **options)
    assert result.differences[0].p
    return {
        (one.a, one.b, name): getattr(one, name)
        for one in result.differences
        for name in ("estimate", "se", "df", "p")
    }


def assert_same(reads, rows, **options):
    assert figures(reads, **options) == pytest.approx(figures(reads_of(rows), **options), rel=1e-9)


@pytest.mark.parametrize("write", [ordbm, imrmc, imrmc_table, wide])
@pytest.mark.parametrize("modalities", [("a", "b"), AGAINST_AI])
@pytest.mark.parametrize("seed", range(3))
def test_every_format_gives_the_long_tables_result(write, modalities, seed):
    rows = simulate(seed, modalities=modalities, missing=seed / 20, digits=seed)
    named = write is wide and modalities != AGAINST_AI
    reads = read(write(rows), readers={"a": "*_a", "b": "*_b"} if named else None)
    assert reads.source.format == write.__name__
    assert reads.series == reads_of(rows).series
    assert_same(reads, rows)


@pytest.mark.parametrize(
    "save",
    [
        lambda rows: imrmc(rows).replace("\n", "\r\n").encode("utf-16"),
        lambda rows: imrmc(rows).replace("\n", "\r").encode("utf-8-sig"),
        lambda rows: imrmc(rows, ";").replace(".", ",").replace("DATA:", "DATA:;;;").encode(),
        lambda rows: imrmc(rows, "\t").replace("BEGIN DATA:", "begin data\n").encode(),
        lambda rows: imrmc(rows, " , ").replace("\nR1", "\n r 1", 5).encode(),
    ],
)
def test_an_imrmc_file_as_people_save_it_reads_the_same(save):
    rows = simulate(1, digits=1)
    assert_same(Reads.from_file(save(rows)), rows)


IMRMC = "Title\nN1: 1\nBEGIN DATA:\n-1,c1,truth,1\nR1,c1,a,5\n"
TABLE = "readerID,caseID,modalityID,score\ntruth,c1,truth,1\n"
ORDBM = "reader,treatment,case,truth,rating\nR1,a,1,1,5\nR2,a,1,1,5\nR1,standalone,1,1,5\n"
WIDE = "Case,Truth,Reader1,Reader2\n1,1,5,6\n"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (IMRMC + "R1,c2,a,5", "row 6, column case: case 'c2' has no truth"),
        (IMRMC + "-1,c2,truth,2", "row 6, column score: a truth is 1"),
        (IMRMC + "-1,c2,truth,", "row 6, column score: a truth is 1"),
        (IMRMC + "-1,C1,truth,0", "row 6, column case: row 4 has the truth of 'C1'"),
        (IMRMC + "R2,c1,a,high", "row 6, column score: 'high' is not a number"),
        (IMRMC + "R1,c1,a,6", "rows 5 and 6 are both the read"),
        (IMRMC + "R2,c1,a,6,5", "row 6: it has 5 cells"),
        (IMRMC + "-1,c2,truth,1", "row 2 gives N1 as 1, but .* is 2"),
        (TABLE, "no reads"),
        (TABLE + "R1,c1,truth,1", "row 3, column readerID: a truth row's reader"),
        (TABLE + "R1,c1,,1", "row 3, column modalityID: the cell is empty"),
        (ORDBM + "R2,standalone,1,1,6", "rows 4 and 5 differ .* not one AI"),
        (ORDBM + "R2,standalone,1,0,5", "rows 4 and 5 differ"),
        (ORDBM + "R3,a,1,1,x", "row 5, column rating: 'x' is not a number"),
        (ORDBM.replace("rating", "grade"), "no column rating"),
        (ORDBM.replace("reader", "who"), "no column reader"),
        (WIDE + "2,0,5,low", "row 3, column Reader2: 'low' is not a number"),
        (WIDE + "Mean,,5,6", "row 3, column Truth: the cell is empty"),
        (WIDE + "1,0,5,6", "row 3, column Case: case '1' is in row 2 too"),
        ("truth,label,R1,R2\n1,0,5,6", "truth, label could each be the truth"),
        ("id,case,truth,R1,R2\n1,1,0,5,6", "id, case could each be the case"),
        ("id,biopsy,R1,R2\n1,0,5,6", "no column is plainly the truth"),
        ("modality,truth,R1,R2\na,0,5,6", "name the case's column"),
        ("id,modality,truth,R1,AI\n1,a,0,5,6\n1,b,0,5,7", "row 3, column AI: row 2 has another"),
    ],
    ids=lambda value: value[-20:],
)
def test_a_fault_is_named_by_its_row_and_column(content, message):
    with pytest.raises((TableError, StatsError), match=f"^study.*{message}"):
        read(content)


def one_case(header, **options):
    return read(f"truth,{header}\n1{',1' * len(header.split(','))}\n", **options)


@pytest.mark.parametrize(
    "header",
    [
        "age,Smith,Jones",
        "R1,R2,R1_aided,R2_aided",
        "R1_unaided,R1_aided",
        "Reader1,Reader2,Reader1_score",
        "Reader1_age,Reader2_age",
        "Reader1,Reader2,Reader Smith",
        "Reader1,Radiologist2",
        "R1,R2,R1_AI_score,AI_R1_score",
        "R1,R2,AI_R1_score,AI_R2_score",
        "readers,score",
    ],
)
def test_readers_that_are_not_plain_are_never_guessed(header):
    with pytest.raises(TableError, match="not plain which columns are the readers'"):
        one_case(header)


def test_other_columns_become_neither_readers_nor_models_and_are_listed():
    others = ["age", "MRN", "Race", "Smith", "AI_version", "AI_density_score", "aid"]
    source = one_case(",".join(["Reader A", "Reader B", "AI score", *others])).source
    assert source.lines() == [
        "Input: study, read as a wide table, one column a reader.",
        "Readers: Reader A, Reader B.",
        "AI models: AI score.",
        "Columns: truth; case = none; cluster = none.",
        f"Not used: {', '.join(others)}.",
    ]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"readers": "*"}, "matches the column R1, which may not"),
        ({"readers": "R*"}, "matches the column Region, which may not"),
        ({"readers": "Dr*"}, "matches the column Dr_Lee_age, which may not"),
        ({"readers": "*aided"}, "matches the column X_unaided, which may not"),
        ({"readers": "*_POM", "ai": []}, "matches the column AI_net_POM, which may not"),
        ({"readers": "Q*"}, "matches none of the columns"),
        ({"readers": "R9"}, "no column R9"),
        ({"readers": ["R1", "truth"]}, "truth is taken both as truth and as readers"),
        ({"readers": "R1", "ai": "R1"}, "R1 is taken both as ai and as readers"),
        ({"readers": "R1", "cluster": "truth"}, "taken both as truth and as cluster"),
        ({"readers": "R1", "cluster": "woman"}, "no column woman"),
        ({"readers": {"a": "R1", "b": "Dr_Lee"}}, "by a pattern"),
        ({"readers": {"Standalone": "R1"}}, "with --ai"),
        ({"readers": "R1", "scales": "Region"}, "what the readers' columns hold"),
        ({"readers": [], "ai": []}, "no column is named"),
    ],
)
def test_options_that_could_take_the_wrong_column_are_refused(options, message):
    with pytest.raises(TableError, match=message):
        one_case("R1,Region,Dr_Lee,Dr_Lee_age,X_unaided,AI_net_POM", **options)


def test_named_columns_are_taken_whatever_they_are_called():
    content = "Our study\nNo.,Biopsy,Dr. Lee,AI,Net\n1,yes,5,6,7\n"
    reads = read(content, truth="biopsy", case="no", readers=["dr lee", "AI"], ai="net")
    assert reads.series == (("readers", "AI"), ("readers", "Dr. Lee"), ("standalone", "Net"))
    assert reads.ratings["score"].tolist() == [[6], [5], [7]]


def test_the_longer_pattern_keeps_its_columns():
    reads = read("truth,R1,R1_aided\n1,5,6\n", readers={"unaided": "R*", "aided": "R*_aided"})
    assert reads.series == (("aided", "1"), ("unaided", "1"))
    assert reads.ratings["score"].tolist() == [[6], [5]]


def test_a_long_table_refuses_the_options_of_a_wide_one():
    with pytest.raises(TableError, match="it is an OR-DBM table"):
        read(ORDBM, ai="R1")


def test_a_wide_table_may_have_a_row_for_each_modality():
    rows = simulate(2, modalities=("a", "b", "standalone"))
    score = {(row["modality"], row["reader"], row["case"]): row["score"] for row in rows}
    body = [
        (case, arm, int(case % 3 == 0), *(score[arm, f"R{n}", case] for n in (1, 2, 3)), ai)
        for case in range(30)
        for arm, ai in (("a", ""), ("b", score["standalone", "AI", case]))
    ]
    assert_same(read(text([("case", "modality", "truth", "R1", "R2", "R3", "AI"), *body])), rows)


@pytest.mark.parametrize(
    ("scale", "cells", "expected"), [("birads_forced", "4a,5", [4, 7]), ("recall", "no,1", [0, 1])]
)
def test_a_wide_tables_readers_may_give_birads_or_decisions(scale, cells, expected):
    reads = read(f"truth,R1,R2,AI\n1,{cells},0.3\n", scales=scale)
    assert reads.ratings[scale][:2, 0].tolist() == expected
    assert reads.ratings["score"][2, 0] == 0.3


def test_breasts_are_independent_with_a_note_until_they_are_clustered():
    rows = simulate(3, modalities=AGAINST_AI)
    header, *lines = wide(rows).splitlines()
    content = f"{header},side\n" + "".join(
        f"{n // 2},{line.partition(',')[2]},{'LR'[n % 2]}\n" for n, line in enumerate(lines)
    )
    assert "30 cases are taken as independent" in read(content).source.notes[0]
    assert_same(read(content), rows)
    for reads in (read(content, cluster="ID"), read(content.replace("id", "Patient ID", 1))):
        assert reads.source.notes == []
        assert_same(reads, [row | {"patient": row["case"] // 2} for row in rows])
    assert_same(read(content.replace("id", "patient", 1), cluster=""), rows)


def test_breasts_get_that_note_in_a_long_table_and_where_no_column_names_the_exam():
    long = "reader,modality,case,side,truth,score\nR1,a,1,L,1,5\nR1,a,1,R,0,5\n"
    assert "give --cluster case" in read(long, case=["case", "side"]).source.notes[0]
    assert "there is a column Side" in one_case("MRN,Side,R1").source.notes[0]


def test_an_imrmc_table_may_give_a_cases_patient_on_its_truth_row_alone():
    content = "readerID,caseID,modalityID,score,woman\n" + "".join(
        f"-1,{case},-1,1,W\nR1,{case},a,5,\n" for case in "xy"
    )
    reads = read(f"{content}-1,z,-1,0,V\n", cluster="woman")
    assert (reads.case_names, reads.cases.patients) == (("x", "y"), 1)
    assert reads.source.notes == ["Left out, with a truth but no read: 1 of the cases."]


def test_truth_rows_never_become_a_reader_beside_a_truth_column():
    content = "readerID,caseID,modalityID,score,truth\ntruth,1,truth,1,1\nR1,1,a,5,1\n"
    assert read(content).series == (("a", "R1"),)
    with pytest.raises(TableError, match="Leave out --truth"):
        read(content, truth="truth")
    assert read(content.replace("truth,1,truth,1,1\n", "")).cases.truth.tolist() == [True]


def test_a_workbooks_sheet_can_be_named():
    out = io.BytesIO()
    with xlsxwriter.Workbook(out) as book:
        for score, title in enumerate(("pilot", "main")):
            sheet = book.add_worksheet(title)
            sheet.write_row(0, 0, ["truth", "R1"])
            sheet.write_row(1, 0, [1, score])
    assert Reads.from_file(out.getvalue(), sheet="main").ratings["score"].tolist() == [[1]]


def test_localization_and_time_are_kept_and_blank_where_not_given():
    header = "reader,modality,case,truth,score,localized,seconds\n"
    reads = read(f"{header}R1,a,1,1,5,yes,12.5\nR1,a,2,0,5,,\n")
    blank = float("nan")
    assert [*reads.localized[0], *reads.seconds[0]] == pytest.approx(
        [1, blank, 12.5, blank], nan_ok=True
    )
    assert read(WIDE).seconds[:, 0] == pytest.approx([blank, blank], nan_ok=True)
    with pytest.raises(StatsError, match="row 2, column seconds"):
        read(f"{header}R1,a,1,1,5,1,-2\n")
