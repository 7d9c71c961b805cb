"""Gives each row of a table to its exam, breast or image. Every identifier in a row must fit."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Set
from functools import cache, lru_cache
from typing import NamedTuple

from cases.importing.table import identifier
from scoring.imported.filenames import plain_path
from scoring.imported.ledger import Ledger, Said
from scoring.imported.rows import Row
from scoring.imported.statements import (
    WHOLE_CASE,
    AmbiguousError,
    Level,
    Line,
    Picture,
    ResultsError,
    Subject,
    UnmatchedError,
    box_on,
)

CORRECTED = "Its mark is left out: a side or view of this exam was corrected, so name the file."
MOVED = "Its mark is left out: it is on the For Processing image, whose pixels lie otherwise."


class Named(NamedTuple):
    """The images that a row's file or UID fits, by exam."""

    pictures: dict[int, list[Picture]]
    is_folder: bool = False
    is_twin: bool = False


class TableJoin:
    def __init__(self, ledger: Ledger, name: str, fields: Set[str]) -> None:
        self.ledger, self.library, self.name, self.fields = ledger, ledger.library, name, fields
        self._has_marks = "xmin" in fields or "centre_x" in fields
        self._exams = cache(self._exams_named)
        # A name such as L_CC.dcm comes again and again, and fits every exam.
        self._images = lru_cache(256)(self._images_named)

    def add(self, rows: Iterable[Row], progress: Callable[[int], None]) -> None:
        for index, row in enumerate(rows):
            if not index % 2000:
                progress(index)
            try:
                self._add(row)
            except UnmatchedError as cause:
                line = Line(self.name, row.number, row.identifiers, "", str(cause))
                self.ledger.unmatched.append(line)
            except AmbiguousError as cause:
                where = f"{self.name}, row {row.number} ({row.identifiers})"
                raise ResultsError(f"{where}: {cause}") from None
            else:
                self.ledger.matched += 1

    def _exams_named(self, patient: str, exam: str, accession: str, study: str) -> Set[int] | None:
        """None if the row leaves it open."""
        found: Set[int] | None = None
        if identifier(patient) and not (found := self.library.exams_of(patient)):
            if patient in self.library.padded_patients:
                raise UnmatchedError(
                    "No woman has this patient id, but one has it with leading zeros, which a "
                    "spreadsheet may have dropped."
                )
            raise UnmatchedError("No woman has this patient id.")
        for what, name, find in (
            ("id", exam, self.library.exams_called),
            ("accession number", accession, self.library.exams_with_accession),
            ("study UID", study, self.library.exams_called),
        ):
            if name and identifier(name):
                whose = "exam that the row's other identifiers fit" if found else "exam"
                if not (found := find(name, found)):
                    raise UnmatchedError(f"No {whose} is known by this {what}.")
        return found

    def _images_named(self, file: str, uid: str) -> Named | None:
        named = None
        if uid and identifier(uid):
            pictures, is_twin = self.library.with_uid(uid)
            if not pictures:
                raise UnmatchedError("No image has this SOP Instance UID.")
            named = Named(_by_exam(pictures), is_twin=is_twin)
        # A UID says it all, and the vendor may have renamed the file.
        elif file and identifier(file):
            pictures, is_folder = self.library.with_name(file)
            named = Named(_by_exam(pictures), is_folder)
            if not pictures:
                # Files are often named by their UID, which outlives the link table.
                pictures, is_twin = self.library.with_uid(plain_path(file).rpartition("/")[2])
                named = Named(_by_exam(pictures), is_twin=is_twin)
            if not pictures:
                raise UnmatchedError(
                    "No image has this file name."
                    if self.library.file_names
                    else "The link table is erased, and file names with it. Join by other columns."
                )
        return named

    def _exam(self, row: Row, named: Named | None) -> int:
        exams = self._exams(row.patient, row.exam, row.accession, row.study_uid)
        if named:
            exams = named.pictures.keys() if exams is None else _within(exams, named)
            if not exams:
                raise UnmatchedError("Its image belongs to another woman or exam than it names.")
        if exams is None:
            raise UnmatchedError("It has no identifier.")
        if row.date:
            known = self.library.exams
            is_pinned = named or any(map(identifier, (row.exam, row.accession, row.study_uid)))
            undated = {exam for exam in exams if known[exam].date is None}
            exams = {exam for exam in exams if self.library.is_on(exam, row.date)}
            exams |= undated if is_pinned else set()
            if not exams:
                raise UnmatchedError(
                    "The library has no date for her exam. Leave the date's column out."
                    if undated
                    else "No exam that the row's other identifiers fit is on this date."
                )
        if len(exams) > 1:
            if len({self.library.exams[exam].woman for exam in exams}) > 1:
                raise AmbiguousError(
                    f"It fits {len(exams):,} exams of several women. Add a column for the "
                    "patient, or give more of the file's path."
                )
            raise AmbiguousError(
                f"It fits {len(exams)} exams of one woman, and one exam must not get another's "
                "score. Add a column for the accession number, the exam or its date."
            )
        return next(iter(exams))

    def _add(self, row: Row) -> None:
        named = self._images(row.file, row.sop_uid)
        exam = self._exam(row, named)
        hers = self.library.pictures_of[exam]
        in_doubt = False
        if named and not named.is_folder:
            pictures = _named_pictures(row, named, exam)
            subject = Subject(Level.IMAGE, pictures[0].side, pictures[0].id)
        else:
            in_doubt = any(picture.relabelled for picture in hers)
            subject, pictures = _by_slot(row, named.pictures[exam] if named else hers, in_doubt)
        marks = self._marks(row, exam, pictures, named, in_doubt) if row.box else []
        said = self.ledger.said[exam]
        for picture, box in marks:
            said.mark(picture, box, row.mark_score if "mark_score" in self.fields else row.score)
        self._add_scores(said, row, subject)
        is_wide = row.left_score is not None or row.right_score is not None
        if (in_doubt and row.side) or (is_wide and any(p.relabelled for p in hers)):
            said.sides_in_doubt = True

    def _marks(
        self, row: Row, exam: int, pictures: list[Picture], named: Named | None, in_doubt: bool
    ) -> list[tuple[Picture, list[int]]]:
        assert row.box
        is_twin = bool(named and named.is_twin)
        if in_doubt or (is_twin and any(p.id in self.library.moved_from_raw for p in pictures)):
            code, cause = self.library.exams[exam].code, CORRECTED if in_doubt else MOVED
            self.ledger.remarks.append(Line(self.name, row.number, row.identifiers, code, cause))
            return []
        if len(pictures) > 1 and not is_twin:
            raise AmbiguousError(
                f"Its mark fits {len(pictures)} images. Name the file or UID, or side and view."
            )
        marks = []
        for picture in pictures:
            size = f"{picture.columns} pixels wide and {picture.rows} high"
            stated = (row.image_width or picture.columns, row.image_height or picture.rows)
            if stated != (picture.columns, picture.rows):
                raise AmbiguousError(f"Its image is {size} here. Give marks in those pixels.")
            if not (box := box_on(picture, row.box)):
                raise AmbiguousError(
                    f"Its mark lies outside its image, which is {size}. Give it in those pixels, "
                    "with x counting columns from the left and y rows from the top."
                )
            marks.append((picture, box))
        return marks

    def _add_scores(self, said: Said, row: Row, subject: Subject) -> None:
        fields, mark = self.fields, Subject(Level.MARK, subject.side, subject.image)
        if "case_score" in fields:
            said.add(WHOLE_CASE, row.case_score)
        if "left_score" in fields:
            said.add(Subject(Level.BREAST, "L"), row.left_score)
        if "right_score" in fields:
            said.add(Subject(Level.BREAST, "R"), row.right_score)
        if "breast_score" in fields and subject.side:
            said.add(Subject(Level.BREAST, subject.side), row.breast_score)
        if row.mark_score is not None or (row.box and "mark_score" in fields):
            said.add(mark, row.mark_score)
        if "score" not in fields or (subject == WHOLE_CASE and "case_score" in fields):
            return
        if row.box and "mark_score" not in fields:
            said.add(mark, row.score)
        # Among marks, a row with neither box nor score only says that nothing was found.
        elif row.score is not None or not self._has_marks:
            said.add(subject, row.score)


