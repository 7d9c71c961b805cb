import errno
import json
import os
import select
import subprocess
import sys
import tempfile
import time
from dataclasses import replace

import numpy as np
import pydicom
import pytest

from cases.imaging.errors import ImageError
from cases.imaging.facts import Box, Spacing
from cases.imaging.stored import load_stored
from scoring.contract import (
    CaseFailure,
    CaseInput,
    CaseScore,
    Mark,
    ScorerError,
    ScoringCancelledError,
)
from scoring.external import ExternalScorer
from scoring.external.process import MAX_LOG_BYTES
from tests import dicoms
from tests.scoring.inputs import image_input
from tests.sites import wait_for

PRELUDE = """
import json, os, shutil, subprocess, sys, time
from pathlib import Path
source, output = map(Path, sys.argv[1:3])
cases = json.loads((source / "manifest.json").read_text())["cases"]
def write(name, *lines):
    (output / f"{name}.csv").write_text("\\n".join(lines), encoding="utf-8")
def score_by_age():
    write("cases", "case,score", *(f"{case['case']},{case['age']}" for case in cases))
a, b = ([case["case"] for case in sorted(cases, key=lambda case: case["age"])] * 2)[:2]
"""
MARKS = "score_by_age(); write('marks', 'image,x,y,width,height,score', "
BREASTS = "score_by_age(); write('breasts', 'case,side,score', "


def scorer(body, *arguments, **declared):
    command = [sys.executable, "-c", PRELUDE + body, "{input}", "{output}", *arguments]
    return ExternalScorer("Test", "1", command, **declared)


@pytest.fixture
def image(tmp_path):
    return image_input(dicoms.write_dicom(tmp_path / "source.dcm"), "L", "CC", "secret-image")


@pytest.fixture
def cases(image):
    return [CaseInput("secret-a", 41, (image,)), CaseInput("secret-b", 62, (image,))]


def failing(image, error):
    def load():
        raise error

    return replace(image, load=load)


def test_scores_breasts_and_marks_return_to_their_own_cases(cases):
    body = MARKS + "f'{b}_1,1.5,2,10,20,0.25')\n" + BREASTS + "f'{a},left,-3e-2')"
    assert scorer(body).score(cases) == [
        CaseScore("secret-a", 41, breasts={"L": -0.03}),
        CaseScore("secret-b", 62, marks=(Mark("secret-image", Box(1, 2, 11, 20), 0.25),)),
    ]


def test_a_link_in_place_of_a_table_is_not_followed(cases):
    body = (
        "import os; score_by_age(); table = os.path.join(sys.argv[2], 'cases.csv')\n"
        "os.rename(table, table + '2'); os.symlink(table + '2', table)"
    )
    with pytest.raises(ScorerError, match="not a plain file"):
        scorer(body).score(cases)


def test_a_killed_workers_command_is_ended_and_its_images_are_deleted(tmp_path):
    scratch, fifo = tmp_path / "scratch", tmp_path / "fifo"
    scratch.mkdir()
    os.mkfifo(fifo)
    # The command holds the pipe open for as long as it lives.
    command = [sys.executable, "-c", f"import time; f = open({str(fifo)!r}, 'w'); time.sleep(300)"]
    worker = subprocess.Popen(
        [
            *(sys.executable, "-c"),
            "import os, sys; from scoring.external.process import run_command\n"
            f"run_command({command!r}, os.environ, '.', {str(scratch)!r}, 300,"
            " lambda: print(flush=True), print)",
        ],
        stdout=subprocess.PIPE,
    )
    with worker, fifo.open() as pipe:
        worker.stdout.readline()
        worker.kill()
        assert select.select([pipe], [], [], 60)[0]
    wait_for(lambda: not scratch.exists())


def test_large_weights_are_hashed_again_when_they_change(tmp_path, monkeypatch):
    monkeypatch.setattr("scoring.external.scorer._LARGE_BYTES", 0)
    weights = tmp_path / "weights"
    weights.write_bytes(b"one")
    model = scorer("", str(weights))
    before = model.identity
    weights.write_bytes(b"other")
    assert model.identity != before


def test_the_command_learns_neither_the_ids_nor_the_order_of_the_cases(image, tmp_path):
    cases = [CaseInput(f"secret-{age}", age, (image,)) for age in range(40, 70)]
    copy = tmp_path / "copy"
    results = scorer("shutil.copytree(source, sys.argv[3]); score_by_age()", str(copy)).score(cases)
    assert [result.score for result in results] == list(range(40, 70))
    assert not any(b"secret" in path.name.encode() + path.read_bytes() for path in copy.iterdir())
    listed = json.loads((copy / "manifest.json").read_text())["cases"]
    assert {key for case in listed for key in case} == {"case", "age", "images"}
    assert [case["age"] for case in listed] != list(range(40, 70))
    times = [(copy / case["images"][0]["file"]).stat().st_mtime_ns for case in listed]
    assert times == sorted(times)


