from cases.models.caches import ExamSet, Tally
from cases.models.cohorts import Cohort
from cases.models.corrections import Masking, OutcomeCorrection
from cases.models.history import Attribute, Biopsy, ClinicalRead, Lesion, Term
from cases.models.imports import Import, Link, SavedMapping
from cases.models.library import (
    Case,
    Collection,
    Exam,
    Exclusion,
    Image,
    Outcome,
    Patient,
    Split,
)

__all__ = [
    "Attribute",
    "Biopsy",
    "Case",
    "ClinicalRead",
    "Cohort",
    "Collection",
    "Exam",
    "ExamSet",
    "Exclusion",
    "Image",
    "Import",
    "Lesion",
    "Link",
    "Masking",
    "Outcome",
    "OutcomeCorrection",
    "Patient",
    "SavedMapping",
    "Split",
    "Tally",
    "Term",
]
