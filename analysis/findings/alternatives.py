"""Sensitivity analyses: the primary comparison, with one choice made the other way."""

from collections.abc import Iterator
from dataclasses import replace

from analysis.findings.question import Plain, Question
from analysis.reads import Choices, is_aided, study_reads
from analysis.sealed import SealedStudy
from readerstudy.stats.selection import counted


def _choices(study: SealedStudy) -> Iterator[tuple[str, str, int, str, Choices]]:
    """Name, label, how many things it touches and what they are, and the choice."""
    counts = study_reads(study).counts
    yield (
        *("first_answers", "First-submitted answers"),
        *(counts["amended_reads"], "amended read", Choices(first_answers=True)),
    )
    yield (
        *("signed_only", "Signed reads only"),
        *(counts["unsigned_reads"], "unsigned read", Choices(signed_only=True)),
    )
    yield (
        *("keep_withdrawn", "Withdrawn readers kept"),
        *(counts["withdrawn_reads"], "withdrawn read", Choices(keep_withdrawn=True)),
    )
    yield (
        *("keep_excluded", "Excluded cases kept"),
        *(counts["excluded_reads"], "excluded read", Choices(keep_excluded=True)),
    )
    yield (
        *("first_truth", "Truth before corrections"),
        *(counts["corrected_cases"], "corrected case", Choices(first_truth=True)),
    )
    failures = counts["ai_failures"], "AI failure"
    if is_aided(study):
        yield "failures_dropped", "AI failures left out", *failures, Choices(ai_failures="dropped")
    else:
        yield (
            "failures_recalled",
            "AI failures as recalls",
            *failures,
            Choices(ai_failures="recalled"),
        )
        yield "failures_cleared", "AI failures as normal", *failures, Choices(ai_failures="cleared")


def alternatives(study: SealedStudy, question: Question) -> Plain:
    """`lines` has those that differ in their data or method; `same` names the others."""
    lines, same = [], []
    for name, label, count, noun, choices in _choices(study):
        if count:
            line = question.line(label, question.attempt(study_reads(study, choices)))
            lines.append({"name": name, "because": counted(count, noun), **line})
        else:
            same.append({"name": name, "label": label, "because": f"no {noun}"})
    table, plan = study_reads(study), question.plan
    methods = {"fixed_readers": ("These readers only", replace(question, fixed="readers"))}
    if len({row.weight for row in table.rows}) > 1:
        other = replace(question, plan=replace(plan, weighted=not plan.weighted))
        methods["weighting"] = ("Unweighted" if plan.weighted else "Weighted", other)
    for name, (label, asked) in methods.items() if table.rows else ():
        line = asked.line(label, asked.attempt(table))
        lines.append({"name": name, "because": "another method", **line})
    return {"lines": lines, "same": same}
