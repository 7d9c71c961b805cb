"""What stands beside the endpoints: each reader, rates, time, agreement, curves, further models."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from analysis.findings.question import Plain, Question, with_holm
from analysis.reads import AI, Choices, Row, StudyReads, as_reads, study_reads
from analysis.sealed import SealedStudy
from analysis.study_ai import StudyAI, further_models
from readerstudy import stats
from readerstudy.stats import STANDALONE
from readerstudy.stats.rates import ENRICHED
from studies.plan import ENDPOINTS, Plan, endpoint_name
from studies.scheduling import AIDED, UNAIDED

# In place of the library's note, which offers a choice that a plan does not have.
_NO_RATES = (
    "There is no PPV, NPV or recall rate. They depend on how common cancer is, so they take a "
    "prevalence or case weights, in the plan or in an exploratory analysis."
)


def possible(analysis: Callable[..., Any], *arguments: Any, **options: Any) -> Plain | None:
    """None where these reads do not have what it takes."""
    try:
        found: Plain = analysis(*arguments, **options).as_dict()
    except stats.StatsError:
        return None
    return found


def each_reader(table: StudyReads, question: Question) -> list[Plain]:
    """The primary comparison for one reader at a time, whose cases alone are then random."""
    rows: dict[str, list[Row]] = defaultdict(list)
    for row in table.rows:
        rows[row.reader].append(row)
    ai, fixed = rows.pop(AI, []), replace(question, fixed="readers")
    beside = ai if STANDALONE in question.sides else []
    return with_holm(
        [
            fixed.line(reader, fixed.attempt(replace(table, rows=own + beside)))
            for reader, own in rows.items()
        ]
    )


def agreement(table: StudyReads) -> list[Plain]:
    """For each arm that has two readers."""
    found = []
    for arm in (UNAIDED, AIDED):
        if sum(series.modality == arm for series in table.reads.series) > 1:
            recall, forced, score = (
                stats.reader_agreement(table.reads, scale=scale, modality=arm).as_dict()
                for scale in ("recall", "birads_forced", "score")
            )
            found.append(
                {
                    "arm": arm,
                    "readers": recall["readers"],
                    "recall": recall["fleiss"],
                    "birads_forced": forced["fleiss"],
                    "score": score["icc"],
                    "pairs": [
                        {name: pair[name] for name in ("a", "b", "estimate", "ci")}
                        for pair in recall["pairs"]
                    ],
                }
            )
    return found


def rates(table: StudyReads, plan: Plan) -> Plain | None:
    how = {"weighted": plan.weighted, "prevalence": plan.prevalence}
    found = possible(stats.screening_rates, table.decisions, **how)
    if found is None:
        return None
    return {**found, "notes": [_NO_RATES if one == ENRICHED else one for one in found["notes"]]}


def curves_of(table: StudyReads, plan: Plan, endpoint: str) -> list[Plain]:
    """Each is labelled with the endpoint that is its whole area."""
    _, metric, scale = ENDPOINTS[endpoint]
    localized = stats.METRICS[metric].localized
    drawn = stats.roc_curves(table.reads, scale=scale, weighted=plan.weighted, localized=localized)
    area = endpoint_name("lroc" if localized else "auc", scale)
    return [
        {"endpoint": area, "modality": modality, "reader": reader, **vars(curve)}
        for modality, readers in drawn.items()
        for reader, curve in readers.items()
    ]


def curves(table: StudyReads, plan: Plan, endpoints: set[str]) -> list[Plain]:
    areas = ("auc", *(endpoint_name(metric, plan.endpoint.scale) for metric in ("auc", "lroc")))
    drawn = [name for name in dict.fromkeys(areas) if name in endpoints]
    return [curve for name in drawn for curve in curves_of(table, plan, name)]


def described(study: SealedStudy, ai: StudyAI) -> Plain:
    """What a methods section says of a model."""
    overrides = study.all("scoring.override").values()
    runtimes = study.all("scoring.runtime").values()
    return {
        "name": ai.name,
        "run": ai.run_id,
        "scorer": ai.run["scorer"],
        "identity": ai.run["identity"],
        "runtimes": [one["details"] for one in runtimes if one["run_id"] == ai.run_id],
        "threshold": ai.threshold,
        "basis": ai.basis,
        "overrides": [
            one["notice"] for one in overrides if one["model"] == ai.run["identity"]["sha256"]
        ],
    }


def models(study: SealedStudy, question: Question) -> list[Plain]:
    """Each further model against the unaided readers, and against the study's AI."""
    own = [row for row in study_reads(study).rows if row.modality == STANDALONE]
    found = []
    for model in further_models(study):
        table = study_reads(study, Choices(run=model.run_id))
        to_readers = replace(question, sides=(STANDALONE, UNAIDED))
        result = to_readers.attempt(table)
        theirs = [row._replace(reader="other") for row in table.rows if row.modality == STANDALONE]
        to_ai = replace(question, sides=(f"{STANDALONE}:{AI}", f"{STANDALONE}:other"))
        both = replace(table, rows=own + theirs)
        found.append(
            {
                **described(study, model),
                "finished": model.finished,
                "failures": table.counts["ai_failures"],
                "against_readers": to_readers.line(model.name, result),
                "ai_against": to_ai.line(
                    model.name, to_ai.attempt(both) if own and theirs else None
                ),
                "curve": _own_curve(theirs, question) if theirs else None,
                "summary": _own_summary(theirs, question) if theirs else None,
            }
        )
    with_holm([one[side] for one in found for side in ("against_readers", "ai_against")])
    return found


def _own_summary(rows: list[Row], question: Question) -> Plain | None:
    found = possible(stats.analyze, as_reads(rows), weighted=question.plan.weighted)
    return found["readers"][0] if found else None


def _own_curve(rows: list[Row], question: Question) -> Plain | None:
    drawn = stats.roc_curves(as_reads(rows), weighted=question.plan.weighted).get(STANDALONE, {})
    return next((vars(curve) for curve in drawn.values()), None)
