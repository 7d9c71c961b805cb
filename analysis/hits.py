"""Whose marks found the cancer."""

from collections.abc import Iterable

from analysis.sealed import SealedStudy, Values
from readerstudy.stats import Region, is_hit
from studies.plan import Plan


def _region(box: Values, image: str) -> Region:
    return Region(image, box["x"], box["y"], box["width"], box["height"])


def targets(case: Values, truth: Values) -> list[Region]:
    """The boxes of a cancer, on the images of the exam that was read."""
    if truth["outcome"] != "cancer":
        return []
    # Where the table did not say which lesion is the cancer, any that is not benign may be.
    wanted = True if any(one["malignant"] for one in truth["lesions"]) else None
    shown = {image["sha256"] for exam in case["exams"][:1] for image in exam["images"]}
    return [
        _region(one["box"], one["image"])
        for one in truth["lesions"]
        if one["malignant"] is wanted and one["box"] and one["image"] in shown
    ]


def best_marks(score: Values, plan: Plan) -> list[Values]:
    """Those of an AI's marks that count."""
    return sorted(score["marks"], key=lambda mark: -mark["score"])[: plan.ai_marks]


class Judge:
    def __init__(self, study: SealedStudy, plan: Plan, truths: dict[int, Values]) -> None:
        self.iou = plan.iou
        self.targets = {
            case["code"]: targets(case, truths[pk])
            for pk, case in study.all("studies.studycase").items()
        }

    def __call__(self, case: str, marks: Iterable[Values]) -> int | None:
        """None where there is no cancer, or it has no box."""
        if not (lesions := self.targets[case]):
            return None
        regions = (_region(mark, mark["image"]) for mark in marks)
        return int(bool(is_hit(regions, lesions, iou=self.iou)))
