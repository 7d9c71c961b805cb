"""What holds for every figure and every PDF report."""

import io
import math
from itertools import combinations

from pypdf import PdfReader


def extent(words):
    """Left, top, right and bottom."""
    x, y, high = words.x, words.y, 0.8 * words.size
    if words.upright:
        return x - high, y - words.length, x, y
    return x, y - high, x + words.length, y


def check_layout(sketch):
    """Nothing is cut off, and no words run into others."""
    boxes = [(extent(one), one.text) for one in sketch.words]
    corners = [corner for box, _ in boxes for corner in (box[:2], box[2:])]
    for x, y in [*corners, *(point for shape in sketch.shapes for point in shape.points)]:
        assert math.isfinite(x + y)
        assert 0 <= x <= sketch.width
        assert 0 <= y <= sketch.height
    for (a, first), (b, second) in combinations(boxes, 2):
        assert a[2] <= b[0] or b[2] <= a[0] or a[3] <= b[1] or b[3] <= a[1], (first, second)


def words_of(sketch):
    return " ".join(one.text for one in sketch.words)


def pages_of(pdf):
    return [" ".join(page.extract_text().split()) for page in PdfReader(io.BytesIO(pdf)).pages]
