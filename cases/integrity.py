"""What `verify` checks of the library."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from cases import store
from cases.models import Image, Masking
from readerstudy.audit.verify import check
from readerstudy.batching import batched
from readerstudy.jobs.processes import cores


def _problem(image: tuple[str, str, str]) -> str:
    sha256, exam, collection = image
    try:
        store.load_exactly(current := store.current(sha256))
        if current != sha256:
            raise store.DamagedImageError("It leads to another image, and no masking says so.")
    except store.DamagedImageError as damage:
        return f"In collection {collection}, exam {exam}, {store.name_of(sha256)}: {damage}"
    return ""


@check
def stored_images_match_their_hashes() -> Iterator[str]:
    columns = "sha256", "exam__code", "exam__patient__collection__scope__name"
    images = Image.objects.order_by("pk").values_list(*columns).iterator()
    # Reading and hashing both release the interpreter's lock, and a bucket's answers take time.
    with ThreadPoolExecutor(max(cores(), 8)) as threads:
        for some in batched(images, 256):
            yield from filter(None, threads.map(_problem, some))


@check
def masked_images_are_gone() -> Iterator[str]:
    maskings = Masking.objects.select_related("image__exam__patient__collection__scope")
    for masking in maskings.iterator():
        exam = masking.image.exam
        place = f"In {exam.patient.collection.scope}, exam {exam.code}"
        try:
            leads_on = store.current(masking.old_sha256) == masking.image.sha256
        except store.DamagedImageError:
            leads_on = False
        if not leads_on:
            yield f"{place}, {store.name_of(masking.old_sha256)} does not lead to its masked image."
        for name in store.files_of(masking.old_sha256):
            yield f"{place}, {name} still holds pixels that were masked. Delete it."
