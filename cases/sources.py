"""The public data sets that a collection comes from, and that a scorer may have learned from."""

import re
import unicodedata
from collections.abc import Iterable

from django.db import transaction

from cases.mapping.description import PLACEHOLDER
from cases.mapping.layouts import LAYOUTS
from cases.models import Collection, Link
from readerstudy.accounts.actors import Actor
from readerstudy.accounts.permissions import Permission, require
from readerstudy.audit import trail
from readerstudy.errors import RefusedError, require_reason

MAX_NAMES = 30
MAX_LENGTH = 100

# Each set's usual name, and the words that tell it or any edition of it. CBIS-DDSM is a part of
# DDSM and mini-MIAS a reduced MIAS, so each pair shares its women.
KNOWN = {
    "RSNA": ("rsna",),
    "CBIS-DDSM": ("cbis", "ddsm", "digitaldatabaseforscreeningmammography"),
    "CMMD": ("cmmd", "chinesemammographydatabase"),
    "VinDr-Mammo": ("vindr",),
    "mini-MIAS": ("mias", "mammographicimageanalysissociety"),
    "INbreast": ("inbreast",),
    "EMBED": ("embed", "emorybreastimaging"),
    "OPTIMAM": ("optimam", "omidb"),
    "CSAW": ("csaw",),
    "BCDR": ("bcdr", "breastcancerdigitalrepository"),
}


def keys(name: str) -> set[str]:
    """What a name is compared by: the known sets that it mentions, or its letters and digits."""
    letters = re.sub(r"[\W_]", "", unicodedata.normalize("NFKD", name).casefold())
    return {known for known, words in KNOWN.items() if any(w in letters for w in words)} or {
        letters
    }


def among(names: Iterable[str], others: Iterable[str]) -> list[str]:
    """Those of `names` that mean a set which one of `others` means too."""
    theirs = {key for other in others for key in keys(other)}
    return [name for name in names if keys(name) & theirs]


def suggested(collection: Collection) -> list[str]:
    """The undeclared sets whose table one of its imports read."""
    tables = Link.objects.filter(run__in=collection.imports.all(), kind=Link.Kind.TABLE)
    # By its columns, since a mapping that a person has edited loses its title.
    read = [
        {*mapping["rules"], *PLACEHOLDER.findall(mapping["pattern"])}
        for mapping in tables.values_list("mapping", flat=True)
        if mapping
    ]
    found = [layout.title for layout, telling in LAYOUTS if any(telling <= one for one in read)]
    return [name for name in found if not among([name], collection.sources)]


@transaction.atomic
def declare_sources(
    *, collection: Collection, sources: Iterable[str], reason: str = "", by: Actor
) -> None:
    """Replace the list. A set is taken off it for a reason, and still counts in an overlap."""
    require(by, Permission.MANAGE_COLLECTION, collection.scope)
    names: list[str] = []
    for name in filter(None, (" ".join(name.split()) for name in sources)):
        if len(name) > MAX_LENGTH or keys(name) == {""} or not name.isprintable():
            raise RefusedError(f"A set's name has letters, and up to {MAX_LENGTH} characters.")
        if keys(name) not in map(keys, names):
            names.append(name)
        if len(names) > MAX_NAMES:
            raise RefusedError(f"A collection has up to {MAX_NAMES} sources.")
    collection.scope.hold()
    collection.refresh_from_db(fields=["sources", "former_sources"])
    old = collection.sources
    if names == old:
        return
    named = {key for name in names for key in keys(name)}
    if any(keys(name) - named for name in old):
        reason = require_reason(reason)
    collection.former_sources = [name for name in collection.ever_sources if keys(name) - named]
    collection.sources = names
    collection.save(update_fields=["sources", "former_sources"])
    trail.record(
        collection.scope,
        "sources declared",
        by=by,
        old={"sources": old},
        new={"sources": names},
        reason=reason,
    )
