"""The analysis plan, which is frozen with the protocol."""

from dataclasses import dataclass
from typing import NamedTuple

from readerstudy.errors import RefusedError
from readerstudy.stats import METRICS

SCALES = {"score": "Suspicion, 0 to 100", "birads_forced": "Forced BI-RADS"}
MEASURES = {
    "auc": "AUC",
    "pauc": "Partial AUC",
    "lroc": "Localization AUC",
    "lroc_pauc": "Partial localization AUC",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
}
MAX_AI_MARKS = 50


class Endpoint(NamedTuple):
    label: str
    metric: str
    scale: str = "score"


def endpoint_name(metric: str, scale: str) -> str:
    """A recall is the same on either scale."""
    return metric if scale == "score" or METRICS[metric].binary else f"{metric}_{scale}"


ENDPOINTS = {
    name: Endpoint(label, metric)
    if name == metric
    else Endpoint(f"{label}, forced BI-RADS", metric, scale)
    for metric, label in MEASURES.items()
    for scale in SCALES
    for name in [endpoint_name(metric, scale)]
}


@dataclass(frozen=True)
class Plan:
    # One of `ENDPOINTS`, and so a measure and its scale.
    primary: str = "auc"
    # Use each case's weight, to undo the enrichment.
    weighted: bool = False
    # The loss in the primary endpoint that a test of non-inferiority accepts.
    margin: float | None = None
    # The share of screened women with cancer, for PPV, NPV and recall rate.
    prevalence: float | None = None
    # A mark hits a lesion above this intersection over union.
    iou: float = 0.1
    # Only so many of the AI's marks count in a case, or it could hit by marking everything.
    # Two are one lesion in both views.
    ai_marks: int = 2

    def __post_init__(self) -> None:
        if self.primary not in ENDPOINTS:
            raise RefusedError(f"The primary endpoint is one of {', '.join(ENDPOINTS)}.")
        most = METRICS[self.endpoint.metric].maximum
        if self.margin is not None and not 0 < self.margin < most:
            raise RefusedError(
                f"The margin is a loss in the endpoint's own units, above 0 and below {most:g}. "
                "5 points in 100 are 0.05."
            )
        if self.prevalence is not None and not 0 < self.prevalence < 1:
            raise RefusedError("The prevalence is a share between 0 and 1: 6 in 1,000 is 0.006.")
        if not 0 <= self.iou < 1:
            raise RefusedError("The overlap of a hit is at least 0 and below 1.")
        if self.ai_marks not in range(1, MAX_AI_MARKS + 1):
            raise RefusedError(f"From 1 to {MAX_AI_MARKS} of the AI's marks can count.")

    @property
    def endpoint(self) -> Endpoint:
        return ENDPOINTS[self.primary]

    @property
    def endpoints(self) -> list[str]:
        """All that is reported: each measure on the plan's scale, and the AUC on both."""
        return [
            name
            for name, (_, metric, _) in ENDPOINTS.items()
            if metric == "auc" or name == endpoint_name(metric, self.endpoint.scale)
        ]
