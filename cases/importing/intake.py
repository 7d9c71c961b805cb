"""The steps that a real import and a dry run share: headers, the plan, then pixels."""

import sys
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from itertools import chain, islice

from cases.imaging.errors import PlacementError
from cases.imaging.header import Header, reconcile
from cases.imaging.prepare import PreparedImage
from cases.importing import joining, pictures
from cases.importing.codes import exam_code, header_key, woman_code
from cases.importing.files import MAX_FILES, Source, list_files, printable
from cases.importing.grouping import group
from cases.importing.known import join_known, refuse_lost_zeros
from cases.importing.library import WOMEN_AT_ONCE, Shelf, in_chunks
from cases.importing.plan import Entry, Plan, PlannedWoman
from cases.importing.table import CaseTable, check_tables, identifier
from cases.importing.workers import Heading, Order, prepare_file, read_heading
from cases.models import Collection, Link
from readerstudy.batching import batched
from readerstudy.errors import RefusedError
from readerstudy.jobs.pool import Pool

Progress = Callable[[str, int, int], None]
# Given each few images as they arrive, while they still have their bytes.
Keeper = Callable[[Sequence[Entry]], None]

BATCH_FILES = 250
BATCH_SECONDS = 2
CRASHED = (
    "It crashed the process that was reading it: it is damaged, or the server is short of memory."
)


