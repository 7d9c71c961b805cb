"""Whole jobs: imports of images and case tables, and of a vendor's tables and CAD reports."""

import json
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from importlib import import_module
from pathlib import Path
from random import Random
from typing import Any

from benchmarks.fuzz import mutations
from benchmarks.fuzz.dicom import in_dicom
from benchmarks.fuzz.harness import Mutant, RefusalError, Target, WrongError
from benchmarks.fuzz.images import dicoms, in_image, picture_seeds
from benchmarks.fuzz.site import cast, library, site, undone, work
from benchmarks.fuzz.tables import in_table
from cases.importing.actions import start_import, table_link
from cases.importing.report import report_of
from cases.mapping import editing
from cases.mapping.choosing import choose
from cases.models import Collection, Import, Link
from readerstudy.errors import RefusedError
from readerstudy.tables import TableError
from scoring.imported import actions
from scoring.imported.lists import Kind, Lines
from scoring.imported.options import Label, Reading

reports: Any = import_module("tests.scoring.imported.reports")

CASE_TABLES = {
    "plain.csv": (
        "patient,date,age,outcome,split,context,density,first_read,first_reader,us_birads\n"
        "ANNA,2020-04-02,57,cancer,test,Routine screening,B,abnormal,Dr A,0\n"
        "BETH,2020-05-13,57,normal,train,,C,normal,Dr B,1\n"
    ),
    "history.csv": (
        "patient,pathology,biopsy_date,biopsy_side,followed_until\n"
        "ANNA,invasive ductal carcinoma,2020-05-01,L,\n"
        "BETH,fibroadenoma,2020-06-01,R,2023-06-01\n"
        "0017,,,,2024-01-01\n"
    ),
    "lesions.csv": (
        "file,side,view,breast_outcome,lesion,xmin,ymin,box_width,box_height,size\n"
        "ACC2/L_CC.dcm,L,CC,cancer,mass,10,20,15,12,14\n"
        "ACC2/R_CC.dcm,R,CC,normal,,,,,,\n"
        "ACC3/L_MLO.dcm,L,MLO,benign,calcification,5,6,7,8,3\n"
    ),
    "rsna.csv": (
        "patient_id,image_id,laterality,view,age,cancer,biopsy,density\n"
        "ACC2,L_CC,L,CC,57,1,1,B\nACC2,R_CC,R,CC,57,0,0,B\nACC3,L_CC,L,CC,57,0,0,C\n"
    ),
}
RESULT_TABLES = {
    "cases.csv": "patient,date,score\nANNA,2020-04-02,0.9\nBETH,2020-05-13,0.2\n",
    "breasts.csv": "accession,left_score,right_score\nACC2,80,10\nACC3,5,7\nACC4,1,2\n",
    "marks.csv": (
        "accession,side,view,case_score,mark_score,x,y,width,height,image_width,image_height\n"
        "ACC2,L,CC,0.9,0.8,10,20,15,12,72,96\nACC2,L,MLO,0.9,0.4,11,22,5,6,72,96\n"
        "ACC3,R,CC,0.2,0.1,30,40,8,8,72,96\n"
    ),
    "images.csv": "sop_uid,score,cx,cy\n1.2.2.1,0.5,10,20\n1.2.2.2,0.7,30,40\n1.2.3.1,0.1,5,5\n",
}


@contextmanager
def _saved(folder: Path, name: str, data: bytes) -> Iterator[Path]:
    """The file, for changes to the site that are all undone."""
    with tempfile.TemporaryDirectory(dir=folder) as scratch, undone():
        (path := Path(scratch, name)).write_bytes(data)
        try:
            yield path
        except (RefusedError, TableError) as error:
            raise RefusalError(error) from None


def _encoded(texts: dict[str, str]) -> dict[str, bytes]:
    return {name: text.encode() for name, text in texts.items()}


def _finish(run: Import) -> Any:
    assert run.job
    try:
        work(run.job)
    except RefusalError as refusal:
        table = run.links.filter(kind=Link.Kind.TABLE, fate=Link.Fate.REFUSED).first()
        raise RefusalError(table.reason if table else refusal) from None
    run.refresh_from_db()
    return report_of(run)


