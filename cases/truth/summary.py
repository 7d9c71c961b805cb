"""Counts for the page on truth."""

from collections import Counter, defaultdict
from typing import Any

from django.db.models import Count, QuerySet

from cases.models import ClinicalRead, Collection, Outcome, Term
from cases.tally import tallied
from cases.truth.clinical import Decision, decision
from cases.truth.eligibility import flow


def terms_in_use(collection: Collection) -> QuerySet[Term]:
    """Each with its `count` of biopsies. Those that wait have no verdict, so they come first."""
    used = collection.terms.annotate(count=Count("biopsies")).filter(count__gt=0)
    return used.order_by("verdict", "-count", "text")


@tallied
def truth_summary(collection: Collection) -> dict[str, Any]:
    outcomes = Outcome.objects.filter(exam__patient__collection=collection)
    by_source = dict(outcomes.values_list("derived").annotate(Count("pk")))
    terms = terms_in_use(collection)
    splits = dict(collection.patients.values_list("split").annotate(Count("pk")))
    return {
        "flow": flow(collection, ""),
        "given": by_source.get(False, 0),
        "derived": by_source.get(True, 0),
        "terms": terms.count(),
        "waiting": terms.filter(verdict="").count(),
        "splits": {split: count for split, count in splits.items() if split},
        "unsplit": splits.get("", 0),
        "clinical": _clinical(collection),
    }


def _clinical(collection: Collection) -> list[dict[str, Any]]:
    reads = ClinicalRead.objects.filter(exam__patient__collection=collection)
    kinds = reads.values_list("role", "opinion", "birads", "grounds").annotate(Count("pk"))
    counts: dict[str, Counter[Decision]] = defaultdict(Counter)
    for role, opinion, birads, grounds, count in kinds:
        counts[role][decision(role, opinion, birads, grounds)] += count
    return [
        {
            "role": role.label,
            "positive": counts[role].pop(Decision.POSITIVE, 0),
            "negative": counts[role].pop(Decision.NEGATIVE, 0),
            "left_out": sorted(counts[role].items()),
        }
        for role in ClinicalRead.Role
        if role in counts
    ]
