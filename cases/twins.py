"""A woman who was imported twice has two codes, but some image of hers has one fingerprint."""

from collections import defaultdict
from collections.abc import Iterable

from cases.models import Image, Patient
from readerstudy.batching import batched

_AT_ONCE = 2000


def with_twins(women: Iterable[int]) -> dict[int, set[int]]:
    """For each woman's id, all the ids that she has on this site, that one too."""
    found = {woman: {woman} for woman in women}
    known = Image.objects.exclude(fingerprint="")
    for some in batched(found, _AT_ONCE):
        # An image that is set aside may be nobody's, such as a blank or a test object.
        ours = known.filter(exam__patient__in=some).exclude(use=Image.Use.ASIDE)
        owners = defaultdict(set)
        alike = known.filter(fingerprint__in=ours.values("fingerprint"))
        for fingerprint, woman in alike.values_list("fingerprint", "exam__patient"):
            owners[fingerprint].add(woman)
        for fingerprint, woman in ours.values_list("fingerprint", "exam__patient"):
            found[woman] |= owners[fingerprint]
    return found


def codes_in(collection: int, women: Iterable[int]) -> set[str]:
    """The codes that these women, known by any of their ids, have in one collection."""
    ids = set().union(*with_twins(women).values())
    there = Patient.objects.filter(collection=collection).values_list("code", flat=True)
    return {code for some in batched(ids, _AT_ONCE) for code in there.filter(pk__in=some)}
