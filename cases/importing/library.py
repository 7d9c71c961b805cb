"""The library's side of an import: what it already holds, and adding to it."""

import datetime as dt
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from functools import cache, cached_property, partial
from typing import Any, Literal

from cases.imaging.keyed import date_shift
from cases.importing.labels import given_outcome
from cases.importing.lesions import Stored, place_box
from cases.importing.plan import Entry, PlannedExam, PlannedWoman
from cases.importing.table import check_exam, worst
from cases.models import Case, Collection, Exam, Image, Lesion, Link, Outcome, Patient
from readerstudy.audit.models import Event
from readerstudy.batching import batched

Change = Literal[
    "women",
    "exams",
    "images",
    "outcomes",
    "splits",
    "contexts",
    "dates",
    "ages",
    "biopsies",
    "follow_ups",
    "exam_types",
    "lesions",
    "reads",
    "attributes",
]
WOMEN_AT_ONCE = 500

_NO_OVERWRITING = "An import never changes that. Correct the table, or use a new collection."


def rewrite(rows: Sequence[Any], *fields: str) -> int:
    """Save these fields of stored rows, as an upsert: `bulk_update` is ten times slower."""
    if rows:
        type(rows[0]).objects.bulk_create(
            rows, update_conflicts=True, unique_fields=["pk"], update_fields=fields
        )
    return len(rows)


def in_chunks(women: Sequence[PlannedWoman]) -> Iterator[Sequence[PlannedWoman]]:
    return batched(women, WOMEN_AT_ONCE)


