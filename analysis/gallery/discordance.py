"""Who recalled what, case by case, as the plain values that an analysis stores."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

from analysis import roster
from analysis.reads import AI, Choices, Row, StudyReads, study_reads
from analysis.sealed import SealedStudy, Values
from analysis.study_ai import further_models
from readerstudy.stats import STANDALONE
from studies.scheduling import AIDED, UNAIDED

Entry = dict[str, Any]


def discordance(study: SealedStudy) -> dict[str, Any]:
    """Every cancer, and each other case on which a model and a reader disagree.

    The cancers on which all agree are the denominators of the table by attribute. Lists keep
    their order in every database, and the keys of an object do not.
    """
    cases, truths = study.all("studies.studycase"), roster.truths(study)
    truth_of = {case["code"]: truths[pk] for pk, case in cases.items()}
    models = []
    # By case: each arm's reads by reader, and each model's row.
    reads: dict[str, dict[str, dict[str, Row]]] = defaultdict(lambda: defaultdict(dict))
    scored: dict[str, dict[str, Row]] = defaultdict(dict)
    for name, table in _tables(study):
        own = [row for row in table.rows if row.modality == STANDALONE]
        if table.ai is None or not own:
            continue
        run, scorer, threshold = table.ai.run_id, table.ai.run["scorer"], table.ai.threshold
        models.append({"name": name, "scorer": scorer, "run": run, "threshold": threshold})
        for row in table.rows if threshold is not None else ():
            if row.modality == STANDALONE:
                scored[row.case][name] = row
            else:
                reads[row.case][row.modality][row.reader] = row
    both = sorted(reads.keys() & scored.keys())
    entries = [_entry(code, truth_of[code], reads[code], scored[code]) for code in both]
    most = {
        arm: max((len(one[arm]) for one in reads.values() if arm in one), default=0)
        for arm in (UNAIDED, AIDED)
    }
    return {
        "models": models,
        "arms": [{"name": arm, "readers": count} for arm, count in most.items() if count],
        "cases": [one for one in entries if one["cancer"] or _is_disputed(one)],
    }


def _tables(study: SealedStudy) -> Iterator[tuple[str, StudyReads]]:
    yield AI, study_reads(study)
    for model in further_models(study):
        name = f"{AI} (run {model.run_id})" if model.name == AI else model.name
        yield name, study_reads(study, Choices(run=model.run_id))


def _entry(
    code: str, truth: Values, arms: Mapping[str, Mapping[str, Row]], models: Mapping[str, Row]
) -> Entry:
    cancer = truth["outcome"] == "cancer"
    return {
        "case": code,
        "cancer": cancer,
        "attributes": _attributes(truth, cancer),
        "arms": {arm: _tally(list(rows.values()), cancer) for arm, rows in arms.items()},
        "models": {name: [row.score, *_tally([row], cancer)[1:]] for name, row in models.items()},
    }


def _tally(rows: list[Row], cancer: bool) -> list[int | None]:
    """Reads, recalls, and recalls with a mark on the cancer, or None where that is unknown."""
    recalls = [row for row in rows if row.recall]
    judged = cancer and all(row.localized is not None for row in rows)
    return [len(rows), len(recalls), sum(row.localized == 1 for row in recalls) if judged else None]


def _attributes(truth: Values, cancer: bool) -> dict[str, str]:
    """The exam's own, and what its lesions look like, unless it has an attribute of that name."""
    lesions = [one for one in truth["lesions"] if not cancer or one["malignant"] is not False]
    kinds = " and ".join(sorted({one["kind"].lower() for one in lesions if one["kind"]}))
    return {**({"finding": kinds} if kinds else {}), **truth["attributes"]}


def _is_disputed(entry: Entry) -> bool:
    return any(
        recalls != (reads if recalled else 0)
        for reads, recalls, _ in entry["arms"].values()
        for _, recalled, _ in entry["models"].values()
    )
