from scoring.models.overlap import Override
from scoring.models.points import OperatingPoint
from scoring.models.runs import Chunk, Listing, RunLog, Runtime, Score, ScoringRun

__all__ = [
    "Chunk",
    "Listing",
    "OperatingPoint",
    "Override",
    "RunLog",
    "Runtime",
    "Score",
    "ScoringRun",
]
