"""The tables of the readers, and of all that was signed."""

from collections import Counter

from analysis import reads, roster
from analysis.archive.sheets.base import READER, RECORD, Rows, sheet
from analysis.sealed import SealedStudy, Values

QUALIFICATIONS = {
    "site": "Where the reader works.",
    "board_certified": "1 if board certified, otherwise 0.",
    "mqsa": "1 if qualified under MQSA, otherwise 0.",
    "fellowship": "1 with a breast-imaging fellowship, otherwise 0.",
    "years": "Years of reading mammograms.",
}


def _qualifications_in(study: SealedStudy, profile: Values | None) -> list[object]:
    if profile is None:
        return [None] * len(QUALIFICATIONS)
    site = study.all("studies.site")[profile["site_id"]]["name"]
    return [site if name == "site" else int(profile[name]) for name in QUALIFICATIONS]


@sheet(
    "readers.csv",
    "Everyone who was enrolled, with their site and qualifications",
    reader="The reader's code in all other files.",
    username="The reader's user name, as in the trail.",
    **{name: f"{text} The latest on record, if any." for name, text in QUALIFICATIONS.items()},
    block="The block of cases that they read, from 1.",
    half="1 or 2. In a crossover they read the cases of the same half unaided first.",
    replaces="The code of the reader whose place they took. Blank if none.",
    withdrawn="1 if the reader was withdrawn, and so is not in reads.csv; otherwise 0.",
    assigned="How many reads were assigned, with training and excluded cases.",
    done="How many of them were submitted.",
    record=RECORD,
)
def _readers(study: SealedStudy) -> Rows:
    enrolments, withdrawn = study.all("studies.enrolment"), study.withdrawn()
    profiles = roster.profiles(study)
    assigned = Counter(one["enrolment_id"] for one in study.all("studies.assignment").values())
    done = Counter(read.reader for read in reads.histories(study))
    for pk, one in enrolments.items():
        yield (
            *(one["code"], study.username(one)),
            *_qualifications_in(study, profiles.get(one["reader_id"])),
            *(one["block"], one["half"], enrolments.get(one["replaces_id"], {}).get("code")),
            *(int(pk in withdrawn), assigned[pk], done[one["code"]], one["record"]),
        )


@sheet(
    "qualifications.csv",
    "Each statement of a reader's site and qualifications; the latest counts",
    reader=f"{READER} Blank for one who left before the study opened.",
    username="The reader's user name.",
    **QUALIFICATIONS,
    by="The user name of who stated them.",
    time="When, in UTC.",
    reason="Why the statement before was corrected.",
    record=RECORD,
)
def _qualifications(study: SealedStudy) -> Rows:
    codes = {one["reader_id"]: one["code"] for one in study.all("studies.enrolment").values()}
    for one in study.all("studies.profile").values():
        event = study.event_of[one["record"]]
        yield (
            *(codes.get(one["reader_id"]), event["subject"], *_qualifications_in(study, one)),
            *(event["actor"], event["time"], event["reason"], one["record"]),
        )


@sheet(
    "agreements.csv",
    "Each reader's signed agreement to a version of the protocol",
    reader=READER,
    protocol="The version, as in protocol.json.",
    qualifications="The record of the statement that they signed, as in qualifications.csv.",
    printed_name="The signer's full name.",
    signed_at="When it was signed, in UTC.",
    meaning="What the signer declared.",
    record=RECORD,
)
def _agreements(study: SealedStudy) -> Rows:
    codes = {one["reader_id"]: one["code"] for one in study.all("studies.enrolment").values()}
    protocols = study.all("studies.protocol")
    for one in study.all("studies.signature").values():
        if one["kind"] == "agreement":
            yield (
                *(codes[one["signer_id"]], protocols[one["protocol_id"]]["version"]),
                next((key for key in one["covers"] if key.startswith("studies.profile:")), None),
                *map(one.get, ("printed_name", "signed_at", "meaning", "record")),
            )


@sheet(
    "signatures.csv",
    "Electronic signatures",
    kind="agreement, reads, lock, unlock or unblind.",
    username="The signer's user name.",
    printed_name="The signer's full name.",
    signed_at="When it was signed, in UTC.",
    meaning="What the signer declared.",
    reason="The reason that the signer gave, if any.",
    revisions="How many revisions it covers. 0 unless its kind is reads.",
    receipt="The hash of the signature's event, as on its receipt. `verify --head` takes it.",
    record=RECORD,
)
def _signatures(study: SealedStudy) -> Rows:
    for one in study.all("studies.signature").values():
        event = study.event_of[one["record"]]
        yield (
            *(one["kind"], event["actor"]),
            *map(one.get, ("printed_name", "signed_at", "meaning", "reason")),
            sum(key.startswith("studies.revision:") for key in one["covers"]),
            *(event["hash"], one["record"]),
        )
