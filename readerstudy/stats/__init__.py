"""Multi-reader multi-case (MRMC) statistics in NumPy and SciPy, with no Django.

>>> result = analyze(Reads.from_file("reads.csv"))
>>> result.sentence()

The names below are the public API.
"""

from readerstudy.stats.agreement import Agreement, ReaderPair, reader_agreement
from readerstudy.stats.analysis import FIXED, METHODS, analyze, roc_curves
from readerstudy.stats.arrays import Finding
from readerstudy.stats.estimates import Estimate
from readerstudy.stats.intraclass import icc
from readerstudy.stats.kappa import Kappa, cohen_kappa, fleiss_kappa
from readerstudy.stats.localization import Region, is_hit
from readerstudy.stats.metrics import METRICS
from readerstudy.stats.multiplicity import holm
from readerstudy.stats.operating import (
    AIMS,
    AtReaderSpecificity,
    Choice,
    ai_at_reader_specificity,
    choose_threshold,
)
from readerstudy.stats.paired import McNemarTest, WaldTest, mcnemar, paired_wald, proportion
from readerstudy.stats.power import Power, PowerCurve, PowerPlan, SampleSize
from readerstudy.stats.rates import Rate, Rates, screening_rates
from readerstudy.stats.reads import STANDALONE, Reads, Source, StatsError
from readerstudy.stats.resampling import Bootstrap, PermutationTest, bootstrap, permutation_test
from readerstudy.stats.result import Difference, NonInferiority, ReaderSummary, Result
from readerstudy.stats.roc import RocCurve
from readerstudy.stats.screening import (
    Caught,
    ClinicComparison,
    DoubleReading,
    Triage,
    cancers_caught,
    compare_with_clinic,
    double_reading,
    holm_together,
    rule_out,
)
from readerstudy.stats.sides import SidesFinding
from readerstudy.stats.simulation import RoeMetz, SimulatedStudy
from readerstudy.stats.subgroups import Subgroup, Subgroups, analyze_subgroups
from readerstudy.stats.timing import ReadingTime, TimeRatio, reading_time
from readerstudy.stats.variability import Variability

__all__ = [
    "AIMS",
    "FIXED",
    "METHODS",
    "METRICS",
    "STANDALONE",
    "Agreement",
    "AtReaderSpecificity",
    "Bootstrap",
    "Caught",
    "Choice",
    "ClinicComparison",
    "Difference",
    "DoubleReading",
    "Estimate",
    "Finding",
    "Kappa",
    "McNemarTest",
    "NonInferiority",
    "PermutationTest",
    "Power",
    "PowerCurve",
    "PowerPlan",
    "Rate",
    "Rates",
    "ReaderPair",
    "ReaderSummary",
    "ReadingTime",
    "Reads",
    "Region",
    "Result",
    "RocCurve",
    "RoeMetz",
    "SampleSize",
    "SidesFinding",
    "SimulatedStudy",
    "Source",
    "StatsError",
    "Subgroup",
    "Subgroups",
    "TimeRatio",
    "Triage",
    "Variability",
    "WaldTest",
    "ai_at_reader_specificity",
    "analyze",
    "analyze_subgroups",
    "bootstrap",
    "cancers_caught",
    "choose_threshold",
    "cohen_kappa",
    "compare_with_clinic",
    "double_reading",
    "fleiss_kappa",
    "holm",
    "holm_together",
    "icc",
    "is_hit",
    "mcnemar",
    "paired_wald",
    "permutation_test",
    "proportion",
    "reader_agreement",
    "reading_time",
    "roc_curves",
    "rule_out",
    "screening_rates",
]
