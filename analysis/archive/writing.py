"""Writes a study's archive."""

import hashlib
import textwrap
import zipfile
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import IO

from analysis import report
from analysis.archive import contents
from analysis.archive.casebook import CASEBOOK, casebook_file
from analysis.archive.odm import ODM
from analysis.archive.sheets import SHEETS, mrmc
from analysis.archive.workbook import WORKBOOK, write_workbook
from analysis.report.files import REPORT, drawn_files
from analysis.sealed import SealedStudy, Values
from readerstudy.audit.canonical import respelled
from readerstudy.scratch import scratch_folder
from readerstudy.version import VERSION
from studies.plan import ENDPOINTS

# The default level takes over twice as long for a file 7% smaller: most of the bytes are hashes.
COMPRESSION_LEVEL = 1

OTHER_FILES = {
    WORKBOOK: "All the tables above, and the dictionary, as one workbook",
    ODM: "Every revision, with its audit record and signature, as CDISC ODM 1.3.2",
    CASEBOOK: "The complete copy for people, with the signatures and the trail",
    "protocol.json": "Each version of the protocol and its form",
    "sample.json": "The draw: its seed, design, eligible pool and outcome",
    "results.json": "The analysis of reads.csv, at full precision",
    REPORT: "The results for people, with a methods paragraph, figures and tables",
    "roc.svg, roc.png": "The ROC figure; the report's other figures are in figures/",
    contents.TRAIL: "The audit trail, as it was hashed",
    contents.RECORDS: "The sealed records; each line's SHA-256 is in one event",
    contents.MANIFEST: "The SHA-256 of each file, and the head of the trail",
}

README = """\
{study}

{summary}

{files}

{notes}

Text is UTF-8 and times are UTC. In the CSV files, text that a spreadsheet would take
for a formula starts with an apostrophe; records.jsonl has it as it was typed.

To repeat the primary analysis:  readerstudy analyze reads.csv{options}
To check this archive:           readerstudy verify ARCHIVE.zip --head HASH

HASH is one that was kept elsewhere, such as on the receipt of the study's lock.
This archive's own trail has {events:,} events and ends at
{head}

Written by readerstudy {software}.
"""


def write_archive(study: SealedStudy, file: IO[bytes], scratch: Path) -> None:
    """The study must have a current analysis. Temporary files go into the folder `scratch`."""
    hashes = {}
    with zipfile.ZipFile(
        file, "w", zipfile.ZIP_DEFLATED, compresslevel=COMPRESSION_LEVEL
    ) as zipped:
        for name, data in _files(study, scratch):
            hashes[name] = _store(zipped, name, [data] if isinstance(data, bytes) else data)
        manifest = {"format": contents.FORMAT, "software": VERSION, **contents.description(study)}
        zipped.writestr(contents.MANIFEST, contents.as_json({**manifest, "files": hashes}))


def _store(zipped: zipfile.ZipFile, name: str, pieces: Iterable[bytes]) -> str:
    """Returns the file's SHA-256."""
    digest = hashlib.sha256()
    with zipped.open(name, "w", force_zip64=True) as file:
        for piece in pieces:
            file.write(piece)
            digest.update(piece)
    return digest.hexdigest()


def _lines(values: Iterable[Values]) -> Iterator[bytes]:
    lines = map(respelled, values)
    while batch := list(islice(lines, 500)):
        yield "\n".join([*batch, ""]).encode()


def _workbook(study: SealedStudy, scratch: Path) -> Iterator[bytes]:
    with scratch_folder("workbook", scratch) as folder, (folder / WORKBOOK).open("w+b") as file:
        write_workbook(study, file, folder)
        file.seek(0)
        yield from iter(partial(file.read, 2**20), b"")


def _files(study: SealedStudy, scratch: Path) -> Iterator[tuple[str, bytes | Iterable[bytes]]]:
    analysis = study.current_analysis()
    assert analysis is not None
    yield contents.README, readme(study, analysis["results"], VERSION)
    yield from contents.derived_files(study, analysis)
    yield WORKBOOK, _workbook(study, scratch)
    yield CASEBOOK, casebook_file(study)
    yield from drawn_files(analysis)
    yield contents.TRAIL, _lines(study.events)
    yield contents.RECORDS, _lines(study.records())


def listed_files(study: SealedStudy) -> dict[str, str]:
    """What each file of this study's archive holds."""
    exchange = {mrmc.IMRMC: "The planned comparison for iMRMC", mrmc.ORDBM: mrmc.ORDBM_SHEET.about}
    files = {name: sheet.about for name, sheet in SHEETS.items()} | OTHER_FILES
    files |= {name: about for name, about in exchange.items() if name not in mrmc.obstacles(study)}
    if study.protocol["training"]:
        files["training_set.json"] = "The draw of the training cases"
    return files


def readme(study: SealedStudy, results: Values, software: str) -> bytes:
    _, metric, scale = ENDPOINTS[results["primary"]]
    options = {
        f" --metric {metric}": metric != "auc",
        f" --scale {scale}": scale != "score",
        " --weighted": results["weighted"],
    }
    margin = results["plan"]["margin"]
    notes = [f"{name} is not written: {why}." for name, why in mrmc.obstacles(study).items()]
    if mrmc.IMRMC not in mrmc.obstacles(study):
        planned = ", which is not this study's primary result" if any(options.values()) else ""
        notes.append(
            f"Input for other programs holds scores and no weights, so it gives the unweighted AUC"
            f"{planned}. iMRMC's U-statistics give other intervals than our method."
        )
    return README.format(
        summary=_paragraphs([*report.caveats(results), results["sentence"]]),
        files="\n".join(f"{name:20}{about}" for name, about in listed_files(study).items()),
        notes=_paragraphs(notes),
        options="".join(option for option, needed in options.items() if needed)
        + (f" --margin {margin}" if margin else ""),
        software=software,
        **contents.description(study),
    ).encode()


def _paragraphs(texts: list[str]) -> str:
    return "\n\n".join(textwrap.fill(text, 88) for text in texts)
