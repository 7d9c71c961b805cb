"""An import as a job: it stores files and rows batch by batch, and resumes where it stopped."""

from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

from cases import store
from cases.importing.duplicates import judge, stored_places
from cases.importing.files import Source
from cases.importing.intake import BATCH_FILES, Intake
from cases.importing.leftovers import journal_of, note_saving, remove_leftovers
from cases.importing.library import WOMEN_AT_ONCE, Change, in_chunks
from cases.importing.plan import Entry, Plan, PlannedWoman
from cases.importing.rehearsal import rehearse
from cases.importing.report import count_outcomes
from cases.importing.staging import fetch_all
from cases.importing.storing import store_course, store_women
from cases.importing.table import RowError
from cases.mapping.reading import table_of
from cases.models import Import, Link, Outcome
from cases.truth.outcomes import refresh_outcomes
from readerstudy import handover
from readerstudy.audit import trail
from readerstudy.audit.canonical import digest
from readerstudy.batching import batched
from readerstudy.errors import RefusedError
from readerstudy.jobs.claim import Claim

WRITERS = 8
LINKS_AT_ONCE = 5000
_PLANNED: ContextVar[tuple[int, Intake, Plan] | None] = ContextVar("planned", default=None)


def source_of(link: Link) -> Source:
    if link.kind == Link.Kind.UPLOAD:
        # The path is the web server's, whose data folder may not be this host's.
        return Source(link.key, link.run.staging / Path(link.path).name, link.name)
    return Source(link.key, Path(link.path), confined=link.kind == Link.Kind.FOLDER)


@contextmanager
def already_planned(run: Import, intake: Intake, plan: Plan) -> Iterator[None]:
    """Spare the job, if this thread runs it, a second reading of every header."""
    token = _PLANNED.set((run.pk, intake, plan))
    try:
        yield
    finally:
        _PLANNED.reset(token)


class Writer:
    """Saves new images on threads, which wait for the disk side by side."""

    def __init__(self, run: Import, threads: ThreadPoolExecutor) -> None:
        self._run = run
        self._threads = threads
        self._saving: deque[Future[None]] = deque()
        self._uncommitted: set[str] = set()

    def keep(self, entries: Sequence[Entry]) -> None:
        """Duplicates are left out, so that no file is stored that no row will cite."""
        stored = stored_places(entries)
        images = [entry.image for entry in entries if entry.image]
        noted = self._threads.submit(note_saving, self._run, [image.sha256 for image in images])
        self._saving.append(noted)
        for image in images:
            if image.pixel_key not in stored and image.pixel_key not in self._uncommitted:
                self._uncommitted.add(image.pixel_key)
                self._saving.append(self._threads.submit(_save, noted, image.sha256, image.data))
        self.wait(leaving=2 * WRITERS)

    def wait(self, leaving: int = 0) -> None:
        while len(self._saving) > leaving:
            self._saving.popleft().result()

    def committed(self, entries: Iterable[Entry]) -> None:
        self._uncommitted.difference_update(e.image.pixel_key for e in entries if e.image)


def _save(noted: Future[None], sha256: str, data: bytes) -> None:
    noted.result()
    store.save(sha256, data)


