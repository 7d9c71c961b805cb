"""Files that carry their own hashes: a study's archive for `verify`, and a backup for `restore`."""

import gzip
import hashlib
import io
import json
import re
import tarfile
from importlib import import_module
from pathlib import Path
from random import Random
from typing import Any

from django.core.management import CommandError, call_command

from analysis.archive.casebook import CASEBOOK
from analysis.archive.contents import MANIFEST, RECORDS, TRAIL
from analysis.archive.workbook import WORKBOOK
from benchmarks.fuzz import mutations
from benchmarks.fuzz.harness import Mutant, RefusalError, Target, WrongError
from benchmarks.fuzz.site import site
from benchmarks.fuzz.tables import in_table
from readerstudy.backup import database
from readerstudy.backup.container import CONTENTS, LABEL, SUMS

faults: Any = import_module("tests.readerstudy.backup.test_faults")

# Their bytes depend on a library, so only what they show, or only their hash, is checked.
_BY_A_LIBRARY = (WORKBOOK, CASEBOOK, "report.pdf", "roc.svg", "roc.png")


def _command(*arguments: str | Path) -> str:
    out = io.StringIO()
    try:
        call_command(*map(str, arguments), stdout=out)
    except CommandError as error:
        # Each problem is a message of its own.
        raise RefusalError(max(out.getvalue().splitlines() or [str(error)], key=len)) from None
    return out.getvalue()


def _in_member(random: Random, name: str, data: bytes) -> bytes:
    if name.endswith(".xlsx"):
        return in_table(random, name, data).data
    if not data or random.random() < 0.15:
        return mutations.in_bytes(random, data)
    if name.endswith(".gz"):
        return gzip.compress(_in_member(random, name[:-3], gzip.decompress(data)), 1, mtime=0)
    if name.endswith(".jsonl"):
        return mutations.in_json_lines(random, data)
    return (mutations.in_json if name.endswith(".json") else mutations.in_text)(random, data)


def _in_archive(random: Random, name: str, data: bytes) -> Mutant:
    if (chance := random.random()) < 0.25:
        damage = random.choice((mutations.in_bytes, mutations.in_zip_headers))
        return Mutant(damage(random, data), is_evident=True)
    files = mutations.unzipped(data)
    telling = [RECORDS] * 4 + [TRAIL, TRAIL, MANIFEST, WORKBOOK, CASEBOOK]
    name = random.choice(telling if chance < 0.85 else list(files))
    files[name] = _in_member(random, name, files[name])
    if name == MANIFEST or random.random() < 0.1:
        return Mutant(mutations.zipped(files), is_evident=True)
    manifest = json.loads(files[MANIFEST])
    manifest["files"][name] = hashlib.sha256(files[name]).hexdigest()
    files[MANIFEST] = json.dumps(manifest).encode()
    return Mutant(mutations.zipped(files), is_evident=name not in _BY_A_LIBRARY)


def archive_target(folder: Path) -> Target:
    def feed(name: str, data: bytes) -> str:
        (path := folder / name).write_bytes(data)
        _command("verify", path)
        files = mutations.unzipped(data)
        # The manifest's layout means nothing.
        files[MANIFEST] = json.dumps(json.loads(files[MANIFEST]), sort_keys=True).encode()
        # Nor does the order of the records, each of which is sealed by itself.
        for lines in (TRAIL, RECORDS):
            files[lines] = b"\n".join(sorted(files[lines].splitlines()))
        return hashlib.sha256(repr(sorted(files.items())).encode()).hexdigest()

    return Target({"study.zip": mutations.zipped(site(folder).archive)}, _in_archive, feed)


def _in_backup(random: Random, name: str, data: bytes) -> Mutant:
    with tarfile.open(fileobj=io.BytesIO(data)) as tar:
        members = {m.name: data[m.offset_data : m.offset_data + m.size] for m in tar}
        header = random.choice(tar.getmembers()).offset
    if (chance := random.random()) < 0.3:
        return Mutant(mutations.in_bytes(random, data), is_evident=True)
    if chance < 0.6:
        # The name, size or type, under a checksum that fits.
        block = bytearray(data[header : header + 512])
        at = random.choice((0, 3, 124, 125, 130, 134, 156))
        block[at] = random.choice(b"\0\x80\xff/.0127LKSgx")
        block[148:156] = b" " * 8
        block[148:155] = b"%06o\0" % sum(block)
        return Mutant(data[:header] + block + data[header + 512 :], is_evident=True)
    name = random.choice(
        [CONTENTS, CONTENTS, LABEL] if chance < 0.75 else sorted(members.keys() - {SUMS})
    )
    if random.random() < 0.1:
        del members[name]
    else:
        members[name] = _in_member(random, name, members[name])
    return Mutant(faults.repacked(members))


def backup_target(folder: Path) -> Target:
    made = site(folder)

    def feed(name: str, data: bytes) -> str:
        made.reset("empty")
        (path := folder / name).write_bytes(data)
        try:
            return str(re.findall(r"Fingerprint \w+", _command("restore", path)))
        except RefusalError as refusal:
            if "Nothing was restored" in str(refusal) and database.has_data():
                raise WrongError("It was refused, but left rows behind.") from None
            raise

    return Target({"site.backup": made.backup}, _in_backup, feed)
