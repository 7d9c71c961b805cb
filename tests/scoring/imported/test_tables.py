"""From a table to a finished run."""

import random

import pytest

from cases.corrections import correct_image, exclude_image
from cases.imaging.facts import Hanging
from cases.importing.actions import erase_links
from cases.models import Image, Link
from scoring.imported.ledger import NOT_SCORED
from scoring.imported.lists import Lines
from tests.scoring.imported.conftest import sop

BY_HMAC = (
    "Accession Number,AI score\nacc2,7\nACC3,2",
    "StudyInstanceUID,score\n1.2.2,7\n1.2.3,2",
    "patient_id,exam_date,score\nANNA,2020-04-02,7\nbeth,13.05.2020,2",
    "patient,exam,score\nANNA,ACC2,7\nBETH,,2",
    f"SOPInstanceUID,score\n{sop('ACC2', 'L_CC')},7\n{sop('ACC3', 'R_CC', raw=True)},2",
    f"file,score\n/in/{sop('ACC2', 'L_CC')}.dcm,7\n{sop('ACC3', 'R_CC')},2",
)
BY_NAME = (
    "file,score\nACC2/L_CC.dcm,7\narchive\\acc3\\r_mlo,2",
    "file,score\n/mnt/vendor/ACC2/L_CC.dcm,7\nD:\\in\\ACC3\\L_CC.dcm,2",
    "accession,file,score\nACC2,L_CC.dcm,7\nACC3,L_CC.dcm,2",
    "path,score\narchive/ACC2,7\nACC3/,2",
)
PER_IMAGE = "accession,side,view,score\nACC3,L,CC,9\nACC3,L,MLO,5\nACC3,R,CC,1\nACC3,R,MLO,3"


def test_each_kind_of_identifier_finds_the_same_exams(desk):
    for table in BY_HMAC + BY_NAME:
        assert desk.scores(table) == {"ACC2": 7, "ACC3": 2}, table


def test_all_but_file_names_outlive_the_link_table(desk):
    erase_links(collection=desk.collection, reason="Done", by=desk.by)
    for table in BY_HMAC:
        assert desk.scores(table) == {"ACC2": 7, "ACC3": 2}, table
    assert "link table is erased" in desk.causes("unmatched", desk.preview(BY_NAME[0]))[0]


def test_images_stored_without_keys_are_found_by_the_link_table_and_the_codes(desk):
    Image.objects.update(study_key="", accession_key="", raw_key="")
    assert desk.scores(BY_HMAC[1]) == {"ACC2": 7, "ACC3": 2}
    erase_links(collection=desk.collection, reason="Done", by=desk.by)
    assert desk.scores("patient,study_uid,score\nANNA,1.2.2,7") == {"ACC2": 7}


def test_an_accession_number_is_not_taken_for_a_case_tables_exam_id(desk):
    Link.objects.filter(exam="1.2.3").update(exam="77")
    assert desk.scores("exam,score\n77,2") == {"ACC3": 2}
    assert desk.preview("accession,score\n77,2").summary["unmatched"] == 1


def test_unmatched_rows_and_unscored_cases_are_listed_and_get_no_score(desk):
    rows = desk.run(
        "patient,accession,score\nANNA,ACC2,7\nZOE,ACC9,1\nBETH,ACC1,9\nBETH,ACC3,\n17,,3\n,,4"
    )
    assert [(x.row, x.identifiers, x.cause[:24]) for x in Lines(desk.batch, "unmatched")] == [
        (3, "ZOE, ACC9", "No woman has this patien"),
        (4, "BETH, ACC1", "No exam that the row's o"),
        (6, "17", "No woman has this patien"),
        (7, "", "It has no identifier."),
    ]
    assert "leading zeros" in desk.causes("unmatched")[2]
    unscored = {desk.accessions[x.case]: x.cause for x in Lines(desk.batch, "unscored")}
    assert unscored == {exam: row.failure for exam, row in rows.items() if row.score is None}
    assert unscored.keys() == {"ACC1", "ACC3", "ACC4"}
    assert unscored["ACC1"] == NOT_SCORED != unscored["ACC3"]


