"""An analysis that the plan did not foresee."""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace

import numpy as np

from analysis.findings import secondary, wording
from analysis.findings.question import Plain, Question
from analysis.findings.subgroups import by_trait, traits
from analysis.reads import AI, Choices, Failures, StudyReads, study_reads
from analysis.sealed import SealedStudy
from analysis.study_ai import all_models
from readerstudy import stats
from readerstudy.errors import RefusedError
from readerstudy.stats import STANDALONE
from readerstudy.stats.reads import Series
from studies.plan import Plan
from studies.scheduling import UNAIDED

RESAMPLED = ("auc", "sensitivity", "specificity")


@dataclass(frozen=True)
class Options:
    # The fields of `Plan`.
    plan: Plain
    method: str = "jackknife"
    fixed: str | None = None
    # A model's run, to set against the unaided readers in place of the planned comparison.
    run: int | None = None
    threshold: float | None = None
    # Readers' codes; empty for all.
    readers: Sequence[str] = ()
    trait: str = ""
    first_answers: bool = False
    signed_only: bool = False
    keep_withdrawn: bool = False
    keep_excluded: bool = False
    ai_failures: Failures = ""
    # Also give each reader a bootstrap interval and a permutation test.
    resample: bool = False

    def __post_init__(self) -> None:
        plan = Plan(**self.plan)
        if self.threshold is not None and not math.isfinite(self.threshold):
            raise RefusedError("The threshold must be a number.")
        if self.resample and plan.endpoint.metric not in RESAMPLED:
            raise RefusedError("Resampling is for the AUC, sensitivity and specificity.")


def explore(study: SealedStudy, options: Options, seed: int) -> tuple[str, Plain]:
    """The SHA-256 of the table that was analysed, and the findings."""
    plan = Plan(**options.plan)
    table = _table(study, options, plan)
    sides = (STANDALONE, UNAIDED) if options.run else Question.planned(study).sides
    question = Question(plan, sides, options.method, options.fixed)
    levels = traits(study).get(options.trait)
    if options.trait and not levels:
        raise RefusedError(f"No case of this study has a {options.trait} to make subgroups by.")
    try:
        result = question.ask(table)
        groups = levels and by_trait(table, question, options.trait, levels)
    except stats.StatsError as error:
        raise RefusedError(f"These reads cannot answer that: {error}") from None
    ai = table.ai and secondary.described(study, table.ai)
    curves = secondary.curves_of(table, plan, plan.primary)
    # The curves' legend has their whole areas.
    endpoints = {one: question.attempt(table, one) for one in {c["endpoint"] for c in curves}}
    endpoints[plan.primary] = result
    findings = {
        "study": study.protocol["title"],
        "synthetic": study.protocol["synthetic"],
        "blocks": study.protocol["blocks"],
        "interim": study.interim,
        "exploratory": True,
        "departures": ["This analysis was not in the plan."],
        "primary": plan.primary,
        "weighted": plan.weighted,
        "overrides": ai["overrides"] if ai else [],
        "plan": asdict(plan),
        "sentence": wording.answer(result, question),
        "comparison": list(sides),
        "ai": ai,
        "counts": table.counts,
        "notes": [*wording.ai_notes(table), *result.notes],
        "endpoints": {name: one.as_dict() for name, one in endpoints.items() if one},
        "each_reader": secondary.each_reader(table, question),
        "resampled": _resampled(table, question, seed) if options.resample else [],
        "subgroups": [groups] if groups else [],
        "rates": secondary.rates(table, plan),
        "curves": curves,
    }
    return hashlib.sha256(table.csv()).hexdigest(), findings


def _table(study: SealedStudy, options: Options, plan: Plan) -> StudyReads:
    if options.run not in (None, *(model.run_id for model in all_models(study))):
        raise RefusedError("That run is not one of this study's models.")
    given = asdict(options) | {"plan": plan}
    choices = Choices(**{name: given[name] for name in given.keys() & vars(Choices()).keys()})
    table = study_reads(study, choices)
    if absent := set(options.readers) - {row.reader for row in table.rows}:
        raise RefusedError(f"{min(absent)} has no read in this analysis.")
    if not options.readers:
        return table
    rows = [row for row in table.rows if row.reader in (AI, *options.readers)]
    read = [row for row in rows if row.reader != AI]
    counts = table.counts | {"readers": len(set(options.readers)), "reads": len(read)}
    return replace(table, rows=rows, counts=counts)


def _resampled(table: StudyReads, question: Question, seed: int) -> list[Plain]:
    """For each reader, on the cases that both sides answered."""
    _, metric, scale = question.plan.endpoint
    reads = question.reads(table)
    ratings = np.where(reads.is_ai[:, None], reads.ratings["score"], reads.ratings[scale])
    answers = dict(zip(reads.series, ratings if metric == "auc" else reads.recall, strict=True))
    first, second = question.sides
    found = []
    for (modality, reader), b in answers.items():
        a = answers.get(Series(first, AI if first == STANDALONE else reader))
        if modality != second or a is None or not (both := ~np.isnan(a + b)).any():
            continue
        cases = reads.cases[both]
        data = cases.truth, a[both], b[both]
        how: Plain = {"metric": metric, "seed": seed, "patient": cases.patient}
        how["weight"] = cases.weight if question.plan.weighted else None
        found.append(
            {
                "reader": reader,
                "bootstrap": stats.bootstrap(*data, margin=question.plan.margin, **how).as_dict(),
                "permutation": stats.permutation_test(*data, **how).as_dict(),
            }
        )
    return found
