"""The casebook's sections on how the study went: follow-up, signatures and the audit trail."""

import json
from collections.abc import Iterator

from analysis.archive.casebook.layout import Column, Pages
from analysis.archive.casebook.wording import beside, label, lines, moment, reason, words
from analysis.schedule import codes_of, query_threads
from analysis.sealed import SealedStudy, Values

_READ = (Column("Reader", 38), Column("Case", 38), Column("Arm", 42))
_STEP = (Column("Step", 64), Column("Time", 86), Column("By", 90), Column("Text"))
# The section of reads has all that these events say.
_SHOWN_ALREADY = ("read submitted", "read amended")


def follow_up(study: SealedStudy, pages: Pages) -> None:
    pages.heading("Follow-up", new_page=True)
    pages.heading("Technical flags", 1)
    pages.table((*_READ, *_STEP), _flags(study))
    pages.heading("Queries", 1)
    pages.table((Column("Query", 36, True), *_READ, *_STEP), _queries(study))
    pages.heading("Excluded cases", 1)
    cases = study.all("studies.studycase")
    pages.table(
        (Column("Case", 38), Column("Replaced by", 60), *_STEP[1:3], Column("Reason")),
        (
            (
                cases[one["case_id"]]["code"],
                cases[one["replacement_id"]]["code"] if one["replacement_id"] else "none",
                *_done(study, one),
                one["reason"],
            )
            for one in study.all("studies.caseexclusion").values()
        ),
    )


def _done(study: SealedStudy, record: Values) -> tuple[str, str]:
    event = study.event_of[record["record"]]
    return moment(event["time"]), event["actor"]


def _flags(study: SealedStudy) -> Iterator[tuple[object, ...]]:
    decisions = {one["flag_id"]: one for one in study.all("studies.flagdecision").values()}
    for pk, flag in study.all("studies.flag").items():
        read = codes_of(study, flag)
        yield *read, "flagged", *_done(study, flag), flag["reason"]
        if decision := decisions.get(pk):
            step = "returned" if decision["returned"] else "left unread"
            yield *read, step, *_done(study, decision), decision["reason"]


def _queries(study: SealedStudy) -> Iterator[tuple[object, ...]]:
    queries = study.all("studies.query")
    for number, (pk, thread) in enumerate(query_threads(study).items(), 1):
        read = codes_of(study, study.all("studies.read")[queries[pk]["read_id"]])
        for step, one in thread:
            yield number, *read, step, *_done(study, one), one["text"]


def signatures(study: SealedStudy, pages: Pages) -> None:
    pages.heading("Signatures")
    pages.paragraph(
        "A receipt is the hash of the signature's event, which readerstudy verify takes."
    )
    columns = (
        *(Column("Kind", 50), Column("Printed name", 110), Column("Time", 86)),
        *(Column("Meaning and reason"), Column("Covers", 80), Column("Receipt", 156)),
    )
    every = study.all("studies.signature").values()
    pages.heading("Lock, unlock and unblinding", 1)
    acts = (one for one in every if one["kind"] not in ("reads", "agreement"))
    pages.table(columns, (_signature(study, one) for one in acts))
    pages.heading("Readers' signatures on their reads", 1)
    pages.table(columns, (_signature(study, one) for one in every if one["kind"] == "reads"))


def _signature(study: SealedStudy, one: Values) -> tuple[object, ...]:
    event = study.event_of[one["record"]]
    count = sum(key.startswith("studies.revision:") for key in one["covers"])
    return (
        *(one["kind"], one["printed_name"], moment(one["signed_at"])),
        lines(one["meaning"], reason(one["reason"])),
        f"{count:,} revision{'s' * (count > 1)}" if count else f"Events 1 to {event['number'] - 1}",
        lines(event["hash"][:32], event["hash"][32:]),
    )


def trail(study: SealedStudy, pages: Pages) -> None:
    pages.heading("Audit trail", new_page=True)
    pages.paragraph(
        "Events that submit or amend a read are not printed twice: each is a row under Reads, with "
        "its number, and was made by that reader in the reader's role. All other events follow. "
        "Below each are its values, as old → new, and its reason."
    )
    columns = (
        *(Column("Event", 38, True), Column("Time", 86), Column("Who", 110), Column("Role", 100)),
        *(Column("Action", 120), Column("Subject"), Column("Hash begins", 84)),
    )
    rows = (
        (
            *(event["number"], moment(event["time"]), event["actor"], event["role"]),
            *(event["action"], event["subject"], event["hash"][:16], _changes(event)),
        )
        for event in study.events
        if event["action"] not in _SHOWN_ALREADY
    )
    pages.table(columns, rows, notes=True)


def _changes(event: Values) -> str:
    old, new = (json.loads(event[side] or "{}") for side in ("old", "new"))
    changes = (
        f"{label(name)}: "
        + (f"{words(old[name])} → " if name in old and old[name] != new.get(name) else "")
        + words(new.get(name))
        for name in old | new
    )
    return lines(beside(*changes), reason(event["reason"]))
