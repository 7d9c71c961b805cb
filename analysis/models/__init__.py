from analysis.models.clinical import Comparison, ComparisonResult
from analysis.models.exploring import Exploration, Explored
from analysis.models.study import Analysis, Export
from analysis.models.uploads import TableAnalysis, UploadedTable

__all__ = [
    "Analysis",
    "Comparison",
    "ComparisonResult",
    "Exploration",
    "Explored",
    "Export",
    "TableAnalysis",
    "UploadedTable",
]
