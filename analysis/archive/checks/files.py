"""Derives the results and the files again from the records, and compares."""

import hashlib
import json
from collections.abc import Iterable, Iterator
from itertools import chain

from analysis.archive import contents, writing
from analysis.archive.casebook import CASEBOOK, check_casebook
from analysis.archive.checks import Check
from analysis.archive.checks.comparing import RELATIVE_TOLERANCE, differences, first_difference
from analysis.archive.contents import MANIFEST, README, RECORDS, TRAIL
from analysis.archive.reading import Archive
from analysis.archive.workbook import WORKBOOK
from analysis.report.files import FURTHER_FIGURE
from analysis.results import analyse
from analysis.sealed import SealedStudy, Values
from readerstudy.audit.canonical import canonical


def _analysis(study: SealedStudy) -> Values:
    if (analysis := study.latest("analysis.analysis")) is None:
        raise LookupError
    return analysis


def results(study: SealedStudy) -> Check:
    analysis, again = _analysis(study), analyse(study)
    if study.current_analysis() is None:
        yield "The results are older than the study's last change."
    if again.inputs != analysis["inputs"]:
        yield f"The results of {analysis['record']} come from other reads than these."
    stored = {**analysis["results"], "curves": analysis["curves"]}
    for name, value in json.loads(canonical({**again.results, "curves": again.curves})).items():
        yield from differences(f"results.json, {name}", stored[name], value, "recomputing gives")
    return (
        f"by recomputing, to a relative {RELATIVE_TOLERANCE:g}, the primary result and all "
        f"others: {again.results['sentence'].removesuffix('.')}"
    )


def files(archive: Archive, study: SealedStudy) -> Check:
    described = contents.description(study)
    for name, value in described.items():
        if (stated := archive.manifest.get(name)) != value or type(stated) is not type(value):
            yield f"{MANIFEST} gives {name} as {stated!s:.200}, but the trail gives {value}."
    for name in sorted(archive.manifest.keys() - {"format", "software", "files", *described}):
        yield f"{MANIFEST} was altered: {name!r:.200} is no part of it."
    analysis = _analysis(study)
    readme = writing.readme(study, analysis["results"], archive.manifest["software"])

    def derive() -> Iterator[tuple[str, Iterable[bytes]]]:
        return chain([(README, [readme])], contents.derived_files(study, analysis))

    derived = set()
    for name, pieces in derive():
        derived.add(name)
        digest = hashlib.sha256()
        for piece in pieces:
            digest.update(piece)
        if archive.hashes.get(name) not in (None, digest.hexdigest()):
            # Only a file that differs is held whole.
            again = next(pieces for other, pieces in derive() if other == name)
            yield first_difference(name, archive.read(name), b"".join(again))
    listed = {name for names in writing.listed_files(study) for name in names.split(", ")}
    due = (listed | derived) - {MANIFEST}
    yield from (f"{name} is missing." for name in sorted(due - archive.hashes.keys()))
    others = (name for name in archive.hashes.keys() - due if not FURTHER_FIGURE.fullmatch(name))
    yield from (f"{name} is no part of an archive." for name in sorted(others))
    drawn = ", ".join(sorted(due - derived - {TRAIL, RECORDS, WORKBOOK, CASEBOOK}))
    return (
        f"{len(derived)} files against the records; against the manifest alone: {drawn}, figures/"
    )


def casebook(archive: Archive, study: SealedStudy) -> Check:
    if CASEBOOK in archive.hashes:
        yield from check_casebook(study, CASEBOOK, archive.read(CASEBOOK))
    return f"every page of {CASEBOOK} against the records"