@pytest.mark.parametrize("options", [{}, {"bits": 8}, {"signed": True}])
def test_dicom_arrives_uncompressed_with_its_pixels_and_how_to_hang_them(tmp_path, options):
    path = dicoms.write_dicom(tmp_path / "source.dcm", orientation=("P", "R"), **options)
    copy = tmp_path / "copy"
    case = CaseInput("a", 50, (image_input(path, "L", "CC"),))
    scorer("shutil.copytree(source, sys.argv[3]); score_by_age()", str(copy)).score([case])
    [entry] = json.loads((copy / "manifest.json").read_text())["cases"][0]["images"]
    sent = pydicom.dcmread(copy / entry["file"])
    assert not sent.file_meta.TransferSyntaxUID.is_compressed
    assert np.array_equal(sent.pixel_array, pydicom.dcmread(path).pixel_array)
    assert entry["to_hang"] == {"transpose": False, "flip_x": True, "flip_y": False}


@pytest.mark.parametrize("orientation", dicoms.orientations("R", "CC"))
def test_a_png_is_hung_and_its_marks_land_on_the_stored_pixels(tmp_path, orientation):
    hung = np.full((96, 72), 1000, np.uint16)
    hung[80:90, 5:9] = 4095
    pixels = dicoms.as_stored(hung, "R", "CC", orientation)
    path = dicoms.write_dicom(tmp_path / "a.dcm", side="R", orientation=orientation, pixels=pixels)
    spacing = (0.1, 0.2) if pixels.shape == hung.shape else (0.2, 0.1)
    image = replace(image_input(path, "R", "CC"), spacing=Spacing(*spacing, "detector"))
    body = """
from PIL import Image
[image] = cases[0]["images"]
png = Image.open(source / image["file"])
assert png.size == (72, 96) == (image["columns"], image["rows"])
assert image["spacing_mm"] == [0.1, 0.2] and not any(image["to_hang"].values())
assert png.getpixel((5, 80)) == png.getpixel((8, 89)) == 65535 > png.getpixel((4, 79))
"""
    marker = scorer(body + MARKS + "f'{a}_1,5,80,4,10,1')", image_format="png")
    [result] = marker.score([CaseInput("a", 50, (image,))], log=print)
    box = result.marks[0].box
    inside = load_stored(image.load()).pixels[box.y : box.y + box.height, box.x : box.x + box.width]
    assert inside.ravel().tolist() == [4095] * 40


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("write('cases', 'case,score', f'{b},62')", "no row"),
        ("write('cases', 'case,score', f'{a},nan', f'{b},62')", "not a number"),
        ("write('cases', 'case,score,error', f'{a},0,too dark', f'{b},62,')", "too dark"),
        (BREASTS + "f'{a},R,1')", "side R, which has no image"),
        (BREASTS + "f'{a},L,')", "breasts.csv is empty or not a number"),
        (MARKS + "f'{a}_1,70,0,3,3,1')", "72 columns and 96 rows"),
        (MARKS + "f'{a}_1,0,-1,3,3,1')", "leaves its image"),
        (MARKS + "f'{a}_1,0,0,0,3,1')", "is empty"),
        (MARKS + "f'{a}_1,0,0,3,3,NaN')", "not a number"),
        (MARKS + "*[f'{a}_1,0,0,3,3,1'] * 1001)", "more than 1000 marks"),
    ],
)
def test_a_faulty_answer_fails_its_case_alone(cases, body, cause):
    failed, scored = scorer(body).score(cases)
    assert isinstance(failed, CaseFailure)
    assert cause in failed.cause
    assert scored == CaseScore("secret-b", 62)


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("", "cases.csv cannot be opened"),
        ("write('cases', 'case,probability', f'{a},1')", "no column score"),
        ("write('cases', 'case,score', 'other,1')", "row 2, column case: 'other' is not in"),
        (
            "write('cases', 'case,score', f'{a},1', f'{a},2')",
            "row 3, column case: it repeats row 2",
        ),
        ("write('cases', 'case,score', f'{a},inf')", "not a number"),
        (BREASTS + "f'{a},L,1', f'{a},left,2')", "repeats"),
        (MARKS + "'other,0,0,1,1,1')", "not in the manifest"),
        ("score_by_age(); sys.exit(3)", "exit code 3"),
    ],
)
def test_output_that_cannot_be_trusted_fails_the_batch(cases, body, cause):
    with pytest.raises(ScorerError, match=cause):
        scorer(body).score(cases)


def test_tables_may_be_saved_in_other_ways_and_may_hold_only_a_header(cases):
    table = "write('cases', '\\ufeffResults', '', 'Score;Case', f'0,5;{a}', f'0,25;{b.upper()}')"
    results = scorer(f"{MARKS}); {BREASTS}); {table}").score(cases)
    assert results == [CaseScore("secret-a", 0.5), CaseScore("secret-b", 0.25)]


