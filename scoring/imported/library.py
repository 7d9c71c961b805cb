"""Finds a collection's exams and images by their source identifiers.

Each index is built when it is first asked. All but file names, and exam ids without a patient,
rest on HMACs and so outlive the link table.
"""

import datetime as dt
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator, Set
from functools import cache, cached_property, partial
from typing import Any, NamedTuple

from cases.imaging.keyed import date_shift
from cases.importing.codes import exam_code, header_key, woman_code
from cases.importing.table import identifier
from cases.models import Collection, Exam, Image, Link
from scoring.imported.filenames import FileNames, plain_path
from scoring.imported.statements import Picture

_AT_ONCE = 10_000


class Visit(NamedTuple):
    """An exam in the library."""

    code: str
    woman: str
    date: dt.date | None


class Library:
    def __init__(self, collection: Collection) -> None:
        self.collection = collection
        exams = Exam.objects.filter(patient__collection=collection)
        rows = exams.values_list("pk", "code", "patient__code", "date")
        self.exams = {row[0]: Visit(*row[1:]) for row in rows.iterator(_AT_ONCE)}
        self._pictures: dict[int, Picture] = {}
        self.pictures_of: dict[int, list[Picture]] = defaultdict(list)
        facts = self._images("exam", "side", "view", "rows", "columns", "use", "relabelled")
        for pk, exam, side, view, height, width, use, relabelled in facts:
            # An import of cases may be adding exams just now.
            if exam in self.exams:
                aside = use == "aside"
                picture = Picture(
                    pk, exam, side, sys.intern(view), height, width, aside, relabelled
                )
                self._pictures[pk] = picture
                self.pictures_of[exam].append(picture)
        self._shift = cache(partial(date_shift, bytes.fromhex(collection.key)))

    def _images(self, *columns: str, **conditions: Any) -> Iterator[tuple[Any, ...]]:
        images = Image.objects.filter(exam__patient__collection=self.collection, **conditions)
        return images.values_list("pk", *columns).iterator(_AT_ONCE)

    def _links(self, column: str) -> Iterator[tuple[int, str]]:
        links = Link.objects.filter(run__collection=self.collection, image__isnull=False)
        return links.exclude(**{column: ""}).values_list("image", column).iterator(_AT_ONCE)

    def _known(self, pairs: Iterable[tuple[Any, ...]]) -> Iterator[tuple[str, Picture]]:
        return ((key, self._pictures[pk]) for pk, key in pairs if key and pk in self._pictures)

    def _exams_by(self, pairs: Iterable[tuple[Any, ...]]) -> dict[str, set[int]]:
        index = defaultdict(set)
        for key, picture in self._known(pairs):
            index[key].add(picture.exam)
        return index

    def _pictures_by(self, column: str) -> dict[str, list[Picture]]:
        index = defaultdict(list)
        for key, picture in self._known(self._images(column)):
            index[key].append(picture)
        return index

    @cached_property
    def _by_woman(self) -> dict[str, set[int]]:
        index = defaultdict(set)
        for pk, exam in self.exams.items():
            index[exam.woman].add(pk)
        return index

    @cached_property
    def _by_code(self) -> dict[str, int]:
        return {exam.code: pk for pk, exam in self.exams.items()}

    @cached_property
    def _by_label(self) -> dict[str, set[int]]:
        """What a case table called the exam, or else its Study Instance UID."""
        return self._exams_by((pk, label.strip().casefold()) for pk, label in self._links("exam"))

    @cached_property
    def _by_accession(self) -> dict[str, set[int]]:
        return self._exams_by(self._images("accession_key"))

    @cached_property
    def _with_accession(self) -> set[int]:
        return set().union(*self._by_accession.values())

    @cached_property
    def _by_study(self) -> dict[str, set[int]]:
        return self._exams_by(self._images("study_key"))

    @cached_property
    def _by_uid(self) -> dict[str, list[Picture]]:
        return self._pictures_by("uid_key")

    @cached_property
    def _by_raw_uid(self) -> dict[str, list[Picture]]:
        return self._pictures_by("raw_key")

    @cached_property
    def moved_from_raw(self) -> set[int]:
        return {pk for (pk,) in self._images(moved_from_raw=True)}

    @cached_property
    def file_names(self) -> FileNames:
        return FileNames(self._known(self._links("name")))

    @cached_property
    def padded_patients(self) -> set[str]:
        """The numbers that a spreadsheet makes of the identifiers with leading zeros."""
        return {label.lstrip("0") for _, label in self._links("patient") if label[0] == "0"}

    def exams_of(self, patient: str) -> Set[int]:
        """By her source identifier, or by her code here."""
        code = woman_code(self.collection, "patient", identifier(patient))
        return self._by_woman.get(code) or self._by_woman.get(patient) or set()

    def exams_called(self, name: str, among: Set[int] | None) -> set[int]:
        """By a case table's id, the accession number, the Study Instance UID or the code here."""
        key = identifier(name)
        sets = [
            self._by_label.get(key),
            self._by_accession.get(header_key(self.collection, "accession", key)),
            self._by_study.get(header_key(self.collection, "study", key)),
        ]
        codes = [name]
        if among:
            woman = self.exams[min(among)].woman
            codes += [
                exam_code(self.collection, woman, *k) for k in (("exam", key), ("study", name))
            ]
        sets.append({self._by_code[code] for code in codes if code in self._by_code})
        return {pk for found in sets if found for pk in (found & among if among else found)}

    def exams_with_accession(self, number: str, among: Set[int] | None) -> set[int]:
        """An exam that has one of its own is not found by an id that merely looks the same."""
        key = header_key(self.collection, "accession", identifier(number))
        exact = self._by_accession.get(key, ())
        named = self.exams_called(number, among)
        return {exam for exam in named if exam in exact or exam not in self._with_accession}

    def is_on(self, exam: int, date: dt.date) -> bool:
        visit = self.exams[exam]
        return visit.date is not None and visit.date - self._shift(visit.woman) == date

    def with_uid(self, uid: str) -> tuple[list[Picture], bool]:
        """The images with this SOP Instance UID; or else, with True, those made from it."""
        key = header_key(self.collection, "uid", uid)
        if found := self._by_uid.get(key):
            return found, False
        return self._by_raw_uid.get(key, []), True

    def with_name(self, cell: str) -> tuple[list[Picture], bool]:
        """The images with this file name; or else, with True, those in such a folder."""
        names, path = self.file_names, plain_path(cell)
        if found := names.files(path) or ("/" in path and names.moved(path)):
            return found, False
        return names.folders(path), True
