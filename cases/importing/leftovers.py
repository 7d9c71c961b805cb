"""Images that an import saved, but was stopped before any row cited them."""

import secrets
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

from cases import store
from cases.models import Image, Import
from readerstudy import handover

_PAGE = "saved"


def journal_of(run: Import) -> set[Path]:
    """Its pages, from any host. They go with the uploads, when the import ends."""
    return handover.listed(run.staging, _PAGE)


def note_saving(run: Import, hashes: Sequence[str]) -> None:
    run.staging.mkdir(mode=0o700, parents=True, exist_ok=True)
    page = run.staging / f"{_PAGE}-{secrets.token_hex(8)}"
    page.write_text("\n".join(hashes))
    handover.send(page)


def remove_leftovers(run: Import) -> None:
    """The caller holds the collection's scope, and `run` will commit no more images.

    Only an import into the same collection can make the same bytes. While one runs, it may be
    about to cite them, so they stay.
    """
    others = run.collection.imports.exclude(pk=run.pk).filter(state=Import.State.OPEN)
    if any(other.job and other.job.is_active for other in others):
        return
    pages = filter(handover.fetch, journal_of(run))
    noted = (sha256 for page in pages for sha256 in page.read_text().split())
    while hashes := list(islice(noted, 500)):
        cited = Image.objects.filter(sha256__in=hashes).values_list("sha256", flat=True)
        for sha256 in set(hashes).difference(cited):
            store.remove(sha256)