def test_a_damaged_or_absent_image_fails_its_case_and_a_full_disk_the_batch(cases, image):
    damaged = CaseInput("c", 50, (image, failing(image, ImageError("Damaged."))))
    results = scorer("score_by_age()").score([damaged, CaseInput("d", 50, ()), cases[0]])
    assert [type(result) for result in results] == [CaseFailure, CaseFailure, CaseScore]
    assert results[0].cause == "Damaged."
    full = failing(image, OSError(errno.ENOSPC, "No space left"))
    with pytest.raises(ScorerError, match="No space left"):
        scorer("").score([CaseInput("e", 50, (full,))])


def test_the_command_gets_no_shell_no_secrets_and_leaves_no_files(cases, monkeypatch, tmp_path):
    monkeypatch.setenv("DATABASE_URL", "hunter2")
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    log = []
    body = "print(json.dumps([sys.argv[3], dict(os.environ)])); score_by_age()"
    scorer(body, "$HOME; {x} *", environment={"MODE": "fast"}).score(cases, log=log.append)
    argument, environment = json.loads(log[0])
    assert (argument, environment["MODE"]) == ("$HOME; {x} *", "fast")
    assert "hunter2" not in log[0]
    assert environment["HOME"].startswith(str(scratch))
    assert list(scratch.iterdir()) == []


def test_a_long_log_keeps_its_two_ends_even_when_the_command_fails(cases):
    log = []
    body = "os.write(1, b'first\\0\\xff'); print('x' * 5_000_000, flush=True); sys.exit('last')"
    with pytest.raises(ScorerError):
        scorer(body).score(cases, log=log.append)
    assert log[0].startswith("first\ufffdx")
    assert log[0].rstrip().endswith("last")
    assert len(log[0]) < MAX_LOG_BYTES + 100


@pytest.mark.skipif(os.name != "posix", reason="it needs a named pipe")
@pytest.mark.parametrize("ending", [ScorerError, ScoringCancelledError])
def test_the_time_limit_and_cancelling_end_the_command_and_its_children(cases, tmp_path, ending):
    # The child holds the pipe open for as long as it lives.
    os.mkfifo(pipe := tmp_path / "pipe")
    watch = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
    started = tmp_path / "started"
    body = """
import signal
signal.signal(signal.SIGTERM, signal.SIG_IGN)
subprocess.Popen(["sleep", "60"], stdout=open(sys.argv[3], "w"))
signal.signal(signal.SIGTERM, signal.SIG_DFL)
Path(sys.argv[4]).touch()
time.sleep(60)
"""
    cancelling = ending is ScoringCancelledError
    slow = scorer(body, str(pipe), str(started), time_limit_seconds=60 if cancelling else 2)
    with pytest.raises(ending, match=None if cancelling else "time limit of 2 seconds"):
        slow.score(cases, cancelled=lambda: cancelling and started.exists())
    assert started.exists()
    time.sleep(0.2)
    assert os.read(watch, 1) == b""
    os.close(watch)


def test_a_program_that_is_not_there_is_named(cases, tmp_path):
    absent = ExternalScorer("Test", "1", [str(tmp_path / "model"), "{input}", "{output}"])
    with pytest.raises(ScorerError, match="model could not be started"):
        absent.score(cases)


@pytest.mark.parametrize(
    ("declared", "cause"),
    [
        ({"command": "model {input} {output}"}, "list of strings"),
        ({"command": ["model", "{input}"]}, "must contain {output}"),
        ({"image_format": "jpeg"}, "image format"),
        ({"time_limit_seconds": 0}, "time limit"),
        ({"version": 1.10}, "quotation marks"),
        ({"environment": {"THREADS": 4}}, "quotation marks"),
        ({"files": "weights"}, "list of paths"),
    ],
)
def test_a_wrong_declaration_is_refused(declared, cause):
    with pytest.raises(ValueError, match=cause):
        replace(scorer(""), **declared)


def test_identity_follows_the_content_of_scripts_and_weights_and_not_their_place(tmp_path):
    def identity(folder, script="a", weights="b"):
        (folder := tmp_path / folder).mkdir()
        (folder / "run").write_text(script)
        (folder / "weights").write_text(weights)
        command = [str(folder / "run"), "{input}", "{output}"]
        return ExternalScorer("Test", "1", command, files=[folder / "weights"]).identity

    first = identity("first")
    assert first == identity("moved")
    assert identity("edited", script="c") != first != identity("retrained", weights="c")


def test_scorers_and_phantoms_import_with_django_blocked():
    script = (
        "import sys; sys.modules['django'] = None\n"
        "import scoring.external, demo.phantoms.files, demo.readers"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
