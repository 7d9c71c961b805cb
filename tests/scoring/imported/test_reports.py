"""DICOM Mammography CAD SR."""

import io
import zipfile

import pytest
from pydicom import uid

from cases.importing.files import SourceFile
from cases.models import Image
from scoring.imported import cad_sr
from scoring.imported import reports as joining
from scoring.imported.cad_sr import Finding, read_report
from tests import dicoms
from tests.scoring.imported.conftest import EXAMS, SLOTS, sop
from tests.scoring.imported.reports import HIDDEN, OPTIONAL, coded, finding, node, percent, report

PAIR = (("1.5.1", "R"), ("1.5.2", "L"))
SQUARE = ("POLYLINE", (10, 20, 16, 20, 16, 28, 10, 28, 10, 20))


@pytest.fixture
def read(tmp_path):
    def read(data):
        (path := tmp_path / "report").write_bytes(data)
        return read_report(SourceFile("", str(path), ("report",), 0, len(data)))

    return read


def of(accession, *findings, raw=False, **options):
    images = [(sop(accession, slot, raw), slot[0]) for slot in SLOTS]
    return report(EXAMS[accession][2], images, *findings, **options)


@pytest.mark.parametrize(
    "syntax",
    [
        uid.ExplicitVRLittleEndian,
        uid.ImplicitVRLittleEndian,
        uid.ExplicitVRBigEndian,
        uid.DeflatedExplicitVRLittleEndian,
    ],
)
def test_a_finding_is_read_by_reference_and_by_value(read, syntax):
    findings = finding(2, outline=SQUARE, certainty=70, probability=40), finding("1.5.1")
    made = read(report("1.5", PAIR, *findings, syntax=syntax))
    assert made.findings == [
        Finding("1.5.2", (10, 20, 16, 28), False, 40, 70),
        Finding("1.5.1", (20, 30, 20, 30), False, None, None),
    ]
    assert (made.images, made.algorithms, made.failure) == (dict(PAIR), [("Finder", "2.1")], "")


def test_round_outlines_get_the_box_round_them(read):
    circle, ellipse = ("CIRCLE", (20, 30, 23, 34)), ("ELLIPSE", (10, 30, 30, 30, 20, 26, 20, 34))
    made = read(report("1.5", PAIR, finding(1, outline=circle), finding(1, outline=ellipse)))
    assert [one.corners for one in made.findings] == [(15, 25, 25, 35), (10, 26, 30, 34)]


def test_only_lesions_of_the_current_exam_that_may_be_shown_count(read):
    hidden_branch = coded("111015", "1", coded("111056", HIDDEN), finding(1, certainty=94))
    both_views = coded("111015", "1", percent("111011", 60), finding(1, certainty=5), finding(2))
    made = read(
        report(
            "1.5",
            PAIR,
            finding(1, certainty=91, what="24142002"),
            finding(1, certainty=92, intent=HIDDEN),
            finding(3, certainty=93),
            hidden_branch,
            finding(2, finding(2, certainty=95), certainty=30, intent=OPTIONAL),
            both_views,
            priors=[("1.9.9.1", "L")],
        )
    )
    found = [(one.image, one.certainty, one.is_optional) for one in made.findings]
    assert found == [("1.5.2", 30, True), ("1.5.1", 60, False), ("1.5.2", 60, False)]


def test_a_report_that_is_not_wholly_successful_is_a_failure(read):
    for findings, options in (
        ((), {"summary": "111243", "detections": "111223"}),
        ((), {"summary": "111245", "detections": "111224"}),
        ((finding(1, certainty=5),), {"summary": "111244"}),
        ((), {"detections": "111224"}),
        ((), {"detections": "111225"}),
        ((), {"summary": "111242"}),
        ((), {"CompletionFlag": "PARTIAL"}),
        ((finding(7, certainty=5),), {}),
        ((finding(1, outline=("CIRCLE", (1, 2))),), {}),
    ):
        assert read(report("1.5", PAIR, *findings, **options)).failure, options


@pytest.mark.parametrize("open_ended", [False, True])
def test_a_report_that_is_cut_short_never_reads_as_a_quieter_one(read, open_ended):
    data = report("1.5", PAIR, finding(1, certainty=9), open_ended=open_ended)
    assert len(read(data).findings) == 1
    for end in range(300, len(data), 23):
        cut = read(data[:end])
        assert cut == cad_sr.DAMAGED or cut.failure, end