def test_another_visit_of_a_woman_with_one_exam_is_not_taken_for_it(desk):
    batch = desk.preview("patient,exam,date,score\nBETH,ACC8,,9\nBETH,,2022-05-13,9")
    assert (batch.summary["scored"], batch.summary["unmatched"]) == (0, 2)
    assert batch.problem


def test_what_is_ambiguous_or_wrong_is_refused_with_its_cause(desk):
    marks = "accession,side,view,x,y,width,height,score\n"
    for table, cause in {
        "patient,score\nBETH,1\nANNA,7": "row 3 (ANNA): It fits 2 exams of one woman",
        "file,score\nL_CC.dcm,7": "4 exams of several women",
        "file,score\n/a/ACC2/L_CC.dcm,7\n/b/ACC2/L_CC.dcm,1": "end alike",
        "file,side,score\nACC2/L_CC.dcm,R,7": "Its image is L CC in the library",
        "exam,score,probability\nACC2,7,0.3": "columns score and probability could each",
        "id,score\nACC2,7": "no column plainly names",
        "exam,cancer\nACC2,1": "no column plainly holds a score",
        "exam,score\nACC2,high": "row 2, column score: 'high' is not a number",
        "patient,date,score\nANNA,02/04/2020,7": "is ambiguous",
        "exam,side,x,y,score\nACC2,L,5,5,7": "Its mark fits 2 images",
        f"{marks}ACC2,L,CC,80,10,5,5,7": "outside its image, which is 72 pixels wide",
        f"{marks}ACC2,L,CC,.5,.5,.1,.1,7": "fractions",
        f"{marks}ACC2,L,CC,1.500,5,4,4,7": "thousands separator",
        f"{marks}ACC2,L,CC,5,5,,4,7": "the mark is not whole",
        "file,x,y,rows,columns\nACC2/L_CC,5,5,512,512": "Its image is 72 pixels wide",
    }.items():
        assert cause in desk.problem(table), table
    assert "outside the scale of 1 to 10" in desk.problem(
        "exam,score\nACC2,-1", lowest=1, highest=10
    )


def test_columns_and_the_order_of_dates_can_be_chosen(desk):
    table = "Frau;Tag;score;Risiko\nANNA;02.04.2020;1;0,75"
    columns = {"Frau": "patient", "Tag": "date", "Risiko": "score"}
    assert desk.scores(table, columns=columns, dates="day") == {"ACC2": 0.75}


@pytest.mark.parametrize(
    ("rule", "case", "breasts"),
    [
        ("max", 9, {"L": 9, "R": 3}),
        ("mean", 4.5, {"L": 7, "R": 2}),
        ("median", 4, {"L": 7, "R": 2}),
        ("breast_mean", 7, {"L": 7, "R": 2}),
    ],
)
def test_rows_combine_by_the_rule(desk, rule, case, breasts):
    row = desk.run(PER_IMAGE, **({} if rule == "max" else {"combine": rule}))["ACC3"]
    assert (row.score, row.breasts) == (case, breasts)


def test_a_scale_that_runs_the_other_way_is_negated_before_it_is_combined(desk):
    row = desk.run(PER_IMAGE, lower_is_suspicious=True, lowest=1, highest=10)["ACC3"]
    assert (row.score, row.breasts) == (-1, {"L": -5, "R": -1})
    assert "negated" in desk.batch.run.identity["details"]["scale"]


def test_the_order_of_rows_changes_nothing(desk):
    seeded = random.Random(1)
    rows = [
        f"ACC{n},{side},{view},{seeded.randrange(60)},{seeded.randrange(90)},{seeded.random()}"
        for n in (2, 3)
        for side in "LR"
        for view in ("CC", "MLO") * 3
    ]
    tables = ["\n".join(["exam,side,view,x,y,score", *seeded.sample(rows, 24)]) for _ in range(3)]
    assert len({desk.preview(table, combine="mean").summary["results"] for table in tables}) == 1


