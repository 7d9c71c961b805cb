"""What an archive holds. Export writes it, and `verify` derives it again to compare."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

from analysis.archive.odm import ODM, odm_file
from analysis.archive.sheets import SHEETS, mrmc
from analysis.sealed import SealedStudy, Values

# Raise it with any change to a derived file, and keep the old derivation for old archives.
FORMAT = 1

MANIFEST = "manifest.json"
TRAIL = "trail.jsonl"
RECORDS = "records.jsonl"
README = "README.txt"
READS = "reads.csv"


def derived_files(study: SealedStudy, analysis: Values) -> Iterator[tuple[str, Iterable[bytes]]]:
    """The files that follow, byte for byte, from the trail and the records, each in pieces."""
    for name, sheet in SHEETS.items():
        yield name, sheet.csv(study)
    yield from mrmc.files(study)
    yield ODM, odm_file(study)
    versions = study.all("studies.protocol").values()
    protocols = [{"version": v["version"], "reason": v["reason"], **v["content"]} for v in versions]
    yield "protocol.json", [as_json(protocols)]
    yield "sample.json", [as_json(study.all("studies.sample")[study.protocol["sample"]["id"]])]
    if training := study.protocol["training"]:
        yield "training_set.json", [as_json(study.all("studies.trainingset")[training["id"]])]
    origin = {name: analysis[name] for name in ("inputs", "software", "made_at", "record")}
    yield "results.json", [as_json({**origin, **analysis["results"], "curves": analysis["curves"]})]


def description(study: SealedStudy) -> dict[str, Any]:
    """What the manifest says of the study."""
    return {
        "study": study.protocol["title"],
        "synthetic": study.protocol["synthetic"],
        "interim": study.interim,
        "chain": study.events[0]["chain"],
        "events": len(study.events),
        "head": study.head,
    }


def as_json(value: object) -> bytes:
    return json.dumps(value, indent=1, ensure_ascii=False, allow_nan=False).encode() + b"\n"
