"""What `verify` checks of the library."""

from collections.abc import Callable, Iterator
from functools import cache, partial

from cases import store
from cases.models import Image, Masking
from readerstudy.audit.verify import check
from readerstudy.storage import side_by_side


def _problem(replaced_in: Callable[[str], set[str]], image: tuple[str, str, str]) -> str:
    sha256, exam, collection = image
    try:
        current = store.current(sha256) if sha256 in replaced_in(sha256[:2]) else sha256
        store.load_exactly(current)
        if current != sha256:
            raise store.DamagedImageError("It leads to another image, and no masking says so.")
    except store.DamagedImageError as damage:
        return f"In collection {collection}, exam {exam}, {store.name_of(sha256)}: {damage}"
    return ""


@check
def stored_images_match_their_hashes() -> Iterator[str]:
    columns = "sha256", "exam__code", "exam__patient__collection__scope__name"
    images = Image.objects.order_by("pk").values_list(*columns).iterator()
    yield from filter(None, side_by_side(partial(_problem, cache(store.replaced_in)), images))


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
