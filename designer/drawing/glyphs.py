"""The small sign that tells one kind of box from another without its colour."""

from collections.abc import Iterator, Sequence

import numpy as np

from designer.drawing.shapes import Rect, Shape, Strokes

# Lines, as x1, y1, x2, y2, and rectangles, as left, top, side, side and whether filled. All lie
# in a square of 12 about the origin.
_PINS = [
    line
    for at in (-2, 2)
    for near, far in ((4, 6), (-4, -6))
    for line in ((at, near, at, far), (near, at, far, at))
]
_ARROW = [(-5, -2.5, 5, -2.5), (5, -2.5, 2.5, -5)]
_LINES: dict[str, Sequence[tuple[float, float, float, float]]] = {
    "gpu": _PINS,
    "cpu": [(0, -5, 0, 5), (-5, 0, 5, 0)],
    "switch": [*_ARROW, *((-a, -b, -c, -d) for a, b, c, d in _ARROW)],
    "nic": [(-5, -6, -5, 6), (-1, 3, -1, 5), (3, 3, 3, 5)],
    "memory": [(-2, -1, -2, 1), (2, -1, 2, 1), (-4, 3, -4, 5), (0, 3, 0, 5), (4, 3, 4, 5)],
    "block": [(-2, -5, 5, -5), (5, -5, 5, 2)],
}
_RECTANGLES: dict[str, Sequence[tuple[float, float, float, float, bool]]] = {
    "gpu": [(-4, -4, 8, 8, False), (-1.2, -1.2, 2.4, 2.4, True)],
    "cpu": [(-5, -5, 10, 10, False)],
    "nic": [(-5, -4, 10.5, 7, False)],
    "memory": [(-5.5, -3, 11, 6, False)],
    "block": [(-5, -2, 7, 7, False)],
}


def has_glyph(kind: str) -> bool:
    return kind in _LINES


def glyph_shapes(kind: str, x: float, y: float, side: float, colour: str) -> Iterator[Shape]:
    """Yield the sign of a kind of part, or of a block, by its centre."""
    unit = side / 12
    pen = 1.25 * unit
    for left, top, width, height, is_filled in _RECTANGLES.get(kind, ()):
        area = x + left * unit, y + top * unit, width * unit, height * unit
        yield Rect(*area, colour if is_filled else None, colour, pen, unit)
    yield Strokes(np.reshape(_LINES[kind], (-1, 2, 2)) * unit + [x, y], colour, pen)
