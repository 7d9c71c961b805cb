"""A study's long table of reads: what is analysed, and what an archive holds as reads.csv."""

from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from functools import cached_property
from operator import itemgetter
from typing import Any, Literal, NamedTuple

from analysis import hits, roster
from analysis.schedule import marks_of, revisions_of
from analysis.sealed import SealedStudy, Values, derived
from analysis.study_ai import StudyAI, all_models, study_ai
from readerstudy import stats
from readerstudy.stats import STANDALONE
from readerstudy.tables import write_csv
from studies.form import RECALL
from studies.plan import Plan
from studies.scheduling import AIDED, TRAINING

AI = "AI"
Failures = Literal["", "recalled", "cleared", "dropped"]


class Row(NamedTuple):
    reader: str
    modality: str
    case: str
    truth: int
    score: float
    stratum: str
    birads_screen: int | None
    birads_forced: str | None
    recall: int | None
    localized: int | None
    patient: str
    position: int | None
    seconds: float | None
    weight: float


class History(NamedTuple):
    """One read, with what it answers and its revisions from first to last."""

    assignment: Values
    reader: str
    modality: str
    case: Values
    revisions: list[Values]


@dataclass(frozen=True)
class Choices:
    """What enters the table. The defaults are the primary analysis's."""

    first_answers: bool = False
    signed_only: bool = False
    keep_withdrawn: bool = False
    keep_excluded: bool = False
    first_truth: bool = False
    # What a case that the AI failed on counts as. By default it leaves the AI's comparisons.
    ai_failures: Failures = ""
    # Another model's run, to stand as the AI.
    run: int | None = None
    threshold: float | None = None
    # For the rules of a hit, if not the protocol's.
    plan: Plan | None = None


@dataclass(frozen=True)
class StudyReads:
    rows: list[Row]
    # The run, even if it has no rows because it is unfinished or scored nothing.
    ai: StudyAI | None
    # What entered the table and what did not.
    counts: dict[str, int]

    def csv(self) -> bytes:
        return write_csv(Row._fields, self.rows).encode()

    @cached_property
    def reads(self) -> stats.Reads:
        return as_reads(self.rows)

    @cached_property
    def decisions(self) -> stats.Reads:
        """An AI with no threshold makes no decisions, so these are then the readers' alone."""
        deciding = [row for row in self.rows if row.recall is not None]
        return as_reads(deciding) if 0 < len(deciding) < len(self.rows) else self.reads

    @cached_property
    def of_read_cases(self) -> "StudyReads":
        """Without the AI's scores of cases that no reader has read."""
        read = {row.case for row in self.rows if row.modality != STANDALONE}
        rows = [row for row in self.rows if row.case in read]
        return self if len(rows) == len(self.rows) else replace(self, rows=rows)


def as_reads(rows: list[Row]) -> stats.Reads:
    columns: dict[str, Any] = dict(zip(Row._fields, zip(*rows, strict=True), strict=True))
    del columns["position"], columns["birads_screen"]
    return stats.Reads.from_columns(**columns)


@derived
def histories(study: SealedStudy) -> list[History]:
    """Every read, by reader, arm and case: also those that the analysis leaves out."""
    assignments, cases = study.all("studies.assignment"), study.all("studies.studycase")
    enrolments, arms = study.all("studies.enrolment"), study.all("studies.arm")
    revisions, place = revisions_of(study), itemgetter("enrolment_id", "arm_id", "case_id")
    return [
        History(
            assignments[pk], enrolments[who]["code"], arms[arm]["code"], cases[case], revisions[pk]
        )
        for who, arm, case, pk in sorted((*place(assignments[pk]), pk) for pk in revisions)
    ]


@derived
def case_facts(study: SealedStudy) -> dict[str, dict[str, Any]]:
    """By the code of every case, analysed or not, the columns that all its rows share."""
    return _facts(study, roster.truths(study))


