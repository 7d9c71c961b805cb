"""Replays the draw, and all that opening the study made of it."""

import json
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import Any

from analysis import roster
from analysis.archive.checks import Check
from analysis.archive.checks.comparing import differences
from analysis.sealed import SealedStudy, Values
from studies import sampling, scheduling
from studies.case_codes import assign_codes

REPLAY = "the replay gives"


def draw(study: SealedStudy) -> Check:
    sample = study.all("studies.sample")[study.protocol["sample"]["id"]]
    if sample is not study.latest("studies.sample"):
        yield f"The protocol names the draw {sample['record']}, which is not the last one."
    for name in ("seed", "design"):
        stated = study.protocol["sample"][name]
        yield from differences(
            f"protocol.json, sample.{name}", stated, sample[name], "the draw has"
        )
    told = json.loads(study.event_of[sample["record"]]["new"])["seed"]
    yield from differences("sample.json, seed", sample["seed"], told, "its event gives")
    strata = sampling.replay(sample)
    yield from differences("sample.json, drawn", sample["drawn"], strata, REPLAY)
    pool, lessons = sample["pool"], []
    if stated := study.protocol["training"]:
        training = study.all("studies.trainingset")[stated["id"]]
        lessons = sampling.replay_training(training)
        yield from differences("training_set.json, drawn", training["drawn"], lessons, REPLAY)
        taught = set(lessons)
        pool = [*pool, *(row for row in training["pool"] if row[1] in taught)]

    cases = study.all("studies.studycase")
    truths = roster.first_truths(study)
    replayed = _cases(study, sample, strata, pool, lessons)
    for row, (pk, due) in enumerate(zip_longest(cases, replayed), 2):
        if pk is None or due is None:
            yield f"cases.csv, row {row}: the replay gives {'one more' if due else 'no such'} case."
            continue
        found = {**truths[pk], **cases[pk]}
        for field, value in due.items():
            place = f"cases.csv, row {row} ({found['code']}), {field}"
            yield from differences(place, found.get(field), value, REPLAY)
    if len({case["patient"] for case in cases.values()}) < len(cases):
        yield "cases.csv: one woman has two cases."
    drawn, spare = (sum(len(one[part]) for one in strata) for part in ("exams", "reserve"))
    return (
        f"by replay from the seeds: {drawn:,} sampled, {spare:,} reserve and {len(lessons):,} "
        "training cases, with their codes, weights and blocks"
    )


def _cases(
    study: SealedStudy,
    sample: Values,
    strata: Sequence[Values],
    pool: list[Any],
    lessons: list[str],
) -> Iterator[Values]:
    entries = {row[1]: sampling.Entry(*row) for row in pool}
    weights = sampling.weights({"pool": sample["pool"], "drawn": strata})
    names = {exam: one["stratum"] for one in strata for exam in (*one["exams"], *one["reserve"])}
    blocks = study.protocol["blocks"]
    cells = scheduling.deal((one["exams"] for one in strata), blocks, sample["seed"])
    for code, kind, exam in assign_codes(sample["seed"], strata, lessons):
        block, half = cells.get(exam, (None, None))
        yield {
            "code": code,
            "kind": kind,
            "exam_code": exam,
            "block": block,
            "half": half,
            "patient": entries[exam].woman,
            "outcome": entries[exam].outcome,
            "stratum": names.get(exam),
            "weight": weights.get(exam),
        }