class Intake:
    def __init__(self, collection: Collection, progress: Progress) -> None:
        self.collection, self.progress = collection, progress

    def __enter__(self) -> "Intake":
        self._pool = Pool()
        return self

    def __exit__(self, *_: object) -> None:
        self._pool.__exit__()

    def plan(self, sources: Sequence[Source], tables: Sequence[CaseTable]) -> Plan:
        """Raises RowError for any conflict, among the tables or with the library."""
        check_tables(tables)
        rows = [row for table in tables for row in table.rows]
        entries = self._read_headers(sources, any(row.series for row in rows)) if sources else []
        named = joining.join_files(rows, entries)
        joining.join_studies(rows, entries)
        pictures.settle_pictures(entries, self.collection)
        strays = [entry for entry in entries if not entry.heading.header]
        for entry in strays:
            meant = entry in named or entry.file.given_directly or entry.file.is_named_like_an_image
            # Every DICOM disc has this index.
            is_index = entry.file.parts[-1].upper() == "DICOMDIR"
            ignored = (is_index and not meant) or not (meant or entry.heading.is_dicom)
            entry.fate = Link.Fate.IGNORED if ignored else Link.Fate.REFUSED
            entry.reason = "" if ignored else entry.heading.problem
        women = group([entry for entry in entries if entry.heading.header])
        for woman in women:
            woman.code = woman_code(self.collection, *woman.key)
        pictures.recognise_women(women, self.collection)
        for woman in women:
            for exam in woman.exams:
                exam.code = exam_code(self.collection, woman.code, *exam.key)
        # By code, so that the order of the source's folders shows in no row's number.
        women.sort(key=lambda woman: woman.code)
        for shelf in self._shelves(women):
            shelf.recognise()
        joining.join_exams(rows, women, strays)
        used = {row for woman in women for row in woman.rows}
        left = [row for row in rows if row not in used]
        known = join_known(self.collection, left, women, with_files=bool(sources))
        for shelf in self._shelves(women + known):
            shelf.check()
        used.update(row for woman in women + known for row in woman.rows)
        used.update(row for entry in strays for row in entry.rows + entry.exam_rows)
        refuse_lost_zeros(self.collection, (row for row in left if row not in used), women)
        for table in tables:
            table.absent = [row.number for row in table.rows if row not in used]
        return Plan(tables, women, known, strays)

    def _shelves(self, women: Sequence[PlannedWoman]) -> Iterator[Shelf]:
        for number, chunk in enumerate(in_chunks(women)):
            self.progress("checking against the collection", number * WOMEN_AT_ONCE, len(women))
            yield Shelf(self.collection, chunk)

    def _read_headers(self, sources: Sequence[Source], with_series: bool) -> list[Entry]:
        self.progress("listing files", 0, 0)
        listed = (file for source in sources for file in list_files(source))
        # A file may be given both by itself and in its folder.
        unique = {(f.path, f.member, f.parts): f for f in islice(listed, MAX_FILES + 1)}
        if next(listed, None) or len(unique) > MAX_FILES:
            raise RefusedError(f"There are more than {MAX_FILES:,} files. Import them in parts.")
        if not unique:
            raise RefusedError("There is no file to import. Choose a folder or zip that has some.")
        files = list(unique.values())
        del unique
        entries: list[Entry] = []
        headers: dict[Header, Header] = {}
        key = partial(header_key, self.collection)
        # An exam's files come together, and can share one copy.
        shared_key = lru_cache(key)
        for headings in self._pool.map(read_heading, files, lambda file: file.size // 16):
            for heading in headings:
                entry = Entry(files[len(entries)], heading or Heading(problem=CRASHED))
                if (header := entry.heading.header) and header.sop_uid:
                    uids = entry.heading.patient, entry.heading.study, printable(header.sop_uid)
                    entry.source_key = self.collection.pseudonym("source", *uids)[:32]
                    entry.uid_key = key("uid", uids[-1])
                    entry.raw_key = key("uid", printable(header.raw_uid))
                entry.study_key = shared_key("study", identifier(entry.heading.study))
                entry.accession_key = shared_key("accession", identifier(entry.heading.accession))
                entry.heading = _slim(entry.heading, headers, with_series)
                entries.append(entry)
            self.progress("reading headers", len(entries), len(files))
        return entries

    def batches(self, women: Sequence[PlannedWoman], keep: Keeper) -> Iterator[list[PlannedWoman]]:
        """Decode the files. A batch is of whole women, so no study can draw half an exam."""
        waiting, unfinished = deque[Entry](), deque(women)
        done, total = 0, sum(len(exam.entries) for woman in women for exam in woman.exams)

        def orders() -> Iterator[Order]:
            for entry, order in chain.from_iterable(map(_orders, women)):
                waiting.append(entry)
                yield order

        work = partial(prepare_file, key=bytes.fromhex(self.collection.key))
        batch: list[PlannedWoman] = []
        files, due = 0, time.monotonic() + BATCH_SECONDS
        for results in self._pool.map(work, orders(), lambda order: order.file.size):
            arrived = [_take(waiting.popleft(), result) for result in results]
            keep(arrived)
            for entry in arrived:
                entry.image = entry.image and replace(entry.image, data=b"")
            self.progress("reading images", done := done + len(arrived), total)
            while unfinished and all(e.image or e.fate for e in unfinished[0].entries):
                batch.append(unfinished.popleft())
                files += sum(len(exam.entries) for exam in batch[-1].exams)
                if files >= BATCH_FILES or time.monotonic() > due:
                    yield batch
                    batch, files, due = [], 0, time.monotonic() + BATCH_SECONDS
        yield from batched([*batch, *unfinished], BATCH_FILES)


def _slim(heading: Heading, seen: dict[Header, Header], with_series: bool) -> Heading:
    """Every file's is kept for the whole import. Without its UIDs, most headers are alike."""
    if header := heading.header:
        series = header.series_uid if with_series else ""
        header = replace(
            header,
            patient_id="",
            study_uid="",
            series_uid=series,
            sop_uid="",
            raw_uid="",
            accession="",
        )
        header = seen.setdefault(header, header)
    patient, study = sys.intern(heading.patient), sys.intern(heading.study)
    return replace(heading, header=header, patient=patient, study=study)


def _orders(woman: PlannedWoman) -> Iterator[tuple[Entry, Order]]:
    for exam in woman.exams:
        date, age = exam.date, exam.age
        for entry in exam.entries:
            assert entry.heading.header
            try:
                side, view = reconcile(entry.heading.header, side=entry.side, view=entry.view)
            except PlacementError as error:
                _take(entry, str(error))
            else:
                yield entry, Order(entry.file, woman.code, exam.code, side, view, date, age)


def _take(entry: Entry, result: PreparedImage | str | None) -> Entry:
    if isinstance(result, PreparedImage):
        entry.image = result
    elif entry.aside_reason:
        # No reader would have seen it, so nothing is amiss if it cannot be kept.
        entry.fate, entry.reason = Link.Fate.ASIDE, entry.aside_reason
    else:
        entry.fate, entry.reason = Link.Fate.REFUSED, result or CRASHED
    return entry
