from scoring.models.imported import (
    ImportedScore,
    ImportedScorer,
    ResultFile,
    ResultImport,
    ResultList,
)
from scoring.models.overlap import Override
from scoring.models.points import OperatingPoint
from scoring.models.runs import Chunk, Listing, RunLog, Runtime, Score, ScoringRun
from scoring.models.training import TrainedModel, Training, TrainingEpoch, TrainingExams

__all__ = [
    "Chunk",
    "ImportedScore",
    "ImportedScorer",
    "Listing",
    "OperatingPoint",
    "Override",
    "ResultFile",
    "ResultImport",
    "ResultList",
    "RunLog",
    "Runtime",
    "Score",
    "ScoringRun",
    "TrainedModel",
    "Training",
    "TrainingEpoch",
    "TrainingExams",
]
