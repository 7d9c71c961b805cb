"""Collects what the files say of each exam, and combines it into one result."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from statistics import mean, median
from typing import Any

from scoring.imported.library import Library
from scoring.imported.options import Reading
from scoring.imported.statements import (
    WHOLE_CASE,
    AmbiguousError,
    Level,
    Line,
    Picture,
    ResultsError,
    Subject,
)

MAX_MARKS_PER_CASE = 1000
NOT_SCORED = "The vendor's results do not cover this case."
_RULES: dict[str, Callable[[Sequence[float]], float]] = {
    "max": max,
    # Exact, so that the order of the rows changes nothing.
    "mean": mean,
    "median": median,
    "breast_mean": mean,
}


@dataclass(slots=True)
class Said:
    """All that was said of one exam. A subject with no scores had only empty cells."""

    scores: dict[Subject, list[float]] = field(default_factory=dict)
    marks: list[tuple[Picture, list[int], float | None]] = field(default_factory=list)
    failure: str = ""
    # A side was taken from the vendor's word, though a person has corrected the exam's.
    sides_in_doubt: bool = False

    def add(self, subject: Subject, score: float | None) -> None:
        scores = self.scores.setdefault(subject, [])
        if score is not None:
            # Adding zero turns the -0.0 of a negated scale into 0.0.
            scores.append(score + 0.0)

    def mark(self, picture: Picture, box: list[int], score: float | None) -> None:
        if len(self.marks) == MAX_MARKS_PER_CASE:
            raise AmbiguousError(f"Its case has over {MAX_MARKS_PER_CASE:,} marks. Keep fewer.")
        self.marks.append((picture, box, None if score is None else score + 0.0))

    def above(self, subject: Subject) -> Iterator[Subject]:
        """The wider subjects that have scores of their own, the narrowest first."""
        level, side, image = subject
        wider = Subject(Level.IMAGE, side, image), Subject(Level.BREAST, side), WHOLE_CASE
        return (one for one in wider[3 - level :] if self.scores.get(one))


class Ledger:
    def __init__(self, library: Library, reading: Reading) -> None:
        self.library, self.reading = library, reading
        self.said: dict[int, Said] = defaultdict(Said)
        self.unmatched: list[Line] = []
        self.remarks: list[Line] = []
        self.matched = 0
        # The levels that the cases' and the breasts' scores are made from.
        self.case_levels: set[Level] = set()
        self._breast_levels: set[Level] = set()

    def results(self) -> Iterator[dict[str, Any]]:
        """The fields of an `ImportedScore` for each exam that was spoken of, by code."""
        self._choose_levels()
        for exam in sorted(self.said, key=lambda pk: self.library.exams[pk].code):
            yield {"exam_id": exam, **self._result(exam, self.said.pop(exam))}

    def _choose_levels(self) -> None:
        """A level that anywhere lies under a wider score may be on another scale, and so never
        stands in for a missing one."""
        scored, under_any, under_part = set(), set(), set()
        for said in self.said.values():
            levels = {subject.level for subject, scores in said.scores.items() if scores}
            scored |= levels
            if len(levels) > 1:
                for subject, scores in said.scores.items():
                    if scores and (wider := next(said.above(subject), None)):
                        under_any.add(subject.level)
                        if wider.level:
                            under_part.add(subject.level)
        self.case_levels = scored - under_any
        self._breast_levels = scored - under_part - {Level.CASE}

    def _result(self, exam: int, said: Said) -> dict[str, Any]:
        if said.failure:
            return {"failure": said.failure}
        sides = defaultdict(list)
        for picture in self.library.pictures_of[exam]:
            if not picture.is_aside:
                sides[picture.side].append(picture.id)
        rule = _RULES[self.reading.combine]
        values = {s: v[0] if len(v) == 1 else rule(v) for s, v in said.scores.items() if v}
        gaps = [
            subject
            for subject in said.scores.keys() - values.keys()
            if (not subject.side or subject.side in sides or said.sides_in_doubt)
        ]
        parts = [subject for subject in values if subject.level in self.case_levels]
        if not parts:
            return {"failure": "The vendor's results name this case, but give it no score."}
        if any(g.level in self.case_levels and g.level and not any(said.above(g)) for g in gaps):
            return {"failure": "The vendor's score is empty for a breast or image of this case."}
        self._check(exam, said, parts, sides)
        by_side = _by_side((part, values[part]) for part in parts)
        if self.reading.combine == "breast_mean":
            score = max(map(rule, by_side.values()))
        else:
            score = rule([values[part] for part in parts])
        pairs = ((s, value) for s, value in values.items() if s.level in self._breast_levels)
        lacking = {gap.side for gap in gaps if gap.level in self._breast_levels}
        breasts = {
            side: rule(scores)
            for side, scores in sorted(_by_side(pairs).items())
            if side in sides and side not in lacking and not said.sides_in_doubt
        }

        def nearest(picture: Picture) -> float:
            wider = next(said.above(Subject(Level.MARK, picture.side, picture.id)), None)
            return values[wider] if wider else score

        marks = {(p.id, *box, nearest(p) if own is None else own) for p, box, own in said.marks}
        names = ("image", "x", "y", "width", "height", "score")
        return {
            "score": score,
            "breasts": breasts,
            "sides": {side: sorted(sides[side]) for side in breasts},
            "marks": [dict(zip(names, mark, strict=True)) for mark in sorted(marks)],
        }

    def _check(self, exam: int, said: Said, parts: list[Subject], sides: Iterable[str]) -> None:
        code, reading = self.library.exams[exam].code, self.reading
        if reading.lowest is not None and reading.highest is not None:
            for score in (reading.sign * s + 0.0 for part in parts for s in said.scores[part]):
                if not reading.lowest <= score <= reading.highest:
                    raise ResultsError(
                        f"Case {code} has the score {score:g}, outside the scale of "
                        f"{reading.lowest:g} to {reading.highest:g}. Correct the scale; or, if "
                        "that number stands for a failure, empty its cells."
                    )
        remarks = []
        if any(part.level < Level.MARK and len(set(said.scores[part])) > 1 for part in parts):
            remarks.append("It has different scores for one case, breast or image: they combine.")
        scored = {part.side for part in parts}
        if len(scored) == 1 and "" not in scored and scored != set(sides):
            remarks.append("Its score rests on one breast alone.")
        if said.sides_in_doubt:
            remarks.append("A side or view was corrected here, so its breasts get no scores.")
        self.remarks += [Line("", None, "", code, remark) for remark in remarks]


def _by_side(pairs: Iterable[tuple[Subject, float]]) -> dict[str, list[float]]:
    sides = defaultdict(list)
    for subject, value in pairs:
        sides[subject.side].append(value)
    return sides
