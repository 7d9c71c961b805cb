from scoring.models.overlap import Override
from scoring.models.points import OperatingPoint
from scoring.models.runs import RunLog, Score, ScoringRun

__all__ = ["OperatingPoint", "Override", "RunLog", "Score", "ScoringRun"]
