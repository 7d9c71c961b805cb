"""Seeded small studies with every kind of gap: each gets an answer and a report."""

import copy
import json
import random
import re
from dataclasses import asdict

import pytest

from analysis.exploring import outline as exploring
from analysis.findings.exploring import RESAMPLED, Options, explore
from analysis.report.outline import outline
from analysis.report.parts import Figures
from analysis.results import analyse
from analysis.sealed import SealedStudy
from analysis.snapshot import Snapshot
from analysis.study_ai import all_models
from readerstudy import stats
from readerstudy.audit.canonical import canonical
from readerstudy.errors import RefusedError
from studies.plan import ENDPOINTS, Plan
from tests.analysis.rich import rich_study
from tests.analysis.studies import eventful_study

SEEDS = range(8)
STUDIES = {
    "standalone": {"cases": 24, "readers": 3},
    "sequential": {"cases": 24, "readers": 2, "design": "sequential"},
    "split-plot": {"cases": 24, "readers": 4, "blocks": 2},
    "eventful": None,
}
VALUES = (("NA", "n/a"), ("a", "A", "b"), ("nan", "1", "inf"), (" ", "under ", "1e400"))


def any_plan(chance):
    return asdict(
        Plan(
            primary=chance.choice([*ENDPOINTS]),
            weighted=chance.random() < 0.4,
            margin=chance.choice([None, 0.05]),
            prevalence=chance.choice([None, 0.006]),
        )
    )


def worn(whole, chance):
    """A copy of the sealed study, with some of these faults."""
    study = SealedStudy()
    study.events, study.event_of = list(whole.events), whole.event_of
    study._records = copy.deepcopy(whole._records)

    def some(kind, often=0.25):
        share = chance.choice([0.2, 0.9, 1]) * (chance.random() < often)
        return [one for one in study.all(kind).values() if chance.random() < share]

    def drop(kind, records):
        for one in records:
            del study.all(kind)[int(one["record"].partition(":")[2])]

    study.protocol["plan"] = any_plan(chance)
    drop("studies.revision", some("studies.revision"))
    drop("studies.mark", some("studies.mark"))
    marks, revisions = study.all("studies.mark").values(), study.all("studies.revision")
    drop("studies.mark", [one for one in marks if one["revision_id"] not in revisions])
    for one in some("studies.revision"):
        one |= {"screening": 1, "forced": "1", "suspicion": 0, "seconds": 0}
    outcome, values = chance.choice(["cancer", "normal"]), chance.choice(VALUES)
    for one in some("studies.truth"):
        one["outcome"] = outcome
    for one in some("studies.truth", 0.5):
        one["weight"] = chance.choice([0.6, 24])
        one["attributes"] = {"odd": chance.choice(values)}
    for one in some("studies.truth"):
        one["lesions"] = []
    for one in some("studies.enrolment"):
        role = {"old": '{"role":"reader"}', "subject": study.username(one), "records": "{}"}
        study.events.append({**whole.events[-1], "action": "role revoked", **role})
    for one in some("scoring.score"):
        one |= {"score": 0.5, "marks": []}
    for one in some("scoring.score"):
        one |= {"score": None, "marks": []}
    run = chance.choice([*study.all("scoring.scoringrun")])
    drop("scoring.score", [one for one in some("scoring.score") if one["run_id"] == run])
    for one in (*some("studies.attachedrun"), *some("studies.comparedrun")):
        one["threshold"] = None
    return study


def any_options(study, chance):
    plan, readers = any_plan(chance), [x["code"] for x in study.all("studies.enrolment").values()]
    return Options(
        plan,
        method=chance.choice(["jackknife"] * 9 + [*stats.METHODS]),
        fixed=chance.choice([None, None, *stats.FIXED]),
        run=chance.choice([None, *(one.run_id for one in all_models(study))]),
        readers=chance.choice([[], [], readers[:1]]),
        trait=chance.choice(["", "", "Age", "odd"]),
        keep_withdrawn=chance.random() < 0.5,
        ai_failures=chance.choice(["", "recalled", "cleared", "dropped"]),
        resample=ENDPOINTS[plan["primary"]].metric in RESAMPLED,
    )


def check(report):
    said = repr([report.answer, [x for x in report.parts if not isinstance(x, Figures)]])
    assert not re.search(r"\b(None|NaN|null)\b|p = -", said)


def stored(values):
    return json.loads(canonical(values))


@pytest.mark.parametrize("name", STUDIES)
def test_no_gap_in_a_study_stops_its_analysis_or_its_report(collection, cora, name):
    how = STUDIES[name]
    whole = Snapshot(
        rich_study(collection, cora, **how) if how else eventful_study(collection, cora)
    )
    for seed in SEEDS:
        chance = random.Random(f"{name} {seed}")
        study = worn(whole, chance)
        found = stored(analyse(study)._asdict())
        check(outline(found | {"id": 1, "made_at": "2026-01-01", "software": "1"}))
        try:
            _, findings = explore(study, any_options(study, chance), seed)
        except RefusedError:
            continue
        check(exploring.outline_of(stored(findings)))