def _by_exam(pictures: Iterable[Picture]) -> dict[int, list[Picture]]:
    groups = defaultdict(list)
    for picture in dict.fromkeys(pictures):
        groups[picture.exam].append(picture)
    return groups


def _within(exams: Set[int], named: Named) -> set[int]:
    return {exam for exam in exams if exam in named.pictures}


def _fits(row: Row, picture: Picture) -> bool:
    return (row.side or picture.side, row.view or picture.view) == (picture.side, picture.view)


def _usable(pictures: list[Picture]) -> list[Picture]:
    if not (usable := [picture for picture in pictures if not picture.is_aside]):
        raise UnmatchedError("Its image is set aside, so no reader or scorer is shown it.")
    return usable


def _named_pictures(row: Row, named: Named, exam: int) -> list[Picture]:
    pictures = _usable(named.pictures[exam])
    if not (fitting := [p for p in pictures if p.relabelled or _fits(row, p)]):
        raise AmbiguousError(
            f"Its image is {pictures[0].side} {pictures[0].view} in the library. Correct "
            "whichever is wrong, or leave the columns for side and view out."
        )
    # One For Processing image may have been processed in several ways.
    if len(fitting) > 1 and not named.is_twin:
        raise AmbiguousError(f"It fits {len(fitting)} images. Give more of the file's path.")
    return fitting


def _by_slot(row: Row, hers: list[Picture], in_doubt: bool) -> tuple[Subject, list[Picture]]:
    if row.view and not row.side:
        raise AmbiguousError("It has a view but no side. Give the side.")
    if in_doubt:
        pictures = []
    elif not (pictures := [picture for picture in hers if _fits(row, picture)]):
        raise UnmatchedError(f"Its exam has no image of this {'view' if row.view else 'breast'}.")
    else:
        pictures = _usable(pictures)
    if not row.side:
        return WHOLE_CASE, pictures
    if not row.view:
        return Subject(Level.BREAST, row.side), pictures
    return Subject(
        Level.IMAGE, row.side, pictures[0].id if len(pictures) == 1 else row.view
    ), pictures
