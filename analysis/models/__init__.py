from analysis.models.study import Analysis, Export

__all__ = ["Analysis", "Export"]
