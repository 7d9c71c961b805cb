"""Gives each CAD report to its exam, and each finding to its image."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import chain

from cases.importing.files import SourceFile
from cases.importing.table import identifier
from readerstudy.jobs.pool import Pool
from scoring.imported.cad_sr import DAMAGED, Finding, Report, read_report
from scoring.imported.joining import MOVED
from scoring.imported.ledger import Ledger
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

# Fewer are read sooner than child processes start.
MANY_FILES = 100
UNKNOWN_IMAGE = "Its mark is left out: the library cannot tell which of its images that is on."
OUTSIDE = "Its mark is left out: it lies outside its image."


def read_reports(files: Sequence[SourceFile]) -> Iterator[Report | str]:
    """For each file its report, or why it cannot be read, or "" if it is of another kind."""
    if len(files) < MANY_FILES:
        yield from map(read_report, files)
        return
    with Pool() as pool:
        for result in chain.from_iterable(pool.map(read_report, files, lambda file: file.size)):
            yield DAMAGED if result is None else result


class ReportJoin:
    def __init__(self, ledger: Ledger) -> None:
        self.ledger, self.library = ledger, ledger.library
        self.hashes: set[str] = set()
        self.ignored = 0
        self.measure = ledger.reading.measure
        self.vendors: set[str] = set()
        self.algorithms: dict[str, str] = {}

    def add(self, files: Sequence[SourceFile], progress: Callable[[int], None]) -> None:
        placed = []
        for index, (file, report) in enumerate(zip(files, read_reports(files), strict=True)):
            progress(index)
            if not report:
                self.ignored += 1
            elif isinstance(report, str):
                self.ledger.unmatched.append(Line(file.name, None, "", "", report))
            elif report.sha256 not in self.hashes:
                self.hashes.add(report.sha256)
                try:
                    placed.append((file.name, report, self._exam(report)))
                except UnmatchedError as cause:
                    self.ledger.unmatched.append(_line(file.name, report, "", str(cause)))
                except AmbiguousError as cause:
                    raise ResultsError(f"{file.name}: {cause}") from None
        self._identify([report for _, report, _ in placed])
        for name, report, exam in placed:
            try:
                self._add(name, report, exam)
            except AmbiguousError as cause:
                raise ResultsError(f"{name}: {cause}") from None
        self.ledger.matched += len(placed)

    def _exam(self, report: Report) -> int:
        library = self.library
        by_images = {p.exam for uid in report.images for p in library.with_uid(uid)[0]}
        exams = by_images
        if len(exams) != 1 and identifier(report.study):
            exams = library.exams_called(report.study, by_images) or by_images
        # Only with the woman, since accession numbers repeat between hospitals.
        if not exams and (hers := library.exams_of(report.patient)):
            exams = library.exams_called(report.study, hers)
            exams = exams or library.exams_with_accession(report.accession, hers)
        if not exams:
            raise UnmatchedError("No exam has its images, its study UID or its accession number.")
        if len(exams) > 1:
            raise AmbiguousError(
                f"It fits {len(exams)} exams, and one exam must not get another's score. "
                "Leave this report out."
            )
        return min(exams)

    def _identify(self, reports: Sequence[Report]) -> None:
        """Settle what made the reports, and which of their numbers is the score."""
        versions = defaultdict(set)
        for report in reports:
            self.vendors.add(report.vendor)
            own = defaultdict(list)
            for name, version in report.algorithms:
                own[name].append(version)
            for name, stated in own.items():
                versions[name].add(" and ".join(stated))
        for name, all_stated in sorted(versions.items()):
            self.algorithms[name], *others = sorted(all_stated)
            if others:
                raise ResultsError(
                    f"The reports come from versions {self.algorithms[name]} and {others[0]} of "
                    f"{name}, and one scorer never mixes two models. Import each version apart."
                )
        if not self.measure:
            findings = [finding for report in reports for finding in report.findings]
            probable = sum(finding.probability is not None for finding in findings)
            certain = sum(finding.certainty is not None for finding in findings)
            if findings and not (probable or certain):
                raise ResultsError(
                    "The findings have neither a probability of cancer nor a certainty. Choose "
                    "another measure as the score, such as their count."
                )
            self.measure = "probability" if probable >= certain else "certainty"

    def _add(self, name: str, report: Report, exam: int) -> None:
        said = self.ledger.said[exam]
        if report.failure:
            said.failure = report.failure
            return
        count = 0
        for uid, side in report.images.items():
            found, is_twin = self.library.with_uid(uid)
            hers = [picture for picture in found if picture.exam == exam]
            pictures = [picture for picture in hers if not picture.is_aside]
            if found and not pictures:
                continue
            if len(pictures) > 1 and not is_twin:
                pictures = []
            if pictures:
                subject = Subject(Level.MARK, pictures[0].side, pictures[0].id)
            else:
                subject = Subject(Level.MARK, side, uid)
                said.sides_in_doubt |= any(p.relabelled for p in self.library.pictures_of[exam])
            findings = [finding for finding in report.findings if finding.image == uid]
            count += sum(map(self._is_shown, findings))
            if self.measure in ("probability", "certainty"):
                # The algorithms ran and found nothing, which is the bottom of a scale in percent.
                for score in [getattr(finding, self.measure) for finding in findings] or [0]:
                    said.add(subject, score)
                    if score is None:
                        said.failure = f"A finding in the vendor's report has no {self.measure}."
            for finding in filter(self._is_shown, findings):
                if cause := self._mark(finding, exam, pictures, is_twin):
                    code = self.library.exams[exam].code
                    self.ledger.remarks.append(_line(name, report, code, cause))
        if self.measure in ("impression", "count"):
            said.add(WHOLE_CASE, count if self.measure == "count" else report.impression)

    def _is_shown(self, finding: Finding) -> bool:
        return self.ledger.reading.optional_marks or not finding.is_optional

    def _mark(self, finding: Finding, exam: int, pictures: list[Picture], is_twin: bool) -> str:
        """Place it, or say why not."""
        if not pictures:
            return UNKNOWN_IMAGE
        if self.measure in ("probability", "certainty"):
            score = getattr(finding, self.measure)
        else:
            score = finding.certainty if finding.probability is None else finding.probability
        for picture in pictures:
            if is_twin and picture.id in self.library.moved_from_raw:
                return MOVED
            if not (box := box_on(picture, finding.corners)):
                return OUTSIDE
            self.ledger.said[exam].mark(picture, box, score)
        return ""


def _line(name: str, report: Report, code: str, cause: str) -> Line:
    identifiers = ", ".join(filter(None, (report.patient, report.accession, report.study)))
    return Line(name, None, identifiers, code, cause)
