"""Ways to damage bytes, text, JSON and zips. Each depends on its generator alone."""

import io
import json
import re
import zipfile
from collections.abc import Iterator, Mapping
from random import Random
from typing import Any

EDGES = (0, 1, 2, 7, 8, 15, 16, 17, 127, 128, 255, 256, 4095, 32767, 32768, 65535)
EDGES_32 = (*EDGES, 65536, 10**6, 2**24, 2**31 - 1, 2**31, 2**32 - 2, 2**32 - 1)
NUMBERS = (
    *("0", "-0", "1", "-1", "2", "0.5", "1e-320", "1e-160", "1e160", "1e308", "-1e308", "1e999"),
    *("65536", "1048577", "2147483648", "4294967295", "9" * 20, "9" * 400, "9" * 5000),
)
WORDS = (
    *("", " ", "NaN", "inf", "NA", "true", "-", "*", ".", "..", "/", "\\", "%s", "{}", "=1+1"),
    *('"', "'", ",", ";", "\t", "\n", "\r", "\0", "\x1b[2J", "\u202e", "\ufeff", "<a>&", "ß İ"),
    *("²", "٣", "１", "😀", "1,5", "1.2.3", "0001-01-01", "9999-12-31", "31/02/2020", "00/00/0000"),
    *("x" * 300, "x " * 20_000),
)
_DEEP = "the place of a deep list"
_VALUES: tuple[object, ...] = (
    None,
    True,
    0,
    -1,
    1,
    0.5,
    2**31,
    10**30,
    1e308,
    [],
    {},
    [[]],
    [None],
    {"": 0},
    _DEEP,
)
_TOKEN = re.compile(rb'\d+|"[^"\n]{0,60}"|<[^<>]{1,200}>|[A-Za-z_]+')
_ZIP_HEADER = re.compile(rb"PK(\x01\x02|\x03\x04|\x05\x06)")


def odd_text(random: Random) -> str:
    return random.choice(random.choice((NUMBERS, WORDS)))


def overwrite(random: Random, data: bytes, at: int) -> bytes:
    """One bit, byte or whole number at that place."""
    size = random.choice((0, 1, 2, 4))
    if size:
        value = random.choice(EDGES_32) % 256**size
        new: bytes = value.to_bytes(size, random.choice(("little", "big")))
    else:
        new = bytes(byte ^ 1 << random.randrange(8) for byte in data[at : at + 1])
    return (data[:at] + new + data[at + len(new) :])[: len(data)]


def cut(random: Random, data: bytes) -> bytes:
    return data[: _place(random, data)]


def in_bytes(random: Random, data: bytes) -> bytes:
    for _ in range(random.choice((1, 1, 1, 2, 4))):
        at, length = _place(random, data), random.choice((1, 2, 4, 16, 512))
        piece, after = data[at : at + length], data[at + length :]
        if random.random() < 0.6:
            data = overwrite(random, data, at)
        else:
            others = (b"", piece * 2, bytes(len(piece)), random.randbytes(len(piece)))
            data = data[:at] + random.choice((b"", *(other + after for other in others)))
    return data


def _place(random: Random, data: bytes) -> int:
    """Often near either end, where formats keep their headers."""
    reach = min(len(data), random.choice((64, 256, 1500, len(data), len(data))))
    at = random.randrange(reach or 1)
    return at if random.random() < 0.75 else max(len(data) - 1 - at, 0)


def in_text(random: Random, data: bytes) -> bytes:
    """Change, drop or repeat a number, a word, a quoted value or a tag."""
    start = random.randrange(len(data) or 1)
    if not (token := _TOKEN.search(data, start) or _TOKEN.search(data)):
        return in_bytes(random, data)
    old = token[0]
    if old.startswith(b"<") and random.random() < 0.8:
        new = b"<" + in_text(random, old[1:-1]) + b">"
    elif old.startswith(b'"') and random.random() < 0.8:
        new = b'"' + in_text(random, old[1:-1]) + b'"'
    elif old.isdigit():
        new = random.choice(NUMBERS).encode()
    else:
        new = random.choice((b"", old * 2, old * 5, old.swapcase(), odd_text(random).encode()))
    return data[: token.start()] + new + data[token.end() :]


def in_json(random: Random, data: bytes) -> bytes:
    """Change one value or its type, or drop or repeat it."""
    root = [json.loads(data)]
    places = list(_places(root))
    # By depth first, or long lists would get all the attention.
    depth = random.choice([*{depth for depth, _, _ in places}, *range(1, 3)])
    _, parent, key = random.choice([place for place in places if place[0] == depth] or places)
    old, chance = parent[key], random.random()
    if chance < 0.15 and parent is not root:
        del parent[key]
    elif chance < 0.2 and isinstance(parent, list):
        parent.insert(key, old)
    elif chance < 0.25 and isinstance(old, dict):
        old[odd_text(random)] = 1
    elif chance < 0.55 and isinstance(old, int | float):
        parent[key] = random.choice((old + 1, old - 1, -old, old * 1000, *EDGES_32[-7:]))
    elif chance < 0.55 and isinstance(old, str):
        parent[key] = in_text(random, old.encode()).decode(errors="replace")
    else:
        parent[key] = random.choice((*_VALUES, float("nan"), "\ud800", odd_text(random)))
    text = json.dumps(root[0], separators=(",", ":"))
    return text.replace(f'"{_DEEP}"', "[" * 5000 + "]" * 5000).encode()


def _places(parent: Any, depth: int = 0) -> Iterator[tuple[int, Any, Any]]:
    if isinstance(parent, dict | list):
        for key in parent if isinstance(parent, dict) else range(len(parent)):
            yield depth, parent, key
            yield from _places(parent[key], depth + 1)


def in_json_lines(random: Random, data: bytes) -> bytes:
    lines = data.splitlines()
    at = random.randrange(len(lines))
    changed = [in_json(random, lines[at])]
    lines[at : at + 1] = random.choice(([], [lines[at]] * 2, *[changed] * 8))
    return b"\n".join([*lines, b""])


def in_zip_headers(random: Random, data: bytes) -> bytes:
    header = random.choice(list(_ZIP_HEADER.finditer(data)))
    return overwrite(random, data, min(header.start() + random.randrange(4, 50), len(data) - 1))


def unzipped(data: bytes) -> dict[str, bytes]:
    with zipfile.ZipFile(io.BytesIO(data)) as file:
        return {name: file.read(name) for name in file.namelist()}


def zipped(members: Mapping[str, bytes], method: int = zipfile.ZIP_DEFLATED) -> bytes:
    """With no time in it."""
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as file:
        for name, data in members.items():
            file.writestr(zipfile.ZipInfo(name), data, method, compresslevel=1)
    return out.getvalue()