def _facts(study: SealedStudy, truths: dict[int, Values]) -> dict[str, dict[str, Any]]:
    return {
        case["code"]: {
            "case": case["code"],
            "patient": case["patient"],
            "truth": int(truths[pk]["outcome"] == "cancer"),
            "stratum": truths[pk]["stratum"],
            "weight": truths[pk]["weight"],
        }
        for pk, case in study.all("studies.studycase").items()
    }


def is_aided(study: SealedStudy) -> bool:
    return AIDED in study.protocol["arms"]


def plan_of(study: SealedStudy) -> Plan:
    return Plan(**study.protocol["plan"])


def study_reads(study: SealedStudy, choices: Choices | None = None) -> StudyReads:
    """The latest revision of each read that counts, then the AI's scores.

    Left out are training, withdrawn readers, and cases that are excluded or still in reserve.
    Where readers stand against the AI alone, so is a case that it failed on, for both sides.
    """
    return _table(study, choices) if choices else _primary(study)


@derived
def _primary(study: SealedStudy) -> StudyReads:
    return _table(study, Choices())


def _table(study: SealedStudy, choices: Choices) -> StudyReads:
    standings, cases = roster.standings(study), study.all("studies.studycase")
    counted = {roster.ANALYSED, roster.EXCLUDED} if choices.keep_excluded else {roster.ANALYSED}
    current = {pk: cases[pk]["code"] for pk, one in standings.items() if one in counted}
    withdrawn = set() if choices.keep_withdrawn else study.withdrawn()
    signed = study.signature_of()

    fates: dict[str, list[History]] = defaultdict(list)
    for read in histories(study):
        if read.modality == TRAINING:
            fate = "training"
        elif read.assignment["enrolment_id"] in withdrawn:
            fate = "withdrawn"
        elif choices.signed_only and read.revisions[-1]["record"] not in signed:
            fate = "unsigned"
        else:
            fate = "active" if read.assignment["case_id"] in current else "excluded"
        fates[fate].append(read)
    active = fates["active"]
    ai = _chosen_ai(study, choices)
    scores = _usable_scores(ai, list(current.values()), {read.case["code"] for read in active})
    failed = set(current.values()) - scores.keys() if scores else set()
    leaves = choices.ai_failures == "dropped" or not (is_aided(study) or choices.ai_failures)
    kept = [one for one in active if one.case["code"] not in failed] if leaves else active

    truths = roster.first_truths(study) if choices.first_truth else roster.truths(study)
    facts, plan = _facts(study, truths), choices.plan or plan_of(study)
    judge = hits.Judge(study, plan, truths)
    rows, unmarked = _reader_rows(study, kept, facts, judge, 0 if choices.first_answers else -1)
    if ai and scores:
        rows += _ai_rows(ai, scores, facts, judge, plan)
        if choices.ai_failures in ("recalled", "cleared"):
            rows += _stand_ins(rows, ai, sorted(failed), facts, judge, choices.ai_failures)
    assigned = sum(
        one["enrolment_id"] not in withdrawn and one["case_id"] in current
        for one in study.all("studies.assignment").values()
    )
    tally = Counter(standings.values())
    corrected = {one["case_id"] for one in study.all("studies.correction").values()}
    counts = {
        "cases": len(current),
        "readers": len({read.reader for read in kept}),
        "reads": len(kept),
        "amended_reads": sum(len(read.revisions) > 1 for read in kept),
        "unsigned_reads": sum(read.revisions[-1]["record"] not in signed for read in kept),
        "unread": assigned - len(active),
        "unmarked_recalls": unmarked,
        "withdrawn_readers": len(withdrawn),
        "withdrawn_reads": len(fates["withdrawn"]),
        "training_reads": len(fates["training"]),
        "excluded_cases": tally[roster.EXCLUDED],
        "excluded_reads": len(fates["excluded"]),
        "replacements": len(roster.replaced(study).keys() & current.keys()),
        "unused_reserves": tally[roster.RESERVE],
        "corrected_cases": len(corrected & current.keys()),
        "ai_failures": len(failed),
        "ai_failure_reads": len(active) - len(kept),
    }
    return StudyReads(rows, ai, counts)


