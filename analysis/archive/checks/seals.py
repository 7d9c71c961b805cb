"""The hashes: of the files, of the trail's events and of the records."""

import hashlib
import json
from collections.abc import Iterator

from analysis.archive.checks import Check
from analysis.archive.contents import RECORDS, TRAIL
from analysis.archive.reading import Archive
from analysis.sealed import SealedStudy
from readerstudy import errors
from readerstudy.audit import chain
from readerstudy.audit.canonical import respelled

MALFORMED = (*errors.MALFORMED, errors.RefusedError)


def manifest(archive: Archive) -> Check:
    listed = archive.manifest["files"]
    for name in sorted({*listed, *archive.hashes}):
        if name not in archive.hashes:
            yield f"{name} was removed: the manifest lists it."
        elif name not in listed:
            yield f"{name} was added: the manifest does not list it."
        elif archive.hashes[name] != listed[name]:
            yield f"{name} was altered: its hash is not the one in the manifest."
    return f"the hashes of {len(listed)} files"


def load(archive: Archive, study: SealedStudy) -> Check:
    """Fills `study`, as far as the archive can be read."""
    # By key, the hash that the trail gives each record that was not yet found.
    awaited: dict[str, str] = {}
    for number, line in _lines(archive, TRAIL):
        try:
            event = json.loads(line.decode())
            if event.keys() != {"hash", *chain.FORMATS[event["format"]]}:
                raise ValueError
            awaited |= study.add_event(event)
            # Such as with a key given twice, which programs read differently.
            if respelled(event).encode() != line:
                yield f"{TRAIL}, line {number} was altered: it is not spelled as it was hashed."
        except MALFORMED:
            yield f"{TRAIL}, line {number} was altered or inserted: it is not an event."
    for problem in chain.check_chain(study.events):
        yield f"In {TRAIL}, {problem}."

    for number, line in _lines(archive, RECORDS):
        try:
            key = study.add_record(line)
        except MALFORMED:
            yield f"{RECORDS}, line {number} was altered or inserted: it is not a record."
            continue
        sealed = awaited.pop(key, None)
        if sealed == hashlib.sha256(line).hexdigest():
            continue
        if sealed:
            problem = f"{_named(study, key)} was altered"
        elif key in study.event_of:
            problem = f"the record {key} was inserted a second time"
        else:
            problem = f"the record {key} is in no event: it was inserted, or its event was removed"
        yield f"{RECORDS}, line {number}: {problem}."
    for key in awaited:
        yield f"In {RECORDS}, {_named(study, key)} was removed."
    return f"the chain of {len(study.events):,} events, which seals {len(study.event_of):,} records"


def _lines(archive: Archive, name: str) -> Iterator[tuple[int, bytes]]:
    if name in archive.hashes:
        with archive.open(name) as file:
            for number, line in enumerate(file, 1):
                yield number, line.removesuffix(b"\n")


def _named(study: SealedStudy, key: str) -> str:
    event = study.event_of[key]
    what = f"{event['action']} {event['subject']}".strip()
    return f"the record {key} of event {event['number']} ({what})"
