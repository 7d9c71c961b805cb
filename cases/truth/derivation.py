"""One exam's outcome from the woman's biopsies and follow-up. On plain values."""

from collections.abc import Sequence
from datetime import date, timedelta
from functools import lru_cache
from typing import NamedTuple

from dateutil.relativedelta import relativedelta

from cases.models import Exclusion, Outcome, Term

Value, Verdict = Outcome.Value, Term.Verdict


class Finding(NamedTuple):
    """A biopsy. One without a date must be the exam's own."""

    day: date | None
    # Empty while it waits for a person.
    verdict: str


class Derived(NamedTuple):
    """One of the two is empty."""

    outcome: str = ""
    exclusion: str = ""


def derive(
    day: date | None,
    biopsies: Sequence[Finding],
    last_screen: date | None,
    *,
    window_months: int,
    follow_up_months: int,
    shift: timedelta = timedelta(),
) -> Derived:
    """The worst finding from the exam's day to the end of the window, both included.

    All the dates have been moved by `shift`.
    """
    dated = [(when, verdict) for when, verdict in biopsies if when and verdict != Verdict.NOTHING]
    found = {verdict for when, verdict in biopsies if not when} - {Verdict.NOTHING}
    if day is None:
        if dated or not found:
            return Derived(exclusion=Exclusion.UNDATED)
    elif dated:
        earlier = {verdict for when, verdict in dated if when < day}
        if Verdict.MALIGNANT in earlier:
            return Derived(exclusion=Exclusion.EARLIER_CANCER)
        if "" in earlier:
            return Derived(exclusion=Exclusion.PATHOLOGY)
        end = _later(day, window_months, shift)
        found |= {verdict for when, verdict in dated if day <= when <= end}
    if Verdict.MALIGNANT in found:
        return Derived(Value.CANCER)
    if "" in found:
        return Derived(exclusion=Exclusion.PATHOLOGY)
    if found:
        return Derived(Value.BENIGN)
    if day and last_screen and last_screen >= _later(day, follow_up_months, shift):
        return Derived(Value.NORMAL)
    return Derived(exclusion=Exclusion.FOLLOW_UP)


def _later(day: date, months: int, shift: timedelta) -> date:
    """Months differ in length, so they are counted on the true calendar, not the shifted one."""
    return _months_on(day - shift, months) + shift


# A collection's exams share a few thousand days.
@lru_cache(maxsize=2**15)
def _months_on(day: date, months: int) -> date:
    return day + relativedelta(months=months)