def _chosen_ai(study: SealedStudy, choices: Choices) -> StudyAI | None:
    ai = study_ai(study)
    if choices.run is not None:
        ai = next(model for model in all_models(study) if model.run_id == choices.run)
    if ai and choices.threshold is not None:
        return replace(ai, threshold=choices.threshold, basis="")
    return ai


def _usable_scores(ai: StudyAI | None, cases: list[str], read: set[str]) -> dict[str, float]:
    """Empty unless the run is finished, and leaves the readers at least one case."""
    if ai is None or not ai.finished:
        return {}
    given = ((code, ai.scores.get(code, {}).get("score")) for code in cases)
    scores = {code: score for code, score in given if score is not None}
    return {} if read and read.isdisjoint(scores) else scores


Facts = dict[str, dict[str, Any]]


def _reader_rows(
    study: SealedStudy, reads: list[History], facts: Facts, judge: hits.Judge, revision: int
) -> tuple[list[Row], int]:
    """Also how many recalls of a boxed cancer are a miss for want of any mark."""
    marks = marks_of(study)
    # Someone who never marks, where marks are optional, has not missed every lesion.
    marking = {read.reader for read in reads if read.revisions[revision]["record"] in marks}
    if study.protocol["localization"]:
        # But one who had to mark each recall, and recalled nobody, has.
        recalling = {x.reader for x in reads if x.revisions[revision]["screening"] == RECALL}
        marking |= {read.reader for read in reads} - recalling
    rows, unmarked = [], 0
    for read in reads:
        one, code = read.revisions[revision], read.case["code"]
        own, recall = marks.get(one["record"], ()), one["screening"] == RECALL
        hit = judge(code, own) if read.reader in marking else None
        unmarked += hit is not None and recall and not own
        rows.append(
            Row(
                reader=read.reader,
                modality=read.modality,
                score=one["suspicion"],
                birads_screen=one["screening"],
                birads_forced=one["forced"],
                recall=int(recall),
                localized=hit,
                position=read.assignment["position"],
                # Correcting an answer takes moments, and says nothing of the time to read.
                seconds=read.revisions[0]["seconds"],
                **facts[code],
            )
        )
    return rows, unmarked


def _ai_row(score: float, recall: int | None, hit: int | None, case: dict[str, Any]) -> Row:
    blank: dict[str, Any] = dict.fromkeys(("birads_screen", "birads_forced", "position", "seconds"))
    return Row(AI, STANDALONE, score=score, recall=recall, localized=hit, **blank, **case)


def _ai_rows(
    ai: StudyAI, scores: dict[str, float], facts: Facts, judge: hits.Judge, plan: Plan
) -> list[Row]:
    marking = any(ai.scores[code]["marks"] for code in scores)
    return [
        _ai_row(
            score,
            ai.recall(score),
            judge(code, hits.best_marks(ai.scores[code], plan)) if marking else None,
            facts[code],
        )
        for code, score in scores.items()
    ]


def _stand_ins(
    rows: list[Row], ai: StudyAI, failed: list[str], facts: Facts, judge: hits.Judge, fate: str
) -> list[Row]:
    """Failed cases as the most suspicious of all, or the least, and with no mark."""
    scored = [row for row in rows if row.modality == STANDALONE]
    marking, recalled = any(row.localized is not None for row in scored), fate == "recalled"
    score = 1 + max(abs(row.score) for row in scored) * 2
    recall = None if ai.threshold is None else int(recalled)
    return [
        _ai_row(
            score if recalled else -score, recall, judge(code, ()) if marking else None, facts[code]
        )
        for code in failed
    ]
