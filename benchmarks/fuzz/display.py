"""Display files, through the browser's own decoder under Node."""

import base64
import gzip
import json
import struct
import subprocess
from functools import cache
from importlib import import_module
from pathlib import Path
from random import Random
from typing import Any

from benchmarks.fuzz import mutations
from benchmarks.fuzz.harness import Mutant, RefusalError, Target, WrongError
from benchmarks.processes import program
from cases.imaging.display import make_display_files

dicoms: Any = import_module("tests.dicoms")


@cache
def _node() -> "subprocess.Popen[bytes]":
    """It ends with the child that started it."""
    command = [program("node", "nodejs"), str(Path(__file__).with_suffix(".js"))]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)


def draw(data: bytes) -> str:
    node = _node()
    assert node.stdin
    assert node.stdout
    node.stdin.write(base64.b64encode(data) + b"\n")
    node.stdin.flush()
    kind, detail = json.loads(node.stdout.readline())
    if kind != "accepted":
        raise (RefusalError if kind == "refused" else WrongError)(detail)
    return str(detail)


def _in_display_file(random: Random, name: str, data: bytes) -> Mutant:
    if (chance := random.random()) < 0.3:
        return Mutant(mutations.in_bytes(random, data), is_evident=True)
    content = gzip.decompress(data[8:])
    end = 4 + int.from_bytes(content[:4], "little")
    header, rest = content[4:end], content[end:]
    if chance < 0.7:
        header = mutations.in_json(random, header)
    else:
        rest = mutations.in_bytes(random, rest)
    content = struct.pack("<I", len(header)) + header + rest
    return Mutant(data[:8] + gzip.compress(content, 1, mtime=0))


def display_target(folder: Path) -> Target:
    seeds: dict[str, bytes] = {}
    for number, grey in enumerate(dicoms.GREYS):
        options = {"grey": grey, "signed": number % 2, "bits": 9, "shape": (70, 24)}
        files = make_display_files(dicoms.dicom_bytes(syntax=dicoms.uid.HTJ2KLossless, **options))
        seeds |= {f"{grey}.full": files.full, f"{grey}.preview": files.preview}
    return Target(seeds, _in_display_file, lambda _, data: draw(data))
