"""Whose a picture is. PNG, TIFF, PGM and JPEG files have only their names to go by."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

from cases.imaging.errors import PlacementError
from cases.imaging.header import reconcile
from cases.imaging.names import read_name
from cases.importing.grouping import grouped
from cases.importing.plan import Entry, PlannedWoman
from cases.importing.workers import Heading
from cases.models import Collection, Image
from readerstudy.batching import batched

SAME_NAME = (
    "Another picture has the same name and folder, so it is not certain whose either is. "
    "Upload a folder that holds each woman's pictures in a folder of her own."
)


def settle_pictures(entries: Sequence[Entry], collection: Collection) -> None:
    """Refuse each picture that cannot be placed, before it can count as an exam of anyone's.
    Give one study to those in one folder whose names differ only in side and view."""
    pictures = [entry for entry in entries if entry.heading.digest]
    names = Counter(entry.file.parts for entry in pictures)
    for entry in pictures:
        if problem := SAME_NAME if names[entry.file.parts] > 1 else _place(entry):
            entry.heading = Heading(problem=problem)
    for exam in grouped((entry for entry in pictures if entry.heading.header), _stem).values():
        # With the content, since tomorrow's L_CC.png in the same folder may be another woman's.
        content = [*_stem(exam[0]), *sorted(entry.heading.digest for entry in exam)]
        study = f"{_stem(exam[0])[-1]} {hashlib.sha256(repr(content).encode()).hexdigest()[:16]}"
        for entry in exam:
            entry.heading = replace(entry.heading, study=study)
            known_by = *entry.file.parts[-2:], entry.heading.digest
            entry.source_key = collection.pseudonym("picture", *known_by)[:32]


def _stem(entry: Entry) -> tuple[str, ...]:
    return *entry.file.parts[:-1], read_name(entry.file.parts[-1]).rest


def _place(entry: Entry) -> str:
    """Take side and view from the table, or else from the name; or say why neither has them."""
    header = entry.heading.header
    assert header
    listed_side = next((row.side for row in entry.rows if row.side), None)
    listed_view = next((row.view for row in entry.rows if row.view), None)
    try:
        side, view = reconcile(header, side=listed_side, view=listed_view)
    except PlacementError as error:
        return str(error)
    conflicts = tuple(
        f"Its name gives the {what} as {named} and the table as {taken}; {taken} was taken."
        for what, named, taken in (("side", header.side, side), ("view", header.view, view))
        if named not in (None, taken)
    )
    placed = replace(header, side=side, view=view, conflicts=conflicts)
    entry.heading = replace(entry.heading, header=placed)
    return ""


def recognise_women(women: Sequence[PlannedWoman], collection: Collection) -> None:
    """A woman known only by her pictures keeps her code when one is added, mended or moved."""
    nameless = [w for w in women if w.key[0] == "study" and next(w.entries).heading.digest]
    keys = [entry.source_key for woman in nameless for entry in woman.entries]
    codes = defaultdict(set)
    for some in batched(keys, 500):
        # They are HMACs under the collection's key, so no other collection's match.
        images = Image.objects.filter(source_key__in=some)
        for key, code in images.values_list("source_key", "exam__patient__code"):
            codes[key].add(code)
    taken = {woman.code for woman in women}
    for woman in nameless:
        found = {code for entry in woman.entries for code in codes[entry.source_key]}
        if len(found) == 1 and found.isdisjoint(taken):
            woman.code = min(found)
            taken |= found