class Shelf:
    """What the library holds of a few hundred women."""

    def __init__(self, collection: Collection, women: Sequence[PlannedWoman]) -> None:
        self.collection, self.women = collection, women
        # A dry run's collection may not exist.
        patients = Patient.objects.filter(
            collection=collection.pk or 0, code__in=[woman.code for woman in women]
        )
        self.patients = {patient.code: patient for patient in patients}
        exams = Exam.objects.filter(patient__in=self.patients.values())
        self.exams = {exam.code: exam for exam in exams.select_related("outcome", "case")}
        self.changes: Counter[Change] = Counter()
        self._shift = cache(partial(date_shift, bytes.fromhex(collection.key)))

    @cached_property
    def exams_of(self) -> dict[str, list[Exam]]:
        codes, exams = {p.pk: code for code, p in self.patients.items()}, defaultdict(list)
        for exam in self.exams.values():
            exams[codes[exam.patient_id]].append(exam)
        return exams

    @cached_property
    def images(self) -> dict[str, list[Stored]]:
        """By the exam's code."""
        rows = Image.objects.filter(exam__patient__in=self.patients.values())
        images = defaultdict(list)
        for code, *values in rows.values_list("exam__code", *Stored._fields):
            images[code].append(Stored(*values))
        return images

    @cached_property
    def readable(self) -> set[str]:
        return {code for code in self.exams if self._sides(code)}

    @cached_property
    def _with_lesions(self) -> set[str]:
        lesions = Lesion.objects.filter(exam__patient__in=self.patients.values())
        return set(lesions.exclude(malignant=None).values_list("exam__code", flat=True))

    def _sides(self, code: str) -> set[str]:
        return {image.side for image in self.images[code] if image.use != Image.Use.ASIDE}

    def stored_exams(self) -> Iterator[tuple[PlannedExam, Exam]]:
        for planned in (exam for woman in self.women for exam in woman.exams):
            if planned.code in self.exams:
                yield planned, self.exams[planned.code]

    def shifted(self, woman: PlannedWoman, date: dt.date) -> dt.date:
        return date + self._shift(woman.code)

    def recognise(self) -> None:
        """Let an exam keep its code when another table, or none, gave it another name."""
        for woman in self.women:
            hers = {exam.code for exam in self.exams_of[woman.code]}
            homes = {i.source_key: code for code in hers for i in self.images[code] if i.source_key}
            found = [
                {home for entry in exam.entries if (home := homes.get(entry.source_key))}
                for exam in woman.exams
            ]
            claims = Counter(
                code
                for exam, codes in zip(woman.exams, found, strict=True)
                for code in codes | {exam.code}
            )
            for exam, codes in zip(woman.exams, found, strict=True):
                if len(codes) == 1 and claims[min(codes)] == 1 and exam.code not in self.exams:
                    exam.code = min(codes)
            woman.other_exams = len(hers & self.readable - {exam.code for exam in woman.exams})

    def _new_outcome(self, exam: PlannedExam) -> str | None:
        """The outcome that the tables give, unless it is stored. A derived one gives way."""
        if not any(row.outcome or row.breast_outcome for row in exam.rows + exam.unseen):
            return None
        outcome = getattr(self.exams.get(exam.code), "outcome", None)
        stored = outcome.value if outcome and not outcome.derived else None
        # Some sets have a table for each kind of lesion, and a later one may find worse.
        adding = stored is not None and exam.code in self._with_lesions
        usable = (e for e in exam.entries if not e.aside_reason and e.fate != Link.Fate.REFUSED)
        shown = self._sides(exam.code) | {entry.slot[0] for entry in usable}
        given = given_outcome(exam, shown - {""}, adding=adding)
        if given is None or given.value == stored:
            return None
        if stored is None:
            return given.value
        if adding and given.column == "breast_outcome":
            if worst([stored, given.value]) == stored:
                return None
            if not self._was_corrected(exam):
                return given.value
        problem = f"exam {exam.code} already has the outcome {stored}."
        raise given.row.error(given.column, f"{problem} {_NO_OVERWRITING}")

    def _was_corrected(self, exam: PlannedExam) -> bool:
        events = Event.objects.filter(scope=self.collection.scope_id, subject=exam.code)
        return events.filter(action="outcome corrected").exists()

    def check(self) -> None:
        """Raise RowError where rows contradict each other, an image or an earlier import."""
        for woman in self.women:
            patient, row = self.patients.get(woman.code), woman.split_row
            if patient and row and patient.split not in ("", row.split):
                problem = f"this woman is already in the {patient.split} split."
                raise row.error("split", f"{problem} {_NO_OVERWRITING}")
            for exam in woman.exams:
                check_exam(exam.rows)
                self._new_outcome(exam)
                for row in exam.rows:
                    if row.box:
                        place_box(row, exam, self.images[exam.code])
                stored, row = self.exams.get(exam.code), exam.row("date")
                if stored and row and stored.date not in (None, self._date(woman, exam)):
                    problem = f"exam {exam.code} was imported with another date."
                    raise row.error("date", f"{problem} {_NO_OVERWRITING}")

    def _date(self, woman: PlannedWoman, exam: PlannedExam) -> dt.date | None:
        date = exam.date
        return date and self.shifted(woman, date)

    def add(self) -> dict[Entry, Image]:
        """Store the women, and each exam that has an image. Hold the collection's scope."""
        self.check()
        kept = [
            (woman, exam)
            for woman in self.women
            for exam in woman.exams
            if exam.code in self.exams or any(entry.image for entry in exam.entries)
        ]
        self._add_women(dict.fromkeys(woman for woman, _ in kept))
        self._add_exams(kept)
        images = {
            entry: _image(entry, self.exams[exam.code])
            for _, exam in kept
            for entry in exam.entries
            if entry.image and entry.fate != Link.Fate.PRESENT
        }
        self.changes["images"] += len(Image.objects.bulk_create(images.values()))
        if images:
            vars(self).pop("images", None)
        return images

    def _add_women(self, women: Iterable[PlannedWoman]) -> None:
        new, changed = [], []
        for woman in women:
            split = getattr(woman.split_row, "split", "")
            patient = self.patients.get(woman.code)
            if patient is None:
                patient = Patient(collection=self.collection, code=woman.code, split=split)
                new.append(self.patients.setdefault(woman.code, patient))
            elif split and not patient.split:
                patient.split = split
                changed.append(patient)
        self.changes["women"] += len(Patient.objects.bulk_create(new))
        self.changes["splits"] += rewrite(changed, "split")

    def _add_exams(self, kept: Sequence[tuple[PlannedWoman, PlannedExam]]) -> None:
        exams, cases, outcomes, changed_exams, changed_cases = [], [], [], [], []
        for woman, planned in kept:
            date, context = self._date(woman, planned), planned.stated("context") or ""
            value = self._new_outcome(planned)
            exam = self.exams.get(planned.code)
            if exam is None:
                patient = self.patients[woman.code]
                exam = Exam(patient=patient, code=planned.code, date=date, age=planned.age)
                exams.append(self.exams.setdefault(exam.code, exam))
                cases.append(Case(exam=exam, context=context))
            else:
                if self._complete(exam, date, planned.stated("age") or exam.age or planned.age):
                    changed_exams.append(exam)
                # Text that is there may have been edited by the person who approved it.
                if context and not exam.case.context and not exam.case.context_approved:
                    exam.case.context = context
                    changed_cases.append(exam.case)
            if value:
                outcomes.append(Outcome(exam=exam, value=value))
        self.changes["exams"] += len(Exam.objects.bulk_create(exams))
        Case.objects.bulk_create(cases)
        Outcome.objects.bulk_create(
            outcomes,
            update_conflicts=True,
            unique_fields=["exam"],
            update_fields=["value", "derived"],
        )
        self.changes["outcomes"] += len(outcomes)
        rewrite(changed_exams, "date", "age")
        self.changes["contexts"] += rewrite(changed_cases, "context")

    def _complete(self, exam: Exam, date: dt.date | None, age: int | None) -> bool:
        dated, aged = bool(date and not exam.date), age != exam.age
        self.changes.update({"dates": int(dated), "ages": int(aged)})
        exam.date, exam.age = exam.date or date, age
        return dated or aged


def use_of(entry: Entry) -> str:
    assert entry.image
    return Image.Use.ASIDE.value if entry.aside_reason else entry.image.role


def _image(entry: Entry, exam: Exam) -> Image:
    image, header = entry.image, entry.heading.header
    assert image
    assert header
    return Image(
        exam=exam,
        sha256=image.sha256,
        pixel_key=image.pixel_key,
        fingerprint=image.fingerprint,
        source_key=entry.source_key,
        uid_key=entry.uid_key,
        study_key=entry.study_key,
        accession_key=entry.accession_key,
        raw_key=entry.raw_key,
        moved_from_raw=header.moved_from_raw,
        use=use_of(entry),
        aside_reason=entry.aside_reason,
        side=image.side,
        view=image.view,
        modifiers=list(image.modifiers),
        rows=image.rows,
        columns=image.columns,
        hanging=asdict(image.hanging),
        spacing=asdict(image.spacing) if image.spacing else None,
        lossy=image.lossy,
        machine=f"{image.make} {image.model}".strip(),
    )