def import_target(folder: Path) -> Target:
    made = site(folder)
    (sound := folder / "sound.dcm").write_bytes(dicoms.dicom_bytes(PatientID="SOUND", side="R"))
    files = {f"{grey}.dcm": dicoms.dicom_bytes(grey=grey) for grey in ("window", "rescaled")}
    files["1_L_CC.png"] = picture_seeds()["16.png"]
    members = {"a/1.dcm": files["window.dcm"], "a/é_1_L_CC.png": files["1_L_CC.png"]}
    files["deflated.zip"] = mutations.zipped(members)
    files["stored.zip"] = mutations.zipped(members, zipfile.ZIP_STORED)

    def mutate(random: Random, name: str, data: bytes) -> Mutant:
        if not name.endswith(".zip"):
            return Mutant(in_image(random, name, data).data)
        if random.random() < 0.2:
            return Mutant(
                mutations.zipped(members | {mutations.odd_text(random): files["window.dcm"]})
            )
        return Mutant(random.choice((mutations.in_bytes, mutations.in_zip_headers))(random, data))

    def feed(name: str, data: bytes) -> str:
        with _saved(folder, name, data) as path:
            run = start_import(collection=made.collection, sources=[path, sound], by=cast.CONSOLE)
            try:
                report = _finish(run)
            except RefusalError as refusal:
                raise WrongError(f"One file stopped the job: {refusal}") from None
            links = run.links.filter(kind=Link.Kind.FILE)
            if not links.filter(name=sound.name, image__isnull=False).exists():
                raise WrongError("The sound file beside it was not imported.")
            if links.count() < 2:
                raise WrongError("The report does not mention it.")
            for refused in report["refused"]:
                raise RefusalError(refused["reason"])
            return ""

    return Target(files, mutate, feed, made.reset)


def case_table_target(folder: Path) -> Target:
    made = site(folder)
    images = [folder / "archive" / accession for accession in ("ACC2", "ACC3")]

    def feed(name: str, data: bytes) -> str:
        with _saved(folder, name, data) as path:
            collection: Collection = made.collection
            cells, mapping = choose(collection, table_link(path))
            # What the mapping page shows of it.
            list(editing.columns_of(editing.edited(mapping, cells, {}), cells))
            sources = images if name == "rsna.csv" else []
            if sources:
                collection = cast.create_collection(name="Another", by=cast.CONSOLE)
            run = start_import(
                collection=collection, sources=sources, tables=[path], by=cast.CONSOLE
            )
            report = _finish(run)
            if not report["exams"] and not run.changes:
                raise RefusalError(run.links.get(kind=Link.Kind.TABLE).reason)
            return json.dumps(report, allow_nan=False)

    return Target(_encoded(CASE_TABLES), in_table, feed, made.reset)


def _results_feed(folder: Path, name: str, data: bytes) -> str:
    with _saved(folder, name, data) as path:
        by = cast.CONSOLE
        batch = actions.open_results(collection=site(folder).collection, by=by)
        actions.add_path(batch=batch, path=path, by=by)
        actions.preview_results(batch=batch, reading=Reading(), by=by)
        assert batch.job
        work(batch.job)
        batch.refresh_from_db()
        if batch.problem or not batch.summary:
            causes = (line.cause for line in Lines(batch, Kind.UNMATCHED))
            raise RefusalError(next(causes, batch.problem))
        label = Label("Acme 2", "Acme", "2")
        actions.confirm_results(batch=batch, seen=batch.summary["sha256"], label=label, by=by)
        work(batch.job)
        batch.refresh_from_db()
        assert batch.run
        work(batch.run.job)
        scores = batch.run.scores.order_by("case").values_list("score", "marks")
        return json.dumps(list(scores), allow_nan=False)


def result_table_target(folder: Path) -> Target:
    feed = partial(_results_feed, folder)
    return Target(_encoded(RESULT_TABLES), in_table, feed, site(folder).reset)


def report_target(folder: Path) -> Target:
    images = [(library.sop("ACC2", slot), slot[0]) for slot in library.SLOTS[::2]]
    findings = (
        reports.finding(1, probability=40, outline=("ELLIPSE", (10, 20, 30, 20, 20, 15, 20, 25))),
        reports.finding(images[1][0], probability=70, outline=("CIRCLE", (20, 30, 25, 30))),
    )
    uid = dicoms.uid
    seeds = {
        f"{name}.dcm": reports.report("1.2.2", images, *findings, **options)
        for name, options in {
            "explicit": {},
            "implicit": {"syntax": uid.ImplicitVRLittleEndian},
            "deflated": {"syntax": uid.DeflatedExplicitVRLittleEndian},
            "open-ended": {"open_ended": True},
        }.items()
    }

    feed = partial(_results_feed, folder)
    return Target(seeds, lambda random, _, data: in_dicom(random, data), feed, site(folder).reset)
