"""Keeps counts over a whole collection, so that pages do not slow down as it grows.

Each change lengthens the collection's trail, so the trail tells whether counts still hold.
"""

import json
from collections.abc import Callable
from datetime import timedelta
from typing import Any

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from cases.models import Collection, Exam, Tally
from readerstudy.accounts.actors import SYSTEM
from readerstudy.audit import trail
from readerstudy.jobs.actions import start_job
from readerstudy.jobs.models import Job
from readerstudy.version import VERSION

# Up to this many exams, a page waits for counting. Above it, a job counts meanwhile.
LARGE = 2000
# An import outdates counts every two seconds, and needs the processor more than they do.
PAUSE_DURING_IMPORT = timedelta(seconds=30)
MAX_EVENTS_TO_FOLLOW = 200
# Events that change nothing that is counted. Any other, one added later too, is taken to.
QUIET = frozenset(
    {"role granted", "role revoked", "cohort made", "cohort downloaded", "image masked"}
    | {"import opened", "import folder added", "import table added", "import source removed"}
    | {"operating point set", "comparison started", "comparison stored", "comparison downloaded"}
)
# These change no exam's outcome or eligibility, and neither add nor remove anything.
REVIEWING = frozenset({"exam checked", "image corrected", "context approved", "context reopened"})


class Ledger:
    """Call it with a collection for its counts, always as JSON gives them back.

    Counts that are out of date set the collection's `is_being_counted`.
    """

    # The dotted path by which a job finds it.
    name: str
    quiet = QUIET | REVIEWING
    # Events that `mend` can follow. Each names an exam as its subject, or lists "exams".
    mendable: frozenset[str] = frozenset()

    def count(self, collection: Collection) -> Any:
        raise NotImplementedError

    def store(self, collection: Collection, counted: Any) -> Any:
        """Keep what does not fit in the counts, and return the counts."""
        return counted

    def mend(self, collection: Collection, counts: Any, codes: set[str]) -> Any:
        raise NotImplementedError

    def __call__(self, collection: Collection) -> Any:
        kept = collection.tallies.filter(name=self.name).first()
        version, counts = json.loads(kept.counts) if kept else (None, None)
        if kept is None or version != VERSION:
            return self.recount(collection)
        events = collection.scope.events.filter(number__gt=kept.events).order_by("number")
        news = list(events.values_list("action", "subject", "new")[: MAX_EVENTS_TO_FOLLOW + 1])
        if not news:
            return counts
        actions = {action for action, *_ in news}
        if len(news) <= MAX_EVENTS_TO_FOLLOW and actions <= self.quiet | self.mendable:
            codes = {
                code
                for action, subject, new in news
                if action in self.mendable
                for code in ([subject] if subject else json.loads(new)["exams"])
            }
            return self._follow(collection, kept, counts, codes, len(news))
        if not is_large(collection):
            return self.recount(collection)
        _queue_recount(collection, kept)
        collection.is_being_counted = True
        return counts

    def recount(self, collection: Collection) -> Any:
        # Read before counting, so that a change meanwhile makes the counts look old, not new.
        events, _ = trail.head(collection.scope)
        counted = self.count(collection)
        with transaction.atomic():
            row, _ = Tally.objects.select_for_update().get_or_create(
                collection=collection, name=self.name, defaults={"events": events}
            )
            return _save(row, events, self.store(collection, counted))

    def _follow(
        self, collection: Collection, kept: Tally, counts: Any, codes: set[str], events: int
    ) -> Any:
        with transaction.atomic():
            if collection.tallies.select_for_update().filter(pk=kept.pk, events=kept.events):
                mended = self.mend(collection, counts, codes) if codes else counts
                return _save(kept, kept.events + events, mended)
        return self(collection)  # another request was quicker


def tallied(function: Callable[[Collection], Any]) -> Ledger:
    """Keep the result of a module's function until the collection changes."""

    class Tallied(Ledger):
        name = f"{function.__module__}.{function.__name__}"

        def count(self, collection: Collection) -> Any:
            return function(collection)

    return Tallied()


def is_large(collection: Collection) -> bool:
    return Exam.objects.filter(patient__collection=collection)[LARGE:].exists()


def _save(row: Tally, events: int, counts: Any) -> Any:
    row.events, row.counts = events, json.dumps([VERSION, counts])
    row.save(update_fields=["events", "counts"])
    return json.loads(row.counts)[1]


def _queue_recount(collection: Collection, kept: Tally) -> None:
    jobs, recent = collection.scope.jobs, Q(state__in=Job.ACTIVE)
    if jobs.filter(recent, kind="import").exists():
        recent |= Q(finished_at__gt=timezone.now() - PAUSE_DURING_IMPORT)
    if not jobs.filter(recent, kind="recount", subject_id=kept.pk).exists():
        start_job(kind="recount", scope=collection.scope, subject_id=kept.pk, by=SYSTEM)
