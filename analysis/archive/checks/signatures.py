"""Each signature against what it covers. These hold against a trail that was rewritten, too."""

import hashlib
import json
from collections import Counter, defaultdict
from collections.abc import Iterator

from analysis import reads
from analysis.archive.checks import Check, mismatch
from analysis.schedule import marks_of
from analysis.sealed import SealedStudy, Values, changes_results, reader_role
from readerstudy.audit.canonical import respelled


def signatures(study: SealedStudy) -> Check:
    made = study.all("studies.signature").values()
    unsigned = _by_reader(study)
    enrolments = {one["reader_id"]: one for one in study.all("studies.enrolment").values()}
    for one in made:
        name = f"The signature {one['record']} by {one['printed_name']}"
        event = study.event_of[one["record"]]
        stated = json.loads(event["new"])
        if (stated["signed by"], stated["meaning"]) != (one["printed_name"], one["meaning"]):
            yield f"{name} has another name or meaning than its event {event['number']}."
        if one["kind"] not in ("reads", "agreement"):
            if one["covers"] != {"head": event["previous"]}:
                yield f"{name} was given over another trail than this one."
            continue
        if event["actor"] != study.username(enrolments[one["signer_id"]]):
            yield f"{name} was given by {event['actor']}, who is not that reader."
        if one["kind"] == "agreement":
            due = _in_force(study, one)
        else:
            waiting, due = unsigned[one["signer_id"]], []
            while waiting and study.made_at(waiting[-1]) < event["number"]:
                due.append(waiting.pop())
        yield from _covers(name, one["covers"], due)
    kinds = Counter(one["kind"] for one in made)
    tally = ", ".join(f"{kind} {count:,}" for kind, count in kinds.items())
    return f"{len(made):,} signatures against what they cover ({tally or 'none'})"


def _by_reader(study: SealedStudy) -> dict[int, list[Values]]:
    """Each reader's revisions and marks, latest first."""
    marks = marks_of(study)
    found: dict[int, list[Values]] = defaultdict(list)
    enrolments, assignments = study.all("studies.enrolment"), study.all("studies.assignment")
    read_records = study.all("studies.read")
    for one in reversed(study.all("studies.revision").values()):
        assignment = assignments[read_records[one["read_id"]]["assignment_id"]]
        found[enrolments[assignment["enrolment_id"]]["reader_id"]] += [
            one,
            *marks.get(one["record"], ()),
        ]
    return found


def _in_force(study: SealedStudy, agreement: Values) -> list[Values]:
    """The protocol, and the signer's qualifications, when they signed."""
    profiles = study.all("studies.profile").values()
    own = (one for one in profiles if one["reader_id"] == agreement["signer_id"])
    return [
        max(
            (one for one in made if study.made_at(one) < study.made_at(agreement)),
            key=study.made_at,
        )
        for made in (study.all("studies.protocol").values(), own)
    ]


def _covers(name: str, covers: Values, due: list[Values]) -> Iterator[str]:
    for record in due:
        key = record["record"]
        if key not in covers:
            yield f"{name} should cover {key} and does not: a record is false or missing."
        elif hashlib.sha256(respelled(record).encode()).hexdigest() != covers[key]:
            yield f"{name} covers {key}, which was altered after signing."
    for key in sorted(covers.keys() - {record["record"] for record in due}):
        yield f"{name} covers {key}, which was removed, or was not the signer's to sign then."


def coverage(study: SealedStudy) -> Check:
    """Every revision is its reader's, follows their agreement, and if it counts is signed."""
    enrolments, signed = study.all("studies.enrolment"), study.signature_of()
    agreed = {
        (one["signer_id"], one["protocol_id"]): study.made_at(one)
        for one in study.all("studies.signature").values()
        if one["kind"] == "agreement"
    }
    # A deactivated account can never sign. The lock then names its reader.
    lock = None if study.interim else study.latest("studies.signature")
    stated = json.loads(study.event_of[lock["record"]]["new"]) if lock else {}
    excused = stated.get("readers with unsigned reads", ())
    counted = {(row.reader, row.modality, row.case) for row in reads.study_reads(study).rows}
    usernames = {pk: study.username(one) for pk, one in enrolments.items()}
    for read in reads.histories(study):
        owner, names = (
            read.assignment["enrolment_id"],
            (read.reader, read.modality, read.case["code"]),
        )
        for one in read.revisions:
            event, place = study.event_of[one["record"]], f"{one['record']} ({' '.join(names)})"
            if event["actor"] != usernames[owner]:
                yield f"{place} was submitted by {event['actor']}, who is not that reader."
            since = agreed.get((enrolments[owner]["reader_id"], one["protocol_id"]))
            if since is None or since > event["number"]:
                yield f"{place} was submitted with no signed agreement to its protocol."
            answers = json.loads(event["new"])
            for field in ("screening", "forced", "suspicion", "extras"):
                if one[field] != (told := answers.get(field, {})):
                    source = f"event {event['number']} gives"
                    yield mismatch(f"{place}, {field}", one[field], told, source)
        unsigned = read.revisions[-1]["record"] not in signed
        if unsigned and lock and names in counted and read.reader not in excused:
            yield f"{place} counts in a locked study, and no signature covers it."
    counts = reads.study_reads(study).counts
    why = "as the lock records" if lock else "which an interim archive allows"
    rest = f"; {counts['unsigned_reads']:,} are not, {why}" if counts["unsigned_reads"] else ""
    done = counts["reads"] - counts["unsigned_reads"]
    return f"that {done:,} counted reads are signed, each after its reader's agreement{rest}"


def lock(study: SealedStudy) -> Check:
    locked = False
    for event in study.events:
        if event["action"] in ("study locked", "study unlocked"):
            locked = event["action"] == "study locked"
        # A collection's source may be declared after the lock, and its overlap then be signed for.
        elif event["action"] == "overlap overridden":
            continue
        elif locked and reader_role(event) is None and changes_results(event):
            yield f"Event {event['number']} ({event['action']}) changed a locked study."
    return "that no data changed under a lock"
