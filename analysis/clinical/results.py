"""A comparison's results, as the plain values that are stored. Lists keep whatever has an order."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from analysis.clinical import words
from analysis.clinical.departures import departures
from analysis.clinical.inputs import Inputs
from analysis.models import Comparison
from cases.models import ClinicalRead
from readerstudy import stats
from readerstudy.stats.operating import Tradeoff
from scoring.models import OperatingPoint, Override
from scoring.points.aims import TRIAGE
from scoring.points.exams import FAILED, Funnel, Mask, ScoredExams, weighted_cohort

Role = ClinicalRead.Role
Values = dict[str, Any]

# A stored curve keeps a point at each such step of its length, which no print resolves.
CURVE_STEP = 0.001


@dataclass(frozen=True)
class Evaluation:
    comparison: Comparison
    points: dict[str, OperatingPoint]
    inputs: Inputs

    @property
    def exams(self) -> ScoredExams:
        return self.inputs.exams

    def results(
        self, overrides: Sequence[Override], progress: Callable[[str, int, int], None]
    ) -> Values:
        comparison, exams, run = self.comparison, self.exams, self.comparison.run
        windows = []
        for done, months in enumerate(comparison.windows):
            progress("comparing", done, len(comparison.windows))
            windows.append(self._window(months))
        cohort, late = comparison.cohort, departures(comparison, self.points.values())
        whole = f"the {comparison.split} split" if comparison.split else "the whole collection"
        results = {
            "scorer": {"name": run.scorer, "run": run.pk}
            | {fact: run.identity[fact] for fact in ("version", "sha256")},
            "cases": f"the cohort “{cohort.name}”" if cohort else whole,
            "weights": words.weights(cohort.groups) if cohort and exams.weighted else "",
            "synthetic": comparison.collection.synthetic,
            "overrides": [override.notice for override in overrides],
            "exploratory": bool(late),
            "departures": late,
            "events": self.inputs.events,
            "margin": comparison.margin,
            "seed": comparison.seed,
            "follow_up_months": comparison.collection.follow_up_months if exams.derived else None,
            "points": [
                {"use": use, "id": point.pk}
                | {fact: getattr(point, fact) for fact in ("aim", "threshold", "description")}
                for use in (*Role.values, TRIAGE)
                if (point := self.points.get(use))
            ],
            "windows": windows,
            "notes": self._notes(),
        }
        return results | {"methods": words.methods(results)}

    def _notes(self) -> list[str]:
        exams, cohort, notes = self.exams, self.comparison.cohort, []
        if not exams.derived:
            notes.append(words.GIVEN)
        elif given := int(exams.given.sum()):
            notes.append(
                f"Outcomes that were given rather than derived ({given:,}) count only in the "
                "collection's own window. Other windows leave those exams out."
            )
        if exams.agreed:
            notes.append(
                "Where no consensus was recorded and both readers agreed, their opinion is taken "
                f"as the consensus ({words.exams(exams.agreed)})."
            )
        for role in Role:
            if role in exams.reads and role not in self.points:
                notes.append(f"The {role.label} is not compared: it has no operating point.")
            elif role in self.points and role not in exams.reads:
                notes.append(f"The {role.label} is not compared: it read none of these cases.")
        if {Role.FIRST, Role.CONSENSUS} <= exams.reads.keys() and Role.SECOND not in self.points:
            notes.append("Double reading is not simulated: it needs the second reader's point.")
        scores = exams.score[exams.unscored == ""]
        for point in dict.fromkeys(self.points.values()):
            if scores.size and not scores.min() < point.threshold <= scores.max():
                notes.append(
                    f"At the point “{point.label}” the AI decides every exam alike, as its scores "
                    f"run from {scores.min():.6g} to {scores.max():.6g}. Check the scale."
                )
        if not cohort and (
            other := weighted_cohort(self.comparison.collection, self.comparison.split)
        ):
            notes.append(
                f"These cases are unweighted. The cohort “{other.name}” has weights for them."
            )
        if cohort and cohort.design["prefer_biopsy"]:
            notes.append(
                "This cohort preferred exams before a biopsy. Its weights restore sensitivity and "
                "specificity, but leave cancer commoner than in one screening round, which raises "
                "PPV and recall rate and lowers NPV."
            )
        return notes

    def _window(self, months: int) -> Values:
        exams = self.exams
        cancer, funnel = exams.outcomes[months].cancer, exams.scored(months)
        kept = funnel.kept
        window: Values = {
            "months": months if exams.derived else None,
            "label": f"{months} months" if exams.derived else "Outcomes as given",
            "flow": funnel.flow,
            "exams": int(kept.sum()),
            "women": funnel.flow[-1]["women"],
            "cancers": int(cancer[kept].sum()),
            "ai_failures": sum(
                step["excluded"] for step in funnel.flow if step["reason"] == FAILED
            ),
            **self._curve(cancer, kept),
            "benchmarks": self._benchmarks(cancer, funnel),
            "double_reading": self._double_reading(cancer, funnel),
            "triage": self._triage(cancer, funnel),
        }
        return words.with_sentences(window)

    def _curve(self, cancer: Mask, kept: Mask) -> Values:
        truth, score, weight = cancer[kept], self.exams.score[kept], self.exams.weight[kept]
        if len(np.unique(truth)) < 2:
            return {"auc": None, "curve": None}
        auc = stats.bootstrap(
            truth, score, metric="auc", seed=self.comparison.seed, **self._design(kept)
        )
        tradeoff = Tradeoff(score, truth, weight)
        fpr, tpr = 1 - tradeoff.specificity, tradeoff.sensitivity
        steps = np.diff(np.floor((fpr + tpr) / CURVE_STEP), prepend=-1, append=np.inf) > 0
        shown = steps[:-1] | steps[1:]
        curve = {"fpr": fpr[shown].round(6).tolist(), "tpr": tpr[shown].round(6).tolist()}
        return {"auc": auc.as_dict(), "curve": curve}

    def _benchmarks(self, cancer: Mask, scored: Funnel) -> list[Values]:
        exams, found, compared = self.exams, {}, {}
        for role in (role for role in exams.reads if role in self.points):
            funnel = exams.read_by(scored, role)
            kept = funnel.kept
            found[role] = self._part(role, role, scored, funnel) | {"comparison": None}
            if kept.any():
                sides = cancer[kept], self._recalled(role)[kept], exams.reads[role].recalled[kept]
                compared[role] = stats.compare_with_clinic(*sides, **self._options(kept, role))
                found[role]["caught"] = self._caught(role, kept & cancer)
        for role, comparison in stats.holm_together(compared).items():
            found[role]["comparison"] = comparison.as_dict()
        return list(found.values())

    def _caught(self, role: str, cancers: Mask) -> list[Values]:
        """All cancers, with the codes of those that one side alone caught; then by attribute."""
        if not cancers.any():
            return []
        ai, clinic = self._recalled(role)[cancers], self.exams.reads[role].recalled[cancers]
        sides, codes = (np.ones(len(ai)), ai, clinic), self.exams.exam[cancers]
        alone = {"ai_only": list(codes[ai & ~clinic]), "clinic_only": list(codes[clinic & ~ai])}
        labels = {name: one[cancers].tolist() for name, one in self.inputs.attributes.items()}
        return [
            {"attribute": name, "groups": [g.as_dict() for g in stats.cancers_caught(*sides, one)]}
            | (alone if one is None else {})
            for name, one in [(None, None), *labels.items()]
            if one is None or any(one)
        ]

    def _double_reading(self, cancer: Mask, scored: Funnel) -> Values | None:
        exams, roles = self.exams, (Role.FIRST, Role.CONSENSUS)
        if Role.SECOND not in self.points or not set(roles) <= exams.reads.keys():
            return None
        kept = (funnel := exams.read_by(scored, *roles)).kept
        if not kept.any():
            return None
        found = stats.double_reading(
            cancer[kept],
            self._recalled(Role.SECOND)[kept],
            *(exams.reads[role].recalled[kept] for role in roles),
            **self._options(kept, Role.FIRST),
        )
        return self._part(Role.SECOND, Role.CONSENSUS, scored, funnel) | found.as_dict()

    def _triage(self, cancer: Mask, scored: Funnel) -> list[Values]:
        """Ahead of each final decision that the cases have, or else of a reader, or nobody."""
        exams, found = self.exams, []
        if TRIAGE not in self.points:
            return []
        finals = [role for role in (Role.CONSENSUS.value, Role.US.value) if role in exams.reads]
        for role in finals or [next(iter(exams.reads), "")]:
            kept = (funnel := exams.read_by(scored, role) if role else scored).kept
            if kept.any():
                reads = exams.reads.get(role)
                triage = stats.rule_out(
                    cancer[kept],
                    self._recalled(TRIAGE)[kept],
                    reads.recalled[kept] if reads else None,
                    reader=reads.reader[kept] if reads else None,
                    enriched=self.comparison.enriched,
                    **self._design(kept),
                )
                found.append(self._part(TRIAGE, role, scored, funnel) | triage.as_dict())
        return found

    def _part(self, use: str, role: str, scored: Funnel, funnel: Funnel) -> Values:
        """Whom the AI is set against, at what threshold, and what more was left out for that."""
        return {
            "role": str(role),
            "label": str(Role(role).label) if role else "",
            "threshold": self.points[use].threshold,
            "exams": int(funnel.kept.sum()),
            "flow": funnel.flow[len(scored.flow) :],
        }

    def _recalled(self, use: str) -> Mask:
        return self.exams.score >= self.points[use].threshold

    def _design(self, kept: Mask) -> Values:
        weight = self.exams.weight[kept] if self.exams.weighted else None
        return {"weight": weight, "patient": self.exams.woman_id[kept]}

    def _options(self, kept: Mask, role: str) -> Values:
        asked = {name: getattr(self.comparison, name) for name in ("seed", "margin", "enriched")}
        return self._design(kept) | asked | {"reader": self.exams.reads[role].reader[kept]}
