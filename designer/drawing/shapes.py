"""Drawing primitives. The SVG writer and the window's painter both draw exactly these.

Lengths are pixels at 100%, y grows downwards, and a colour is `#rrggbb` or None for no paint.
"""

from dataclasses import dataclass
from typing import Literal

from designer.graph.arrays import Floats

Point = tuple[float, float]
# Left, top, right, bottom.
Bounds = tuple[float, float, float, float]


@dataclass(frozen=True, slots=True)
class Rect:
    """A rectangle, from its top left corner."""

    x: float
    y: float
    width: float
    height: float
    fill: str | None = None
    stroke: str | None = None
    stroke_width: float = 1.0
    radius: float = 0.0
    dashed: bool = False
    opacity: float = 1.0


@dataclass(frozen=True, slots=True)
class Circle:
    """A circle, from its centre."""

    x: float
    y: float
    radius: float
    fill: str | None = None
    stroke: str | None = None
    stroke_width: float = 1.0


@dataclass(frozen=True, slots=True)
class Polyline:
    """Straight lines through points; with a fill, a closed polygon."""

    points: tuple[Point, ...]
    stroke: str | None = None
    stroke_width: float = 1.0
    fill: str | None = None
    dashed: bool = False
    opacity: float = 1.0


@dataclass(frozen=True, slots=True)
class Text:
    """One line of plain text. `y` is the middle of its height, and `anchor` what `x` marks."""

    x: float
    y: float
    text: str
    colour: str
    size: float = 12.0
    anchor: Literal["start", "middle", "end"] = "start"
    bold: bool = False


@dataclass(frozen=True, slots=True, eq=False)
class Rects:
    """Many plain rectangles of one style: rows of left, top, right, bottom."""

    bounds: Floats
    fill: str | None = None
    stroke: str | None = None
    stroke_width: float = 1.0


@dataclass(frozen=True, slots=True, eq=False)
class Strokes:
    """Many lines of one style: N × 2 × 2 for straight ones, or N × 4 × 2 for cubic curves."""

    points: Floats
    stroke: str
    stroke_width: float = 1.0
    dashed: bool = False
    opacity: float = 1.0
    hairline: bool = False
    """A screen may draw them one pixel wide, which is many times faster."""


Shape = Rect | Circle | Polyline | Text | Rects | Strokes


@dataclass(frozen=True)
class Drawing:
    """Shapes in painting order, and the part of the plane that is shown."""

    shapes: tuple[Shape, ...]
    bounds: Bounds
    background: str | None = None
    title: str = ""

    @property
    def width(self) -> float:
        return self.bounds[2] - self.bounds[0]

    @property
    def height(self) -> float:
        return self.bounds[3] - self.bounds[1]


def corner_and_size(bounds: Bounds) -> tuple[float, float, float, float]:
    """Return the first arguments of the Rect that fills some bounds."""
    left, top, right, bottom = bounds
    return left, top, right - left, bottom - top