def test_a_part_that_the_vendor_failed_on_leaves_its_case_unscored(desk):
    rows = desk.run("exam,side,score\nACC2,L,\nACC2,R,1\nACC3,left,4")
    assert (rows["ACC2"].score, rows["ACC3"].score) == (None, 4)
    assert "empty for a breast" in rows["ACC2"].failure
    assert desk.causes("remarks") == ["Its score rests on one breast alone."]


def test_a_finer_scale_never_stands_in_for_a_missing_case_score(desk):
    rows = desk.run("exam,exam_score,score_left,score_right\nACC2,9,80,10\nACC3,,55,60")
    assert (rows["ACC2"].score, rows["ACC2"].breasts) == (9, {"L": 80, "R": 10})
    assert rows["ACC3"].score is None


def test_marks_keep_the_source_pixels_whatever_the_hanging(desk):
    assert desk.images["ACC2/R_CC"].hanging["flip_x"]
    cases = "exam,score\nACC2,9\nACC3,1"
    for marks in (
        "file,xmin,ymin,xmax,ymax,width,height,score\nACC2/R_CC,10,20,16,28,72,96,80",
        "exam,view,x,y,w,h,lesion_score\nACC2,RCC,10.5,20,5.2,8,80\nACC3,LCC,,,,,",
        f"sop_uid,cx,cy,width,height,score\n{sop('ACC2', 'R_CC', raw=True)},13,24,6,8,80",
    ):
        rows = desk.run(cases, marks)
        assert desk.marks(rows["ACC2"]) == [("R_CC", 10, 20, 6, 8, 80)]
        assert (rows["ACC2"].score, rows["ACC3"].score, rows["ACC3"].marks) == (9, 1, [])


def test_marks_alone_score_a_case_beside_images_with_none(desk):
    rows = desk.run(
        "file,x,y,width,height,score\nACC2/R_CC,66,-2,8,10,0.8\nACC2/L_CC,,,,,0\nACC3/L_CC,0,0,0,0,0"
    )
    assert (rows["ACC2"].score, rows["ACC2"].breasts) == (0.8, {"L": 0, "R": 0.8})
    assert desk.marks(rows["ACC2"]) == [("R_CC", 66, 0, 6, 8, 0.8)]
    assert (rows["ACC3"].score, rows["ACC3"].marks) == (0, [])


def test_a_mark_without_a_score_takes_its_breasts(desk):
    row = desk.run("exam,side,score\nACC2,L,3\nACC2,R,8", "file,x,y\nACC2/L_CC,30,40")["ACC2"]
    assert desk.marks(row) == [("L_CC", 28, 38, 4, 4, 3)]


def test_a_corrected_side_is_never_taken_at_the_vendors_word(desk):
    for slot, side in (("L_CC", "R"), ("R_CC", "L")):
        image, why = desk.images[f"ACC2/{slot}"], {"reason": "Marker", "by": desk.by}
        correct_image(image=image, side=side, view="CC", hanging=Hanging(), **why)
    by_side = desk.run("exam,side,view,x,y,score\nACC2,L,CC,9,9,7")["ACC2"]
    assert (by_side.score, by_side.breasts, by_side.marks) == (7, {}, [])
    by_file = desk.run("file,side,x,y,score\nACC2/L_CC,L,9,9,7")["ACC2"]
    assert (by_file.breasts, desk.marks(by_file)[0][0]) == ({"R": 7}, "L_CC")


def test_an_image_that_is_set_aside_gives_no_score(desk):
    exclude_image(image=desk.images["ACC3/L_CC"], reason="Blurred", by=desk.by)
    assert desk.scores(PER_IMAGE) == {"ACC3": 5}
    assert "set aside" in desk.causes("unmatched")[0]
