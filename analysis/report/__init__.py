"""Stored results, laid out and rounded for people. Nothing here computes a statistic.

`outline` words the report once; the results page and `pdf` both render it.
"""

from analysis.report.caveats import caveats

__all__ = ["caveats"]
