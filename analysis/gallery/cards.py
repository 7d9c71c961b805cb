"""A case in the list: the one image that says most, with everybody's boxes on it."""

from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

from analysis.gallery.attributes import in_order
from analysis.gallery.dossiers import Dossier
from analysis.gallery.selection import Choice, Contest
from analysis.rounding import label_of
from cases.models import Image
from cases.views.plates import Plate

SHOWN_ATTRIBUTES = 3


class Card(NamedTuple):
    contest: Contest
    outcome: str
    # The dossier's image, and how to hang its thumbnail. None if the case has no image.
    image: dict[str, Any] | None
    plate: Plate | None
    # Each is "truth", "reader" or "ai", and a box in stored pixels.
    boxes: list[tuple[str, dict[str, float]]]
    attributes: list[tuple[str, str]]


def card(contest: Contest, dossier: Dossier, choice: Choice) -> Card:
    reads = [one for one in dossier["reads"] if one["arm"] == choice.arm and not one["withdrawn"]]
    model = next(one for one in dossier["models"] if one["name"] == choice.model)
    drawn = {
        "truth": sorted(dossier["truth"]["lesions"], key=lambda one: not one["malignant"]),
        "reader": [mark for read in reads for mark in read["marks"]],
        "ai": model["marks"],
    }
    images = dossier["exams"][0]["images"]
    image = next(_telling(images, contest, drawn, model["breasts"]), None)
    boxes = [
        (kind, one["box"])
        for kind, marks in drawn.items()
        for one in marks
        if image and one["box"] and one["image"] == image["id"]
    ]
    facts = ("side", "view", "modifiers", "rows", "columns", "hanging")
    plate = Plate(Image(**{name: image[name] for name in facts}), "") if image else None
    names = in_order(set(contest.attributes))[:SHOWN_ATTRIBUTES]
    attributes = [(label_of(name), contest.attributes[name]) for name in names]
    return Card(contest, dossier["truth"]["outcome"], image, plate, boxes, attributes)


def _telling(
    images: list[dict[str, Any]],
    contest: Contest,
    drawn: dict[str, list[dict[str, Any]]],
    breasts: dict[str, float],
) -> Iterator[dict[str, Any]]:
    """Best first: with the cancer, with the marks of whoever recalled, of the suspected breast."""
    lesions = drawn["truth"] if contest.cancer else []
    lesions = [one for one in lesions if one["malignant"] is not False]
    readers = [place for place, _ in Counter(m["image"] for m in drawn["reader"]).most_common()]
    marked = [mark["image"] for mark in drawn["ai"]] if contest.model_recalls else readers
    sides = [one["side"] for one in lesions if one["side"]]
    for place in (*(one["image"] for one in lesions), *marked):
        yield from (i for i in images if i["id"] == place and (not sides or i["side"] in sides))
    if contest.model_recalls:
        sides += sorted(breasts, key=breasts.__getitem__, reverse=True)
    standard_first = sorted(images, key=lambda one: (bool(one["modifiers"]), one["view"] != "MLO"))
    for side in sides:
        yield from (one for one in standard_first if one["side"] == side)
    yield from standard_first
