"""The planned analysis of a study, as the plain values that are stored. It uses no chance."""

import hashlib
from dataclasses import asdict
from typing import Any, NamedTuple

from analysis.findings import description, secondary, wording
from analysis.findings.alternatives import alternatives
from analysis.findings.question import Plain, Question, with_holm
from analysis.findings.subgroups import subgroups, traits
from analysis.gallery.discordance import discordance
from analysis.power.pilots import pilots
from analysis.reads import StudyReads, is_aided, study_reads
from analysis.sealed import SealedStudy
from readerstudy import stats
from studies.plan import ENDPOINTS

_OF_THE_PROTOCOL = (
    *("design", "blocks", "synthetic", "washout_days"),
    *("priors", "show_context", "localization"),
)


class Findings(NamedTuple):
    # The SHA-256 of reads.csv.
    inputs: str
    results: dict[str, Any]
    curves: list[dict[str, Any]]


def analyse(study: SealedStudy) -> Findings:
    table, question, aided = study_reads(study), Question.planned(study), is_aided(study)
    plan, departures = question.plan, wording.departures(study)
    tried = {name: question.attempt(table, name) for name in plan.endpoints}
    endpoints = {name: result for name, result in tried.items() if result}
    others = [name for name in endpoints if name != plan.primary]
    models = secondary.models(study, question)
    ai = table.ai and secondary.described(study, table.ai)
    results = {
        "study": study.protocol["title"],
        **{name: study.protocol[name] for name in _OF_THE_PROTOCOL},
        "protocol": len(study.all("studies.protocol")),
        "seed": study.protocol["sample"]["seed"],
        "plan": asdict(plan),
        "interim": study.interim,
        "interim_look": study.had_interim_look(),
        "exploratory": bool(departures),
        "departures": departures,
        "overrides": [text for one in [ai, *models] if one for text in one["overrides"]],
        "sentence": wording.sentence(endpoints, question),
        "ai": ai,
        "counts": table.counts,
        "notes": [
            *wording.late_notes(study.after_unblinding()),
            *wording.design_notes(table, aided),
            *wording.statistical_notes(endpoints, plan.primary),
        ],
        "primary": plan.primary,
        "weighted": plan.weighted,
        "comparison": list(question.sides),
        "endpoints": {name: result.as_dict() for name, result in endpoints.items()},
        "secondary": with_holm(
            [
                {"name": name, **question.line(ENDPOINTS[name].label, endpoints[name])}
                for name in others
            ]
        ),
        "each_reader": secondary.each_reader(table, question),
        "alternatives": alternatives(study, question),
        "subgroups": subgroups(study, table, question) if plan.primary in endpoints else [],
        "pilots": pilots(
            (question.reads(table, name), endpoints[name])
            for name in sorted(endpoints, key=lambda name: name != plan.primary)
        ),
        "traits": list(traits(study)),
        **_of_the_decisions(table, question),
        "models": models,
        "flow": description.flow(study, table),
        "cases": description.cases(study, table),
        "readers": description.readers(study),
        "discordance": discordance(study),
    }
    curves = secondary.curves(table, plan, set(endpoints))
    return Findings(hashlib.sha256(table.csv()).hexdigest(), results, curves)


def _of_the_decisions(table: StudyReads, question: Question) -> Plain:
    if not table.counts["reads"]:
        return {"rates": None, "time": None, "matched": None, "agreement": []}
    weighted, possible = question.plan.weighted, secondary.possible
    return {
        "rates": secondary.rates(table, question.plan),
        "time": possible(stats.reading_time, table.reads, weighted=weighted),
        "matched": possible(stats.ai_at_reader_specificity, table.reads, weighted=weighted),
        "agreement": secondary.agreement(table),
    }
