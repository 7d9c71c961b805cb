"""Where uploads wait. They are not de-identified, so no host's copy may outlast its import."""

import time
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any
from uuid import UUID

from django.conf import settings
from django.db import transaction
from django.db.models import Model

from readerstudy import handover
from readerstudy.jobs.claim import Claim
from readerstudy.jobs.sweep import swept
from readerstudy.outages import OutageError
from readerstudy.storage import side_by_side

TIDY_SECONDS = 60


def fetch_all(uploads: Sequence[Path], claim: Claim) -> None:
    """Bring them to this host. One that is gone stays absent, for its reader to report."""
    absent = [path for path in dict.fromkeys(uploads) if not path.exists()]
    for done, _ in enumerate(side_by_side(handover.fetch, absent), 1):
        claim.progress("fetching the uploads", done, len(absent))


def remove_unfinished(staging: Path) -> None:
    """Pieces of files that never arrived whole. They lie on the web server's disk alone."""
    for part in staging.glob(f"{'?' * 32}.part"):
        part.unlink(missing_ok=True)


def remove_after_commit(staging: Path) -> None:
    """If the bucket is away, a sweep does it later."""
    transaction.on_commit(lambda: handover.remove_folder(staging), robust=True)


def remove_ended(imports: type[Model], ended: Collection[str]) -> None:
    """Remove the staging of each of these imports whose state is `ended`."""
    folders = {}
    for folder in handover.listed(Path(settings.HOME, "uploads")):
        with suppress(ValueError):
            folders[UUID(folder.name)] = folder
    over = imports._default_manager.filter(uid__in=folders, state__in=ended)
    for uid in over.values_list("uid", flat=True):
        handover.remove_folder(folders[uid])


def keep_tidy(imports: type[Model], *ended: str) -> None:
    """Have every worker look for what an import that ended elsewhere, or was killed, has left."""
    last = float("-inf")

    def tidy(**_: Any) -> None:
        nonlocal last
        if time.monotonic() - last >= TIDY_SECONDS:
            last = time.monotonic()
            with suppress(OutageError):
                remove_ended(imports, ended)

    swept.connect(tidy, weak=False)
