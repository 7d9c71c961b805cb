"""Simulated radiologists. They answer from a phantom's plan, and never look at its pixels.

One latent impression of the case decides all three answers, so these agree with each other.
Part of it belongs to the case, so readers find the same cases hard, as real ones do.
"""

from bisect import bisect
from dataclasses import dataclass
from typing import Literal

import numpy as np

from demo.phantoms.plan import SIDES, Lesion, LesionKind, Woman, seed_from

Forced = Literal["1", "2", "3", "4A", "4B", "4C", "5"]

# How alarming each kind looks when it is plain to see, in standard deviations of the impression.
_ALARM: dict[LesionKind, float] = {
    "spiculated mass": 2.5,
    "pleomorphic calcifications": 2.2,
    "indistinct mass": 1.7,
    "round calcifications": 0.9,
    "circumscribed mass": 0.8,
    "coarse calcification": 0.0,
}
_RECALLED: tuple[Forced, ...] = ("3", "4A", "4B", "4C", "5")
# How far above a reader's threshold each next category starts.
_STEPS = (0.4, 0.9, 1.4, 2.0)


@dataclass(frozen=True)
class Reader:
    seed: int
    # Scales how much of a lesion the reader takes in; 1 is typical and 0 is guessing.
    skill: float
    # The impression above which the reader recalls.
    threshold: float
    # The median time for a plain case.
    pace_seconds: float = 45.0


@dataclass(frozen=True)
class Answers:
    screening: Literal[0, 1, 2]
    forced: Forced
    suspicion: int
    seconds: float


def plan_readers(seed: int, count: int) -> list[Reader]:
    """A panel that spans a realistic range of skill, caution and speed."""
    rng = np.random.default_rng(seed_from(seed, "readers"))
    skills = rng.permutation(0.86 + 0.36 * (np.arange(count) + 0.5) / count)
    return [
        Reader(seed_from(seed, number), float(skill), rng.uniform(0.7, 1.3), rng.uniform(30, 65))
        for number, skill in enumerate(skills)
    ]


def read(reader: Reader, woman: Woman) -> Answers:
    """The same reader always says the same of the same woman, in whatever order they meet."""
    shared = np.random.default_rng(seed_from(woman.seed, "difficulty")).normal()
    rng = np.random.default_rng(seed_from(reader.seed, woman.seed))
    noise = (0.7 * shared + 0.7 * rng.normal()) * (0.88 + 0.08 * woman.density)
    impression = reader.skill * max(map(_alarm, woman.lesions), default=0) + noise
    excess = impression - reader.threshold
    suspicion = round(100 / (1 + np.exp(1.3 - 1.25 * excess)))
    # Doubtful cases take longest, and priors take time too.
    effort = (1 + 0.7 * np.exp(-(excess**2))) * (0.88 + 0.12 * len(woman.exams))
    seconds = round(float(reader.pace_seconds * effort * rng.lognormal(0, 0.35)), 1)
    if excess > 0:
        return Answers(0, _RECALLED[bisect(_STEPS, excess)], suspicion, seconds)
    if any(not lesion.malignant and rng.random() < lesion.conspicuity for lesion in woman.lesions):
        return Answers(2, "2", suspicion, seconds)
    return Answers(1, "1", suspicion, seconds)


def marked(reader: Reader, woman: Woman) -> Lesion:
    """What a recall was for: her most alarming lesion or, at times, a patch of normal tissue."""
    rng = np.random.default_rng(seed_from(reader.seed, woman.seed, "mark"))
    worst = max(woman.lesions, key=_alarm, default=None)
    if worst and rng.random() < min(0.97, 0.5 + 0.3 * _alarm(worst)):
        return worst
    depth, lateral, superior = rng.uniform(0.3, 0.8), *rng.uniform(-0.5, 0.5, 2)
    side = SIDES[rng.integers(2)]
    return Lesion("indistinct mass", False, False, side, depth, lateral, superior, 14, 0, 0)


def _alarm(lesion: Lesion) -> float:
    return _ALARM[lesion.kind] * (0.2 + 0.85 * lesion.conspicuity)
