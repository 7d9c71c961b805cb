"""The figures of a study's live page.

They come from counts and times alone. Nothing here loads an answer, the truth or an AI score.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from statistics import median
from typing import Any

from django.db.models import Count, Exists, OuterRef, QuerySet
from django.utils import timezone

from studies import pace, scheduling
from studies.models import Enrolment, Query, Read, Sitting, Study
from studies.progress import open_flags, open_queries, unsigned_in
from studies.scheduling import CROSSOVER, TRAINING_ROUND
from studies.standing import Standing, last_activity, standings
from studies.washout import Washout, washouts_of

Key = tuple[int, int]


@dataclass(frozen=True)
class Tally:
    """One reader's round, or a sum of such."""

    read: int
    owed: int
    unsigned: int
    flags: int
    queries: int
    seconds: Sequence[float]
    # The ids of the first revisions that were too fast.
    fast: Sequence[int]

    @classmethod
    def of(cls, parts: Iterable["Tally"]) -> "Tally":
        parts = list(parts)
        return cls(
            sum(part.read for part in parts),
            sum(part.owed for part in parts),
            sum(part.unsigned for part in parts),
            sum(part.flags for part in parts),
            sum(part.queries for part in parts),
            [seconds for part in parts for seconds in part.seconds],
            [pk for part in parts for pk in part.fast],
        )

    @property
    def total(self) -> int:
        return self.read + self.owed

    @cached_property
    def median_seconds(self) -> float | None:
        return median(self.seconds) if self.seconds else None


@dataclass(frozen=True)
class RoundRow:
    number: int
    tally: Tally
    per_day: float | None = None
    last_read: datetime | None = None

    @property
    def name(self) -> str:
        return "Training" if self.number == TRAINING_ROUND else f"Round {self.number}"


@dataclass(frozen=True)
class ReaderRow:
    standing: Standing
    enrolment: Enrolment
    rounds: list[RoundRow]
    tally: Tally
    # That of the latest round that they have begun.
    per_day: float | None
    finish: datetime | None
    last_active: datetime | None
    small_sittings: int
    washout: Washout | None
    now: datetime

    @property
    def parts(self) -> list[RoundRow]:
        """The rounds, where they say more than their sum."""
        return self.rounds if len(self.rounds) > 1 and self.tally.read else []

    @property
    def resumes_at(self) -> datetime | None:
        """When a washout next lets cases into their queue."""
        return self.washout.next_date(self.now) if self.washout and self.tally.owed else None

    @property
    def round_opened(self) -> datetime | None:
        """When their second round opened. One with nothing to wash out has no such date."""
        washout = self.washout
        opened = washout.round_opens if washout and washout.is_open(self.now) else None
        return opened if opened and opened.year > 1 else None

    @property
    def held(self) -> int:
        """The cases that are still in a washout of their own after the round has opened."""
        washout = self.washout
        return len(washout.held(self.now)) if washout and washout.is_open(self.now) else 0

    @property
    def has_work(self) -> bool:
        """Whether a reminder may have something to say. `reminders.topics` has the last word."""
        tally, state = self.tally, self.state
        can_go_on = state in {"Agreement to sign", "In training", "Reading", "Not started"}
        return not self.standing.is_invited and bool(can_go_on or tally.unsigned or tally.queries)

    @property
    def state(self) -> str:
        if not self.standing.is_active:
            return self.standing.obstacle
        if not self.tally.owed:
            return "To sign" if self.tally.unsigned else "Done"
        if self.standing.obstacle:
            return self.standing.obstacle
        if self.standing.training_left:
            return "In training"
        if self.washout and not self.washout.is_open(self.now) and not self.standing.owed[1]:
            return "In washout" if self.washout.round_opens else "Washout awaits signature"
        return "Reading" if self.tally.read else "Not started"


@dataclass(frozen=True)
class FastRead:
    by: ReaderRow
    read: int
    assignment: int
    round: int
    label: str
    case: str
    seconds: float
    time: datetime
    queried: bool

    @property
    def comes_again(self) -> bool:
        """Whether its case may have been shown a second time, which ends all questions on it."""
        washout, now = self.by.washout, self.by.now
        if not (washout and self.round == 1 and washout.is_open(now)):
            return False
        return self.assignment not in washout.held(now)