def test_size_depth_and_count_are_limited(read, monkeypatch):
    deep = finding(1)
    for _ in range(cad_sr.MAX_DEPTH):
        deep = node("111034", "CONTAINER", deep)
    assert "20 levels" in read(report("1.5", PAIR, deep))
    for syntax in (uid.ExplicitVRLittleEndian, uid.DeflatedExplicitVRLittleEndian):
        assert "10 MB" in read(report("1.5", PAIR, TextValue="x" * 10**7, syntax=syntax))
    monkeypatch.setattr(cad_sr, "MAX_ITEMS", 30)
    assert "30 items" in read(report("1.5", PAIR, *(finding(1) for _ in range(9))))


@pytest.mark.parametrize("many", [100, 1])
def test_a_zip_of_reports_scores_the_collection(desk, monkeypatch, many):
    monkeypatch.setattr(joining, "MANY_FILES", many)
    found = finding(3, outline=SQUARE, certainty=70), finding(1, certainty=20, intent=OPTIONAL)
    files = [of("ACC2", *found), of("ACC3"), of("ACC4", summary="111245", detections="111224")]
    files += [report("1.5", PAIR, PatientID="ZOE"), of("ACC1")[:900], dicoms.dicom_bytes()]
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for number, data in enumerate([*files, files[0]]):
            archive.writestr(f"cad/{number}", data)
    rows = desk.run(("cad.zip", packed.getvalue()))
    assert (rows["ACC2"].score, rows["ACC2"].breasts) == (70, {"L": 70, "R": 20})
    assert desk.marks(rows["ACC2"]) == [("L_CC", 10, 20, 6, 8, 70)]
    assert (rows["ACC3"].score, rows["ACC4"].score, rows["ACC1"].score) == (0, None, None)
    assert "not all of its algorithms succeeded" in rows["ACC4"].failure
    summary = desk.batch.summary
    assert [summary[key] for key in ("matched", "unmatched", "ignored")] == [3, 2, 1]
    assert (summary["vendor"], summary["version"]) == ("Acme", "2.1")
    assert desk.batch.run.identity["details"]["algorithms"] == "Finder 2.1"


def test_a_mark_on_the_raw_twin_is_placed_only_where_the_pixels_are_known_to_agree(desk):
    Image.objects.filter(exam=desk.images["ACC3/L_CC"].exam).update(raw_key="")
    mass = finding(3, outline=SQUARE, certainty=70)
    rows = desk.run(*(of(exam, mass, raw=True) for exam in ("ACC2", "ACC3", "ACC4")))
    assert desk.marks(rows["ACC2"]) == [("L_CC", 10, 20, 6, 8, 70)]
    for exam in ("ACC3", "ACC4"):
        assert (rows[exam].breasts, rows[exam].marks) == ({"L": 70, "R": 0}, [])
    assert desk.causes("remarks") == [joining.UNKNOWN_IMAGE, joining.MOVED]


def test_a_later_exams_report_does_not_score_its_prior(desk):
    priors = [(sop("ACC3", slot), slot[0]) for slot in SLOTS]
    later = report("1.5", PAIR, finding(1, certainty=80), priors=priors, PatientID="BETH")
    assert desk.preview(later).summary["scored"] == 0


def test_measures_are_never_mixed_and_can_be_chosen(desk):
    files = (
        of("ACC2", finding(1, certainty=70, probability=40), impression=55),
        of("ACC3", finding(1, certainty=9, intent=OPTIONAL)),
    )
    assert desk.scores(*files, measure="probability") == {"ACC2": 40}
    assert desk.scores(*files) == {"ACC2": 70, "ACC3": 9}
    assert desk.scores(files[0]) == {"ACC2": 40}
    assert desk.scores(*files, measure="impression") == {"ACC2": 55}
    assert desk.scores(*files, measure="count") == {"ACC2": 1, "ACC3": 0}
    assert len(desk.run(*files, optional_marks=True)["ACC3"].marks) == 1
    assert "neither a probability" in desk.problem(of("ACC2", finding(1)))
    assert "never mixes two models" in desk.problem(of("ACC2"), of("ACC3", version="3"))
    assert "No file is a Mammography CAD SR" in desk.problem(b"exam,score\nACC2,1")
