"""Who read what: the flow of cases, and the tables of cases and readers."""

from collections import Counter
from statistics import median

import numpy as np

from analysis import roster
from analysis.findings.question import Plain
from analysis.findings.subgroups import OUTCOME, in_order, traits
from analysis.reads import StudyReads, histories
from analysis.sealed import SealedStudy
from studies.scheduling import TRAINING

OUTCOMES = ("cancer", "benign", "normal", "negative")


def _analysed(study: SealedStudy, table: StudyReads) -> dict[str, str]:
    """The outcome of each case that has a read in the table, by code."""
    read, truths = {row.case for row in table.of_read_cases.rows}, roster.truths(study)
    cases = study.all("studies.studycase").items()
    return {case["code"]: truths[pk]["outcome"] for pk, case in cases if case["code"] in read}


def flow(study: SealedStudy, table: StudyReads) -> Plain:
    """drawn - excluded + replacements - ai_failures - unread = analysed."""
    sample = study.all("studies.sample")[study.protocol["sample"]["id"]]
    cases, called = study.all("studies.studycase"), roster.replaced(study)
    reasons = Counter(
        one["reason"]
        for pk, one in roster.exclusions(study).items()
        if cases[pk]["kind"] == "sample" or pk in called
    )
    analysed, ai = _analysed(study, table), table.ai
    left = {
        cases[pk]["code"] for pk, one in roster.standings(study).items() if one == roster.ANALYSED
    }
    left -= analysed.keys()
    dropped = table.counts["ai_failure_reads"] > 0
    failed = {x for x in left if ai and dropped and ai.scores.get(x, {}).get("score") is None}
    return {
        "collection": sample["flow"],
        "strata": [
            {"stratum": one["stratum"], "available": one["available"], "drawn": len(one["exams"])}
            for one in sample["drawn"]
        ],
        "drawn": sum(len(one["exams"]) for one in sample["drawn"]),
        "excluded": [{"reason": reason, "cases": count} for reason, count in reasons.most_common()],
        "replacements": len(called),
        "ai_failures": len(failed),
        "unread": len(left - failed),
        "analysed": len(analysed),
        "outcomes": {name: n for name in OUTCOMES if (n := [*analysed.values()].count(name))},
    }


def cases(study: SealedStudy, table: StudyReads) -> Plain:
    """Each figure is a list, with one entry for each of `columns`."""
    outcomes = _analysed(study, table)
    groups = {"all": set(outcomes)} | {
        name: {code for code, outcome in outcomes.items() if outcome == name}
        for name in OUTCOMES
        if name in outcomes.values()
    }
    ages = {one["code"]: one["age"] for one in study.all("studies.studycase").values()}

    def quartiles(codes: set[str]) -> list[float] | None:
        known = [ages[code] for code in codes if ages[code] is not None]
        return [*map(float, np.percentile(known, (25, 50, 75)))] if known else None

    def tabulated(name: str, levels: dict[str, str]) -> Plain:
        tallies = [Counter(levels.get(code, "") for code in codes) for codes in groups.values()]
        names = sorted(tallies[0], key=lambda level: (not level, in_order(level)))
        rows = [{"level": one or "not given", "counts": [t[one] for t in tallies]} for one in names]
        return {"trait": name, "levels": rows}

    return {
        "columns": list(groups),
        "counts": [len(codes) for codes in groups.values()],
        "age_quartiles": [quartiles(codes) for codes in groups.values()],
        "traits": [tabulated(*pair) for pair in traits(study).items() if pair[0] != OUTCOME],
    }


def readers(study: SealedStudy) -> list[Plain]:
    """By code alone, withdrawn readers too: a report names nobody."""
    profiles = roster.profiles(study)
    sites, withdrawn = study.all("studies.site"), study.withdrawn()
    times: dict[int, list[float]] = {pk: [] for pk in study.all("studies.enrolment")}
    for read in histories(study):
        if read.modality != TRAINING:
            times[read.assignment["enrolment_id"]].append(read.revisions[0]["seconds"])
    found = []
    for pk, one in study.all("studies.enrolment").items():
        profile = profiles.get(one["reader_id"], {})
        found.append(
            {
                "reader": one["code"],
                "site": sites[profile["site_id"]]["name"] if profile else None,
                **{name: profile.get(name) for name in roster.QUALIFICATIONS},
                "block": one["block"],
                "reads": len(times[pk]),
                "median_seconds": median(times[pk]) if times[pk] else None,
                "withdrawn": pk in withdrawn,
            }
        )
    return found
