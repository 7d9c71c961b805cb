"""Makes a backup of a site that is in use."""

import errno
import io
import os
import shutil
import tempfile
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from django.apps import apps
from django.conf import settings
from django.utils import timezone

from readerstudy.accounts.actors import Console
from readerstudy.accounts.models import Scope
from readerstudy.audit import trail
from readerstudy.audit.canonical import spelled_time
from readerstudy.backup import database, rows
from readerstudy.backup.container import CONTENTS, Writer, label_of
from readerstudy.backup.contents import KEYS, SECRET_KEY, kept_models
from readerstudy.backup.copying import Copier
from readerstudy.commands import has_tables, needs_migration
from readerstudy.errors import RefusedError
from readerstudy.jobs.agreement import require_site_key, require_site_storage
from readerstudy.storage import sync_folder
from readerstudy.version import VERSION

# Each needs an image to be masked in the moments between its import and its copy.
MAX_SNAPSHOTS = 10
# Left free on the site's own disk: a full one would stop the readers.
RESERVE_BYTES = 200 * 10**6


@dataclass(frozen=True)
class Made:
    path: Path
    fingerprint: str
    rows: int
    # Stored files: those that are whole, and those that the site itself no longer has whole.
    files: dict[str, int]

    @property
    def is_complete(self) -> bool:
        return not (self.files["missing"] or self.files["altered"])


def make_backup(*, out: Path, by: Console) -> Made:
    _require_site()
    site, out = Scope.site(), out.resolve()
    try:
        _require_replaceable(out, site)
        handle, draft = tempfile.mkstemp(dir=out.parent, prefix=f"{out.name}.", suffix=".part")
        try:
            with io.BufferedWriter(_SparingFile(handle), 1 << 20) as file:
                # Before any data leaves, and so also within the backup.
                trail.record(site, "backup begun", by=by)
                fingerprint, count, files = _write(file, site)
                file.flush()
                os.fsync(handle)
            made = Made(out, fingerprint, count, files)
            if not made.is_complete and out.exists():
                # The earlier backup may hold the last good copy of what the site has lost.
                made = Made(out.with_name(f"{out.name}.incomplete"), fingerprint, count, files)
            Path(draft).replace(made.path)
        finally:
            Path(draft).unlink(missing_ok=True)
        sync_folder(out.parent)
    except OSError as error:
        place = f" ({error.filename})" if error.filename else ""
        raise RefusedError(
            f"No backup was made: {error.strerror or error}{place}. An earlier one is unchanged."
        ) from None
    action = "backup made" if made.is_complete else "incomplete backup made"
    facts = {"fingerprint": fingerprint, "rows": count} | {f"files {k}": files[k] for k in files}
    trail.record(site, action, by=by, new=facts)
    return made


def _require_site() -> None:
    if not (has_tables() and database.has_data()):
        raise RefusedError("There is nothing to back up. Check READERSTUDY_HOME and DATABASE_URL.")
    if needs_migration():
        # Migrating here would change the tables under a server that is running.
        raise RefusedError(
            "The database is from an older version. Back it up with that version, "
            "or run `readerstudy setup` first."
        )
    require_site_key()
    require_site_storage()


def _require_replaceable(out: Path, site: Scope) -> None:
    if not out.parent.is_dir() or (out.exists() and not out.is_file()):
        raise RefusedError(f"{out} cannot be written. Name a file in a folder that exists.")
    if out.exists() and out.stat().st_size:
        with out.open("rb") as file:
            label = label_of(file) or {}
        if label.get("site") != str(site.uid):
            raise RefusedError(f"{out} exists, and is not a backup of this site. Name another.")


class _SparingFile(io.FileIO):
    """Gives up before it fills the disk of the data folder."""

    def __init__(self, handle: int) -> None:
        super().__init__(handle, "wb")
        self._shares_disk = os.fstat(handle).st_dev == settings.HOME.stat().st_dev

    def write(self, data: Any) -> int:
        if self._shares_disk and shutil.disk_usage(settings.HOME).free < RESERVE_BYTES:
            raise OSError(errno.ENOSPC, "the site's own disk is nearly full")
        return super().write(data)


def _write(file: IO[bytes], site: Scope) -> tuple[str, int, dict[str, int]]:
    with (
        closing(Writer(file, {"site": str(site.uid), "software": VERSION})) as backup,
        closing(Copier(backup)) as copier,
    ):
        backup.add_bytes(f"keys/{SECRET_KEY}", settings.SECRET_KEY.encode())
        for name in KEYS:
            if name != SECRET_KEY and (path := settings.HOME / name).exists():
                backup.add_bytes(f"keys/{name}", path.read_bytes())
        # This may take hours, for which a snapshot would keep the database from tidying up.
        copier.list_cited()
        copier.copy_new()
        contents = _write_snapshot(backup, copier)
        fates = ("copied", "missing", "altered")
        files = {fate: sum(1 for _ in copier.with_fate(fate)) for fate in fates}
        withdrawn = copier.withdraw_uncited()
        backup.add_json(CONTENTS, {**contents, "files": files, "withdrawn": withdrawn})
        return backup.finish(), sum(table["rows"] for table in contents["tables"].values()), files


def _write_snapshot(backup: Writer, copier: Copier) -> dict[str, Any]:
    """Write the tables as they stand at a moment for which every file is at hand.

    A file is purged only after the rows that cite it have changed. So one that is found missing
    calls for a new snapshot, and is really lost only if that cites it too.
    """
    for _ in range(MAX_SNAPSHOTS):
        with database.snapshot():
            moment = spelled_time(timezone.now())
            copier.list_cited()
            if copier.copy_new():
                tables = {m._meta.label_lower: rows.dump(m, backup) for m in kept_models(apps)}
                migrations = database.applied_migrations()
                return {"time": moment, "migrations": migrations, "tables": tables}
    raise RefusedError("No backup was made: stored files kept vanishing while it ran. Try again.")
