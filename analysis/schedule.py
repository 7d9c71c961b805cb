"""A sealed study's queues, their answers, and the washout that each reader actually kept."""

from collections import defaultdict
from datetime import datetime, timedelta
from typing import NamedTuple

from analysis.sealed import SealedStudy, Values, derived
from readerstudy.audit.canonical import spelled_time
from studies.scheduling import CROSSOVER
from studies.washout import REOPENED


class Washout(NamedTuple):
    # When the reader could last see the case in the first round. None if it was never closed.
    last_seen: str | None
    length: timedelta

    @property
    def days(self) -> float:
        """Rounded down, so that a washout that fell short never looks kept."""
        return self.length // timedelta(days=0.001) / 1000


@derived
def queues(study: SealedStudy) -> dict[int, dict[int, Values]]:
    """By enrolment, its assignments by id and in order of position."""
    found: dict[int, dict[int, Values]] = {pk: {} for pk in study.all("studies.enrolment")}
    assignments = study.all("studies.assignment")
    for pk in sorted(assignments, key=lambda pk: assignments[pk]["position"]):
        found[assignments[pk]["enrolment_id"]][pk] = assignments[pk]
    return found


@derived
def revisions_of(study: SealedStudy) -> dict[int, list[Values]]:
    """By the id of each assignment that was answered, from first to last."""
    reads, found = study.all("studies.read"), defaultdict(list)
    for revision in study.all("studies.revision").values():
        found[reads[revision["read_id"]]["assignment_id"]].append(revision)
    return dict(found)


@derived
def marks_of(study: SealedStudy) -> dict[str, list[Values]]:
    """By the key of their revision."""
    found = defaultdict(list)
    for mark in study.all("studies.mark").values():
        found[f"studies.revision:{mark['revision_id']}"].append(mark)
    return dict(found)


def marked_image(mark: Values, case: Values) -> Values:
    images: list[Values] = case["exams"][0]["images"]
    return {one["sha256"]: one for one in images}[mark["image"]]


def codes_of(study: SealedStudy, record: Values) -> tuple[str, str, str]:
    """The reader, case and arm of any record that cites an assignment."""
    assignment = study.all("studies.assignment")[record["assignment_id"]]
    return (
        study.all("studies.enrolment")[assignment["enrolment_id"]]["code"],
        study.all("studies.studycase")[assignment["case_id"]]["code"],
        study.all("studies.arm")[assignment["arm_id"]]["code"],
    )


def query_threads(study: SealedStudy) -> dict[int, list[tuple[str, Values]]]:
    """By the query's id, each step's name and record. The first is the query itself."""
    threads = {pk: [("raised", query)] for pk, query in study.all("studies.query").items()}
    for reply in study.all("studies.reply").values():
        threads[reply["query_id"]].append(("closed" if reply["closes"] else "answered", reply))
    return threads


@derived
def washouts(study: SealedStudy) -> dict[int, Washout]:
    """By assignment, for each second read of a crossover that was done."""
    if study.protocol["design"] != CROSSOVER:
        return {}
    answers, closed = revisions_of(study), _closed(study)
    found = {}
    for pk, one in study.all("studies.assignment").items():
        if one["follows_id"] and pk in answers:
            seen, again = closed.get(one["follows_id"]), answers[pk][0]["submitted_at"]
            length = datetime.fromisoformat(again) - datetime.fromisoformat(seen or again)
            found[pk] = Washout(seen, length)
    return found


def _closed(study: SealedStudy) -> dict[int, str]:
    """When each assignment left its reader's sight: it was signed, or flagged and left unread."""
    flags, reads = study.all("studies.flag"), study.all("studies.read")
    closed = {
        flags[one["flag_id"]]["assignment_id"]: one["decided_at"]
        for one in study.all("studies.flagdecision").values()
        if not one["returned"]
    }
    signatures = study.signature_of()
    for pk, revisions in revisions_of(study).items():
        if signature := signatures.get(revisions[-1]["record"]):
            closed[pk] = signature["signed_at"]
    for one in study.all("studies.reopening").values():
        if (pk := reads[one["read_id"]]["assignment_id"]) in closed:
            until = spelled_time(datetime.fromisoformat(one["opened_at"]) + REOPENED)
            closed[pk] = max(closed[pk], until)
    return closed