class Dashboard:
    def __init__(self, study: Study) -> None:
        self.study, self.now = study, timezone.now()
        self.standings = standings(study)
        self.open_flags = open_flags(study.pk)
        self.small_sittings = Sitting.objects.filter(enrolment__study=study, meets_minimum=False)
        self._numbers = dict(study.rounds.order_by("number").values_list("pk", "number"))
        self._timings = pace.timings(study)
        self._unsigned = self._count(unsigned_in(study), "read__assignment", "read")
        self._flags = self._count(self.open_flags, "assignment")
        self._queries = self._count(open_queries(study.pk), "read__assignment")
        self.readers = self._readers()
        # Withdrawn readers leave the totals, as they leave the analysis.
        self.counted = [row for row in self.readers if not row.standing.withdrawn]
        self.tally = Tally.of(row.tally for row in self.counted)

    @property
    def rounds(self) -> list[RoundRow]:
        """Summed over the readers."""
        every = [each for row in self.counted for each in row.rounds]
        return [
            RoundRow(number, Tally.of(each.tally for each in every if each.number == number))
            for number in sorted({each.number for each in every})
        ]

    @property
    def has_rounds(self) -> bool:
        return len(self._numbers) > 1

    @property
    def flags(self) -> int:
        """A withdrawn reader's flags and queries still block the lock."""
        return self._flags.total()

    @property
    def queries(self) -> int:
        return self._queries.total()

    @property
    def finish(self) -> datetime | None:
        """The slowest reader's. Unknown while one who has work left has no pace."""
        dates = [row.finish for row in self.counted if row.tally.owed]
        return max(filter(None, dates)) if dates and all(dates) else None

    def fast_reads(self, revisions: Sequence[int]) -> list[FastRead]:
        """Newest first. Columns are named one by one, so that no answer is loaded."""
        rows = {row.enrolment.pk: row for row in self.readers}
        reads = Read.objects.filter(revisions__in=revisions).order_by("-revisions")
        return [
            FastRead(rows[owner], *columns)
            for owner, *columns in reads.values_list(
                *("assignment__enrolment", "pk", "assignment", "assignment__round__number"),
                *("assignment__label", "assignment__case__code"),
                *("revisions__seconds", "revisions__submitted_at"),
                Exists(Query.objects.filter(read=OuterRef("pk"))),
            )
        ]

    def _count(self, rows: QuerySet[Any], via: str, of: str = "pk") -> Counter[Key]:
        """Distinct values of `of`. With GROUP BY, SQLite would walk every assignment."""
        found = set(rows.values_list(f"{via}__enrolment", f"{via}__round", of))
        return Counter((owner, self._numbers[round_]) for owner, round_, _ in found)

    def _readers(self) -> list[ReaderRow]:
        study, rows = self.study, []
        enrolled = {row.enrolment: row for row in self.standings if row.enrolment}
        pks = [enrolment.pk for enrolment in enrolled]
        washouts = washouts_of(study, pks) if study.design == CROSSOVER else {}
        active = last_activity(study)
        small = dict(self.small_sittings.values_list("enrolment").annotate(Count("pk")))
        for enrolment, standing in enrolled.items():
            numbers = [TRAINING_ROUND] * bool(enrolment.training) + scheduling.rounds(study.design)
            rounds = [self._round(enrolment, number, standing.owed[number]) for number in numbers]
            paces = [each.per_day for each in rounds if each.number != TRAINING_ROUND]
            per_day = next(filter(None, reversed(paces)), None)
            washout, finish = washouts.get(enrolment.pk), None
            if standing.is_active and study.state == Study.State.OPEN:
                finish = pace.expected_finish(
                    standing.owed, per_day, washout, study.washout_days, self.now
                )
            rows.append(
                ReaderRow(
                    standing,
                    enrolment,
                    rounds,
                    Tally.of(each.tally for each in rounds),
                    per_day=per_day,
                    finish=finish,
                    last_active=active.get(enrolment.reader_id),
                    small_sittings=small.get(enrolment.pk, 0),
                    washout=washout,
                    now=self.now,
                )
            )
        return rows

    def _round(self, enrolment: Enrolment, number: int, owed: int) -> RoundRow:
        key = enrolment.pk, number
        timing = self._timings.get(key, pace.Timing())
        counts = self._unsigned[key], self._flags[key], self._queries[key]
        tally = Tally(timing.reads, owed, *counts, timing.seconds, timing.fast)
        finished = not owed or self.study.state == Study.State.LOCKED
        return RoundRow(number, tally, timing.per_day(self.now, finished=finished), timing.last)
