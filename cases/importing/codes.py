"""The codes of women and exams: HMACs of their source identifiers, which outlive the link table."""

from cases.models import Collection


def woman_code(collection: Collection, *key: str) -> str:
    return "W" + collection.pseudonym("woman", *key)[:16]


def header_key(collection: Collection, kind: str, value: str) -> str:
    """Of an image's "uid", "study" or "accession"; empty if it has none."""
    return value and collection.pseudonym(kind, value)[:32]


def exam_code(collection: Collection, woman: str, *key: str) -> str:
    return "E" + collection.pseudonym("exam", woman, *key)[:16]
