"""The AI models of a sealed study."""

from collections import Counter
from dataclasses import dataclass, replace

from analysis.sealed import SealedStudy, Values, derived


@dataclass(frozen=True)
class StudyAI:
    """A scoring run, with the threshold that the study gave it."""

    run_id: int
    run: Values
    # The scorer's, made unique within the study.
    name: str
    threshold: float | None
    # How the threshold was chosen; empty if it was typed.
    basis: str
    # By case code.
    scores: dict[str, Values]

    @property
    def finished(self) -> bool:
        return len(self.scores) >= len(self.run["inputs"])

    def recall(self, score: float | None) -> int | None:
        return None if self.threshold is None or score is None else int(score >= self.threshold)


def _model(study: SealedStudy, choice: Values) -> StudyAI:
    pk = choice["run_id"]
    run, given = study.all("scoring.scoringrun")[pk], study.all("scoring.score").values()
    scores = {one["case"]: one for one in given if one["run_id"] == pk}
    return StudyAI(pk, run, run["scorer"], choice["threshold"], choice.get("basis", ""), scores)


@derived
def study_ai(study: SealedStudy) -> StudyAI | None:
    """The run that was attached last."""
    attached = study.latest("studies.attachedrun")
    return _model(study, attached) if attached and attached["run_id"] else None


@derived
def further_models(study: SealedStudy) -> list[StudyAI]:
    """Those that are set beside the study's AI. They never enter its own analysis."""
    own = study_ai(study)
    latest = {one["run_id"]: one for one in study.all("studies.comparedrun").values()}
    latest.pop(own and own.run_id, None)
    found = [_model(study, one) for one in latest.values() if one["active"]]
    names = Counter(model.name.casefold() for model in [*found, *filter(None, [own])])
    return [
        replace(model, name=f"{model.name} (run {model.run_id})")
        if names[model.name.casefold()] > 1
        else model
        for model in found
    ]


def all_models(study: SealedStudy) -> list[StudyAI]:
    return [*filter(None, [study_ai(study)]), *further_models(study)]
