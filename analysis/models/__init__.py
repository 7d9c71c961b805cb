from analysis.models.exploring import Exploration, Explored
from analysis.models.study import Analysis, Export

__all__ = ["Analysis", "Exploration", "Explored", "Export"]