class ImportJob:
    def __init__(self, claim: Claim) -> None:
        self.claim = claim
        self.run = Import.objects.select_related("collection__scope").get(pk=claim.job.subject_id)
        self.collection = self.run.collection

    def work(self) -> None:
        if self.run.state == Import.State.DISCARDED:
            raise RefusedError("It was discarded. Start a new import.")
        if self.run.job_id != self.claim.job.pk:
            raise RefusedError("The import was started again since. See its page.")
        if self.run.state == Import.State.OPEN:
            try:
                with self._planned() as (intake, plan):
                    (self._rehearse if self.run.dry_run else self._import)(intake, plan)
            except RowError as error:
                with self.claim.batch():
                    table = self.run.links.filter(kind=Link.Kind.TABLE, key=error.table.key)
                    table.update(fate=Link.Fate.REFUSED, reason=str(error))
                raise RefusedError("A table has a fault. The import's page says where.") from None
        if not self.run.dry_run:
            handover.remove_folder(self.run.staging)

    @contextmanager
    def _planned(self) -> Iterator[tuple[Intake, Plan]]:
        if (planned := _PLANNED.get()) and planned[0] == self.run.pk:
            planned[1].progress = self.claim.progress
            yield planned[1:]
            return
        links = self.run.links.order_by("pk")
        sources = [source_of(link) for link in links.filter(kind__in=Link.SOURCES)]
        tables = [table_of(self.collection, link) for link in links.filter(kind=Link.Kind.TABLE)]
        self._reach(sources)
        with Intake(self.collection, self.claim.progress) as intake:
            yield intake, intake.plan(sources, tables)

    def _reach(self, sources: Sequence[Source]) -> None:
        if not all(source.path.exists() for source in sources if source.confined):
            raise RefusedError(
                "The worker does not find a server folder of this import. Every worker needs the "
                "import folders at the same paths as the web server. Mount it, then resume."
            )
        fetch_all([source.path for source in sources if source.uploaded_as], self.claim)

    def _rehearse(self, intake: Intake, plan: Plan) -> None:
        rehearsal = rehearse(intake, plan, lambda: self.collection)
        files = [line for line in rehearsal.lines if line.fate]
        with self.claim.batch():
            self.run.links.filter(kind=Link.Kind.TRIAL).delete()
        for some in batched(enumerate(files), LINKS_AT_ONCE):
            with self.claim.batch():
                Link.objects.bulk_create(
                    Link(
                        run=self.run,
                        kind=Link.Kind.TRIAL,
                        key=str(number),
                        name=line.source,
                        patient=line.patient,
                        fate=line.fate,
                        reason=line.reason,
                        slot=f"{line.side} {line.view}" if line.code else "",
                    )
                    for number, line in some
                )
        with self.claim.batch():
            self.run.forecast, self.run.outcomes = rehearsal.changes, rehearsal.outcomes
            self._conclude(plan, "forecast")

    def _import(self, intake: Intake, plan: Plan) -> None:
        links, was_stopped = self.run.links, bool(journal_of(self.run))
        done = set(links.filter(kind=Link.Kind.FILE).values_list("key", flat=True))
        codes = [exam.code for woman in plan.women + plan.known for exam in woman.exams]
        with self.claim.batch(advances=False):
            if changes := store_course(self.collection, plan):
                self._record("history imported", self._count(changes))
                refresh_outcomes(self.collection, self.claim.job.actor)
        with ThreadPoolExecutor(WRITERS) as threads:
            writer = Writer(self.run, threads)
            women = [w for w in plan.women if not done.issuperset(map(self._key, w.entries))]
            for batch in intake.batches(women, writer.keep):
                writer.wait()
                self._commit(batch, [], done)
                writer.committed(entry for woman in batch for entry in woman.entries)
                for woman in batch:
                    woman.exams.clear()  # or memory would grow with every image
        for number, known in enumerate(in_chunks(plan.known)):
            self.claim.progress("storing the tables", number * WOMEN_AT_ONCE, len(plan.known))
            self._commit(known, [], done)
        discarded = self.collection.imports.filter(state=Import.State.DISCARDED)
        if self.claim.job.attempt > 1 or discarded.exists():
            store.remove_drafts(before=self.claim.job.heartbeat)
        strays = [entry for entry in plan.strays if self._key(entry) not in done]
        for some in batched(strays, BATCH_FILES):
            self._commit([], some, done)
        with self.claim.batch():
            if was_stopped:
                remove_leftovers(self.run)
            refresh_outcomes(self.collection, self.claim.job.actor)
            links.filter(kind=Link.Kind.TABLE).update(data=b"")
            links.filter(kind=Link.Kind.UPLOAD).delete()
            self.run.state, self.run.outcomes = Import.State.FINISHED, count_outcomes(codes)
            self._conclude(plan, "state")
            self._record("import finished", {**self.run.changes, "absent": self.run.absent_rows})

    def _conclude(self, plan: Plan, *fields: str) -> None:
        for table in plan.tables:
            link = self.run.links.filter(kind=Link.Kind.TABLE, key=table.key)
            link.update(fate="", reason=table.remarks())
        self.run.absent_rows = plan.absent_rows
        self.run.save(update_fields=["absent_rows", "outcomes", *fields])

    def _count(self, changes: Counter[Change]) -> dict[str, object]:
        self.run.changes = dict(Counter(self.run.changes) + changes)
        self.run.save(update_fields=["changes"])
        return {str(change): count for change, count in changes.items()}

    def _key(self, entry: Entry) -> str:
        file = entry.file
        return self.collection.pseudonym("file", file.source, str(file.member), *file.parts)[:32]

    def _commit(self, women: Sequence[PlannedWoman], strays: list[Entry], done: set[str]) -> None:
        entries = [entry for woman in women for entry in woman.entries] + strays
        with self.claim.batch():
            # Looked up under the scope's lock, since another import may be running.
            places = stored_places(entries)
            judge(women, places)
            changes, images = store_women(self.collection, women)
            ids = {key: place.image_id for key, place in places.items()}
            ids |= {image.pixel_key: image.pk for image in images.values()}
            links = Link.objects.bulk_create(
                Link(
                    run=self.run,
                    kind=Link.Kind.FILE,
                    key=key,
                    name=entry.file.name,
                    size=entry.file.size,
                    patient=entry.patient_label,
                    exam=entry.exam_label,
                    fate=entry.fate,
                    reason=entry.reason,
                    image_id=ids[entry.image.pixel_key] if entry.image else None,
                )
                for entry in entries
                if (key := self._key(entry)) not in done
            )
            exams = [exam for woman in women for exam in woman.exams]
            told = (
                Link(run=self.run, kind=Link.Kind.EXAM, key=exam.code, patient=patient, exam=name)
                for exam in exams
                if not exam.entries
                for patient, name in [exam.labels]
            )
            Link.objects.bulk_create(told, ignore_conflicts=True)
            outcomes = Outcome.objects.filter(exam__code__in=[exam.code for exam in exams])
            content = {
                "images": [[image.exam.code, image.sha256] for image in images.values()],
                "outcomes": dict(outcomes.values_list("exam__code", "value")),
            }
            details = {
                **self._count(changes),
                "links": f"{links[0].pk} to {links[-1].pk}" if links else "",
                "refused": sum(entry.fate == Link.Fate.REFUSED for entry in entries),
                # Keyed, because those who may read the trail may not see the truth.
                "digest": self.collection.pseudonym("batch", digest(content)),
            }
            if entries or changes:
                self._record("files imported" if entries else "rows imported", details)

    def _record(self, action: str, details: dict[str, object]) -> None:
        job = self.claim.job
        trail.record(job.scope, action, by=job.actor, subject=f"import {self.run.pk}", new=details)
