"""How far readers have come. Nothing here touches the truth."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from django.db.models import Count, Exists, Func, OuterRef, QuerySet, Subquery
from django.db.models.functions import Coalesce

from readerstudy.accounts.models import Grant, Role
from readerstudy.repeated import Repeated
from studies.models import (
    Assignment,
    CaseExclusion,
    Enrolment,
    Flag,
    FlagDecision,
    Query,
    Revision,
    Signature,
    Sitting,
    Study,
)
from studies.scheduling import SEQUENTIAL


def reader_grants(study: Study) -> QuerySet[Grant]:
    grants = study.scope.grants.current().filter(role=Role.READER)
    return grants.select_related("user").order_by("pk")


def owed(study: Study, assignments: QuerySet[Assignment]) -> QuerySet[Assignment]:
    """Those that are still to be read, now or later: not answered, excluded or excused."""
    return owed_among([study], assignments)


def owed_among(studies: Sequence[Study], assignments: QuerySet[Assignment]) -> QuerySet[Assignment]:
    excused = FlagDecision.objects.filter(returned=False).values("flag__assignment")
    left = unread(assignments).exclude(pk__in=excused)
    # Without the unaided read there is no second look.
    sequential = [study.pk for study in studies if study.design == SEQUENTIAL]
    firsts = excused.filter(flag__sitting__enrolment__study__in=sequential)
    return left.exclude(follows__in=firsts) if sequential else left


def unread(assignments: QuerySet[Assignment]) -> QuerySet[Assignment]:
    """Those that are neither answered nor excluded."""
    # All studies' exclusions: they are few, and PostgreSQL finds one study's by way of its cases.
    return assignments.filter(read=None).exclude(case__in=CaseExclusion.objects.values("case"))


def excluded(study_id: int) -> QuerySet[CaseExclusion, Any]:
    """The ids of the excluded cases, as a subquery."""
    return CaseExclusion.objects.filter(case__study=study_id).values("case")


def parking_flags(study_id: int) -> QuerySet[Flag]:
    """Flags that keep a case from its reader: undecided, or decided as left unread."""
    # By way of the sittings, which are far fewer than the assignments.
    flags = Flag.objects.filter(
        sitting__enrolment__study=study_id, assignment__case__exclusion=None
    )
    return flags.exclude(decision__returned=True)


def open_flags(study_id: int) -> QuerySet[Flag]:
    return parking_flags(study_id).filter(decision=None)


def queries_in(study_id: int) -> QuerySet[Query]:
    # With a plain join, SQLite walks all of the study's reads to find its few queries.
    ours = Assignment.objects.filter(read=OuterRef("read"), enrolment__study=study_id)
    return Query.objects.filter(Exists(ours))


def open_queries(study_id: int) -> QuerySet[Query]:
    return queries_in(study_id).exclude(replies__closes=True).order_by("pk")


def reader_signatures(enrolment: Enrolment) -> QuerySet[Signature]:
    return Signature.objects.filter(sitting__enrolment=enrolment).order_by("pk")


class Signed(NamedTuple):
    """The ids of the last sitting and revision that a reader has signed, or 0."""

    sitting: int = 0
    revision: int = 0


def last_signed(enrolment: int) -> Signed:
    return Signed(*next(iter(_last_signed.rows(enrolment)), ()))


@Repeated
def _last_signed(enrolment: int) -> QuerySet[Signature, Any]:
    own = Signature.objects.filter(sitting__enrolment=enrolment)
    return own.order_by("-pk").values_list("sitting", "last_revision")[:1]


def unsigned(enrolment: Enrolment) -> QuerySet[Revision]:
    """The revisions that the reader's next signature will cover, oldest first."""
    return _revisions_after(enrolment.pk, last_signed(enrolment.pk).revision).order_by("pk")


def _revisions_after(enrolment: int, revision: int) -> QuerySet[Revision]:
    return Revision.objects.filter(sitting__enrolment=enrolment, pk__gt=revision)


class Tally(NamedTuple):
    """Of one reader's reads, training included."""

    done: int
    owed: int
    unsigned: int


def tally(enrolment: Enrolment) -> Tally:
    study, signed = enrolment.study, last_signed(enrolment.pk).revision
    return Tally(*_tally.rows(enrolment.pk, study.pk, study.design, signed)[0])


@Repeated
def _tally(enrolment: int, study: int, design: str, signed: int) -> QuerySet[Enrolment, Any]:
    def count(rows: QuerySet[Any], column: str) -> Subquery:
        return Subquery(rows.values_list(Func(column, template="COUNT(DISTINCT %(expressions)s)")))

    own = Assignment.objects.filter(enrolment=enrolment)
    return Enrolment.objects.filter(pk=enrolment).values_list(
        count(_revisions_after(enrolment, 0), "read"),
        count(owed(Study(pk=study, design=design), own), "position"),
        count(_revisions_after(enrolment, signed), "read"),
    )


def unsigned_in(study: Study) -> QuerySet[Revision]:
    """`unsigned` for all readers. It goes by sitting, since a signature closes all so far."""
    signed = Signature.objects.filter(sitting__enrolment=OuterRef("enrolment"))
    closed = Subquery(signed.order_by("-sitting").values("sitting")[:1])
    still_open = Sitting.objects.filter(enrolment__study=study, pk__gt=Coalesce(closed, 0))
    return Revision.objects.filter(sitting__in=still_open)


@dataclass(frozen=True)
class Progress:
    enrolment: Enrolment
    withdrawn: bool
    # Training included.
    read: int
    owed: int
    unsigned: int

    @property
    def total(self) -> int:
        return self.read + self.owed


def total_owed(rows: Iterable[Progress]) -> int:
    """Withdrawn readers owe nothing."""
    return sum(row.owed for row in rows if not row.withdrawn)


def study_progress(study: Study) -> list[Progress]:
    """In the same number of queries however many readers there are."""
    active = set(reader_grants(study).values_list("user", flat=True))
    pending = unsigned_in(study)
    unsigned_counts = dict(
        pending.values_list("sitting__enrolment").annotate(Count("read", distinct=True))
    )
    assigned = Assignment.objects.filter(enrolment__study=study)
    done = dict(assigned.values_list("enrolment").annotate(Count("read")))
    left = dict(owed(study, assigned).values_list("enrolment").annotate(Count("pk")))
    return [
        Progress(
            e, e.reader_id not in active, *(n.get(e.pk, 0) for n in (done, left, unsigned_counts))
        )
        for e in study.enrolments.select_related("reader").order_by("pk")
    ]
