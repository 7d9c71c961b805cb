"""The text that a reader sees beside a case: a report's preamble, and what in it may leak."""

import re
from collections.abc import Iterator
from typing import NamedTuple

MAX_CONTEXT = 5000

_SECTIONS = r"findings?|impressions?|conclusions?|assessment|opinion|recommendations?|results?"
_TITLE = (
    rf"(?:(?:final|overall|mammographic|mammogram)\s+)?(?:{_SECTIONS})"
    rf"(?:\s*(?:and|&|/)\s*(?:{_SECTIONS}))?"
)
_HEADING = re.compile(
    # With a colon anywhere; alone on its line; or in capitals.
    rf"(?i:\b{_TITLE}\s*(?::|\s[-–—]\s))"
    rf"|(?im:^\W*{_TITLE}\W*$)"
    # British reports head their findings so. On the first line it is a title.
    r"|\n[ \t]*(?i:report)\s*:"
    # An export may have lost the colon or the line break: then it opens a line or a sentence.
    r"|(?:(?m:^)|(?<=[.!?] ))[ \t]*(?i:findings|impressions?|conclusions?)\b"
    rf"|\b(?:{_SECTIONS.upper()})\b"
)

_RESULT = (
    r"bi-?\s?rads|categor(?:y|ies)\s*\d|[MRUB][1-5]\b|cancers?|carcinoma\w*|malignan\w+|benign\w*"
    r"|tumou?rs?|dcis|lcis|idc|ilc|invasive|metasta\w+|biops\w+|patholog\w+|histolog\w+"
    r"|mass(?:es)?|lesions?|lumps?|nodul\w+|\w*calcifi\w+|distortion|asymmetr\w+|spiculat\w+"
    r"|opacit\w+|suspici\w+|abnormal\w*|normal|negative|positive|unremarkable|stable|unchanged"
    r"|recall\w*|call-?back|work-?up|diagnos\w+|ultrasound|mri|stereotactic|magnification"
    r"|\w+ectomy|excis\w+|surg\w+|chemo\w*|radiotherapy|later|subsequent\w*|follow-?up"
    r"|findings?|impression"
)
_MONTHS = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_IDENTITY = (
    r"(?i:\b(?:dr|mrs?|ms|miss|prof)\b\.?\s+[\w'-]+|\b(?:mrn|dob|nhs|ssn|accession|born|named?)\b"
    rf"|\b(?:\d{{1,2}}\s+)?{_MONTHS}\s+(?:\d{{1,2}},?\s+)?\d{{4}}\b"
    r"|\b(?:hospital|clinic|centre|center|street|road|avenue)\b"
    r"|\b(?:9\d|1[01]\d)[\s-]*(?:y/?o|years?|yrs?)\b|\baged?\s*:?\s*(?:9\d|1[01]\d)\b)"
    r"|\b\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}\b|\b[A-Za-z]{0,4}\d[\d ()-]{3,}\d\b|\b[\w.+-]+@[\w.-]+"
    # A capital inside a sentence may begin a name.
    r"|(?<=[a-z,] )[A-Z][a-z'-]+(?: [A-Z][a-z'-]+)*|\b[A-Z][a-z'-]+(?:,? [A-Z][a-z'-]+)+"
)
_RISK = re.compile(rf"(?P<result>\b(?i:{_RESULT})\b)|(?P<identity>{_IDENTITY})")


class Piece(NamedTuple):
    text: str
    # "result", "identity" or empty.
    risk: str = ""


def preamble(report: str) -> str:
    """What comes before the findings or the impression. The rest must never be stored."""
    report = "\n".join(report.splitlines())
    heading = _HEADING.search(report)
    return report[: heading.start() if heading else None].strip()


def highlighted(text: str) -> Iterator[Piece]:
    """The whole text, in pieces. It only guides the eye: a person still reads every word."""
    end = 0
    for match in _RISK.finditer(text):
        yield Piece(text[end : match.start()])
        yield Piece(match[0], match.lastgroup or "")
        end = match.end()
    yield Piece(text[end:])
