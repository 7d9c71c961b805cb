"""What a screening programme would have on file for each phantom, all of it simulated."""

import csv
from collections.abc import Iterable
from pathlib import Path

from demo import readers
from demo.phantoms.anatomy import Size
from demo.phantoms.files import file_of
from demo.phantoms.lesions import box_of
from demo.phantoms.plan import VIEWS, Woman, seed_from

CLINIC_READERS = 8
_READS = ("first_read", "first_reader", "second_read", "second_reader", "consensus_read")
_LESION = ("lesion", "xmin", "ymin", "box_width", "box_height", "size")


def write_history(women: Iterable[Woman], path: Path, size: Size, seed: int) -> None:
    """A second table: density, double reading, and the boxes of what was biopsied."""
    panel = readers.plan_readers(seed_from(seed, "clinic"), CLINIC_READERS)
    with path.open("w", newline="", encoding="utf-8") as file:
        table = csv.DictWriter(file, ("file", "density", *_READS, *_LESION))
        table.writeheader()
        for woman in women:
            exam = woman.exams[0]
            reads = dict(zip(_READS, _double_reading(woman, panel), strict=True))
            table.writerow(
                {"file": file_of(woman, exam, "L", "CC"), "density": "ABCD"[woman.density], **reads}
            )
            for lesion in (one for one in woman.lesions if one.biopsied):
                millimetres = round(lesion.diameter_mm) if lesion.malignant else ""
                for view in VIEWS:
                    box = box_of(woman, lesion, view, size)
                    cells = lesion.kind, box.x, box.y, box.width, box.height, millimetres
                    name = file_of(woman, exam, lesion.side, view)
                    table.writerow({"file": name, **dict(zip(_LESION, cells, strict=True))})


def _double_reading(woman: Woman, panel: list[readers.Reader]) -> list[str]:
    """Two readers, and a third who settles it where they differ."""
    names = [(seed_from(woman.seed, "rota") + turn) % len(panel) for turn in range(3)]
    first, second, third = (
        "abnormal" if readers.read(panel[name], woman).screening == 0 else "normal"
        for name in names
    )
    return [
        first,
        f"clinic{names[0]}",
        second,
        f"clinic{names[1]}",
        first if first == second else third,
    ]
