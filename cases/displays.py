"""The cache of display files. Any of them can be deleted, and is made again when next needed."""

from collections.abc import Callable, Iterable

from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.http import FileResponse

from cases import store
from cases.imaging.display import VERSION, DisplayFiles, make_display_files
from readerstudy.jobs.processes import Children
from readerstudy.storage import side_by_side


def name_of(sha256: str, *, preview: bool) -> str:
    return f"display/{VERSION}/{sha256[:2]}/{sha256}.{'preview' if preview else 'full'}"


def display_response(sha256: str, *, preview: bool = False) -> FileResponse:
    """The display file of a stored image. The caller has checked who may see it."""
    sha256 = store.current(sha256)
    name = name_of(sha256, preview=preview)
    try:
        file = default_storage.open(name)
    except FileNotFoundError:
        _keep(sha256, make_display_files(store.load_exactly(sha256)))
        file = default_storage.open(name)
    response = FileResponse(file, content_type="application/octet-stream")
    response.block_size = 1 << 20
    # The file's name is the image's hash, which is the same for all readers.
    del response["Content-Disposition"]
    # Workstations are shared, so no patient's image may stay on their disks.
    response["Cache-Control"] = "private, no-store"
    return response


def prepare(hashes: Iterable[str], progress: Callable[[int, int], None]) -> None:
    """Make the missing display files ahead of time, in the order given."""
    wanted = dict.fromkeys(side_by_side(store.current, hashes))
    kept = side_by_side(default_storage.exists, (name_of(one, preview=False) for one in wanted))
    absent = [sha256 for sha256, is_kept in zip(wanted, kept, strict=True) if not is_kept]
    with Children() as children:
        made = children.map(make_display_files, map(store.load, absent))
        for done, (sha256, files) in enumerate(zip(absent, made, strict=True), 1):
            _keep(sha256, files)
            progress(done, len(absent))


def _keep(sha256: str, files: DisplayFiles) -> None:
    default_storage.save(name_of(sha256, preview=True), ContentFile(files.preview))
    default_storage.save(name_of(sha256, preview=False), ContentFile(files.full))
    store.purge_if_replaced(sha256)
