"""The tables of how the study ran."""

import json
from operator import itemgetter

from analysis import roster, schedule
from analysis.archive.sheets.base import (
    CASE,
    MODALITY,
    POSITION,
    READER,
    RECORD,
    REGISTERED,
    Rows,
    sheet,
)
from analysis.sealed import SealedStudy


@sheet(
    "schedule.csv",
    "Each reader's queue, with when it was read and the washout that was kept",
    reader=READER,
    position=POSITION,
    round="0 for training, 1, or in a crossover also 2.",
    number="The case's number in its round, as the reader knew it.",
    modality=MODALITY,
    case=CASE,
    block="The reader's block, from 1.",
    late="1 for a replacement case that was added to the end of the queue, otherwise 0.",
    submitted_at="When it was first answered, in UTC. Blank if it never was.",
    last_seen_at="For a crossover's second read: until when the reader could see the first.",
    washout_days="Days from last_seen_at to submitted_at, rounded down to 0.001.",
    record=RECORD,
)
def _schedule(study: SealedStudy) -> Rows:
    enrolments, cases = study.all("studies.enrolment"), study.all("studies.studycase")
    arms, rounds = study.all("studies.arm"), study.all("studies.round")
    answers, kept = schedule.revisions_of(study), schedule.washouts(study)
    for enrolment, queue in schedule.queues(study).items():
        reader = enrolments[enrolment]
        for pk, one in queue.items():
            washout = kept.get(pk)
            yield (
                *(reader["code"], one["position"], rounds[one["round_id"]]["number"]),
                *(one["number"], arms[one["arm_id"]]["code"], cases[one["case_id"]]["code"]),
                *(reader["block"], int(one["late"])),
                answers[pk][0]["submitted_at"] if pk in answers else None,
                *((washout.last_seen, washout.days) if washout else (None, None)),
                one["record"],
            )


@sheet(
    "sittings.csv",
    "Each stretch of reading, and the display that it used",
    reader=READER,
    sitting="The number of the reader's sitting, from 1.",
    started_at="When it began, in UTC.",
    display="The screen and browser as the browser reported them, as JSON.",
    meets_minimum="1 if that screen is as large as the protocol asks, otherwise 0.",
    record=RECORD,
)
def _sittings(study: SealedStudy) -> Rows:
    enrolments = study.all("studies.enrolment")
    for one in study.all("studies.sitting").values():
        reader = enrolments[one["enrolment_id"]]["code"]
        display = json.dumps(one["display"]), int(one["meets_minimum"])
        yield reader, one["number"], one["started_at"], *display, one["record"]


@sheet(
    "flags.csv",
    "Technical problems that readers reported",
    reader=READER,
    case=CASE,
    raised_at="When the reader flagged the case, in UTC.",
    problem="What the reader wrote.",
    returned="1 if the case went back to the reader, 0 if it was left unread, else blank.",
    reason="Why the coordinator so decided.",
    case_excluded="1 if the case was excluded, which settles a flag without a decision.",
    record=RECORD,
)
def _flags(study: SealedStudy) -> Rows:
    decisions = {one["flag_id"]: one for one in study.all("studies.flagdecision").values()}
    assignments = study.all("studies.assignment")
    excluded = roster.exclusions(study)
    for pk, flag in study.all("studies.flag").items():
        decision = decisions.get(pk)
        gone = int(assignments[flag["assignment_id"]]["case_id"] in excluded)
        decided = (int(decision["returned"]), decision["reason"]) if decision else (None, None)
        names = schedule.codes_of(study, flag)[:2]
        yield *names, flag["raised_at"], flag["reason"], *decided, gone, flag["record"]


@sheet(
    "queries.csv",
    "Questions to readers about their reads, with each answer and closing",
    reader=READER,
    case=CASE,
    query="The record of the query that this row belongs to.",
    step="raised, answered or closed.",
    by="The user name of who wrote it.",
    time="When it was written, in UTC.",
    text="What they wrote.",
    record=RECORD,
)
def _queries(study: SealedStudy) -> Rows:
    for pk, thread in schedule.query_threads(study).items():
        query = study.all("studies.query")[pk]
        reader, case, _ = schedule.codes_of(study, study.all("studies.read")[query["read_id"]])
        for step, one in thread:
            event = study.event_of[one["record"]]
            done = step, event["actor"], event["time"]
            yield reader, case, query["record"], *done, one["text"], one["record"]


@sheet(
    "trail.csv",
    "The audit trail, for people",
    number="The event's place in the chain, from 1.",
    time="When it happened, in UTC.",
    actor="The user name of whoever did it. The server's console starts with console:.",
    role="The roles in which they did it.",
    action="What was done.",
    subject="What it was done to.",
    old="The values before, as JSON.",
    new="The values after, as JSON.",
    reason="The reason that was given.",
    software="The version of readerstudy.",
    hash="The event's SHA-256, which covers all events before it.",
)
def _trail(study: SealedStudy) -> Rows:
    return map(itemgetter(*REGISTERED["trail.csv"].columns), study.events)
