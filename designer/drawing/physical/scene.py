"""What the three physical scenes share: things that can be picked and dropped, and heat colours."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from math import isnan

import numpy as np

from designer.drawing.legend import Legend, legend_drawing
from designer.drawing.palette import LIGHT, Palette, mix, text_on
from designer.drawing.scene import bounds_round, grown
from designer.drawing.shapes import Bounds, Drawing, Rect, Shape, Text
from designer.drawing.text_metrics import fit_text, text_width
from designer.fabric.fabric import Fabric
from designer.graph.arrays import Floats, Ints, greatest_by
from designer.model import quantities
from designer.model.edits import Edit
from designer.solver.power import Power
from designer.solver.thermal import Thermal

COLOURINGS = {"temperature": "Temperature", "power": "Power", "kind": "Kind"}
MARGIN = 24.0
_STEPS = 24
# Large tiles at full strength would look like an alarm, and drown the edge that marks one.
_FILL_STRENGTH = 0.6
_LINE_PITCH = 1.2
_NARROWEST_SCALE_K = 20


@dataclass(frozen=True)
class Look:
    """How a scene is coloured. Without the results that it needs, it falls back on kinds."""

    palette: Palette = LIGHT
    colouring: str = "temperature"
    power: Power | None = None
    thermal: Thermal | None = None
    is_printed: bool = False
    """Leaves out what invites a gesture."""

    def watts(self, value: float) -> str:
        return str(quantities.watts(value, self.power is not None and self.power.estimated))


@dataclass(frozen=True)
class Landing:
    """Where a dragged thing would go."""

    bounds: Bounds
    text: str
    edit: Callable[[], Edit] | None
    """None where it cannot go; `text` then says why."""


@dataclass(frozen=True)
class Heat:
    """The fill and the metric of each thing in a scene."""

    fills: list[str | None]
    """None for a thing with no such metric."""
    notes: list[str]
    is_over: list[bool]
    """A part in it is over its temperature limit."""
    legend: Legend


@dataclass(frozen=True)
class _Measure:
    """A metric of each thing, NaN where it has none, and the ends of its colour scale."""

    title: str
    values: Floats
    low: float
    high: float
    quantity: quantities.Quantity
    is_estimate: bool


def _temperatures(thermal: Thermal, thing: Ints, things: int) -> _Measure:
    values = greatest_by(thing, thermal.component_c, things)
    limits = thermal.component_limit_c[(thing >= 0) & ~np.isnan(thermal.component_c)]
    # From the coolest thing to the lowest limit, so that small differences show.
    high = float(np.fmax.reduce(values, initial=limits.min() if len(limits) else 0))
    low = float(np.fmin.reduce(values, initial=high - _NARROWEST_SCALE_K))
    title = "Hottest chip at peak, assumed" if thermal.assumed else "Hottest chip at peak"
    return _Measure(title, values, low, high, quantities.celsius, thermal.estimated)


def _watts(power: Power, thing: Ints, things: int, at_wall: bool) -> _Measure:
    watts = power.component_wall_w if at_wall else power.component_w
    values = np.bincount(thing + 1, watts, things + 1)[1:].astype(float)
    title = "Wall power at peak" if at_wall else "Power at peak"
    return _Measure(title, values, 0.0, values.max(initial=0), quantities.watts, power.estimated)


def heat_of(look: Look, thing: Ints, things: int, at_wall: bool = True) -> Heat:
    """Colour things by their hottest part or their power. `thing` is each component's, or NONE."""
    power, thermal, measure = look.power, look.thermal, None
    is_over = [False] * things
    if thermal is not None:
        excess_K = thermal.component_c - thermal.component_limit_c
        is_over = (greatest_by(thing, excess_K, things) > 1e-6).tolist()
    if look.colouring == "temperature" and thermal is not None:
        measure = _temperatures(thermal, thing, things)
    elif look.colouring == "power" and power is not None:
        measure = _watts(power, thing, things, at_wall)
    if measure is None or np.isnan(measure.values).all():
        return Heat([None] * things, [""] * things, is_over, Legend(""))
    return _heat_colours(measure, look.palette, is_over)


def _heat_colours(measure: _Measure, palette: Palette, is_over: list[bool]) -> Heat:
    scale = tuple(
        mix(palette.surface, palette.ramp(step / _STEPS), _FILL_STRENGTH)
        for step in range(_STEPS + 1)
    )
    low, high = measure.low, measure.high

    def text(value: float) -> str:
        return str(measure.quantity(value, measure.is_estimate))

    shares = np.clip((measure.values - low) / max(high - low, 1e-9), 0, 1).tolist()
    fills = [None if isnan(share) else scale[round(share * _STEPS)] for share in shares]
    notes = ["" if isnan(value) else text(value) for value in measure.values.tolist()]
    legend = Legend(measure.title, scale=scale, low=text(low), high=text(high))
    return Heat(fills, notes, is_over, replace(legend, is_estimate=measure.is_estimate))


class PhysicalScene(ABC):
    """Shapes to paint, and a row of `bounds` for each thing that can be picked."""

    shapes: list[Shape]
    bounds: Floats
    area: Bounds
    legend: Legend
    title: str

    def __init__(self, fabric: Fabric, look: Look) -> None:
        self.fabric, self.look, self.palette = fabric, look, look.palette

    @abstractmethod
    def id_of(self, thing: int) -> str:
        """Return the id of a thing, as findings and the selection name it."""

    @abstractmethod
    def describe(self, thing: int) -> str:
        """Return a few lines about a thing."""

    @abstractmethod
    def landing(self, thing: int, dx: float, dy: float) -> Landing:
        """Return where a thing goes when it is dragged by so many pixels."""

    @abstractmethod
    def step(self, thing: int) -> tuple[float, float]:
        """Return how far, in pixels, an arrow key moves a thing across and down."""

    def rack_of(self, thing: int) -> int | None:
        """Return the rack that a thing is, or is mounted in."""
        return None

    def thing_at(self, x: float, y: float) -> int | None:
        left, top, right, bottom = self.bounds.T
        hits = np.flatnonzero((left <= x) & (x <= right) & (top <= y) & (y <= bottom))
        return int(hits[-1]) if len(hits) else None

    @property
    def drawing(self) -> Drawing:
        """The scene with its legend beside it, as a report shows it."""
        left, top, right, bottom = self.area
        shapes = list(self.shapes)
        if self.legend:
            legend = legend_drawing(self.legend, self.palette, right, top + MARGIN)
            shapes += legend.shapes
            right, bottom = legend.bounds[2] + MARGIN, max(bottom, legend.bounds[3] + MARGIN)
        return Drawing(
            tuple(shapes), (left, top, right, bottom), self.palette.background, self.title
        )

    def _tile(
        self, bounds: Bounds, kind: str, heat: Heat, thing: int, name: str, size: float
    ) -> Iterator[Shape]:
        """Yield a labelled rectangle, in its heat's colour or else its kind's."""
        (left, top, right, bottom), palette, note = bounds, self.palette, heat.notes[thing]
        width, height, is_over = right - left, bottom - top, heat.is_over[thing]
        fill = heat.fills[thing] or palette.tint(palette.kind(kind))
        edge = palette.muted if heat.fills[thing] else palette.kind(kind)
        edge, edge_width = (palette.error, 4) if is_over else (edge, 1)
        yield Rect(left, top, width, height, fill, edge, edge_width, radius=min(3, height / 4))
        if height >= 5:
            note = f"! {note}" if is_over else note
            yield from _label(bounds, name, note, size, text_on(fill))


def _label(bounds: Bounds, name: str, note: str, size: float, colour: str) -> Iterator[Text]:
    """Yield a name and a note in the middle of a tile, as large as they fit up to `size`."""
    left, top, right, bottom = bounds
    width, height = right - left - 4, bottom - top - 1
    stem, bracket, index = name.rpartition("[")
    layouts = (
        [name, note],
        [" · ".join(filter(None, (name, note)))],
        [stem, bracket + index, note],
    )

    def size_of(lines: list[str]) -> float:
        widest = max(text_width(line, 1) for line in lines)
        return min(size, height / (_LINE_PITCH * len(lines)), width / max(widest, 1))

    lines = max((list(filter(None, lines)) or [""] for lines in layouts), key=size_of)
    # A very long name is cut short, and not shrunk to nothing.
    size = max(size_of(lines), min(size / 2, height / (_LINE_PITCH * len(lines))))
    for number, line in enumerate(lines):
        text, shrunk = fit_text(line, size, width)
        y = (top + bottom) / 2 + (number - (len(lines) - 1) / 2) * _LINE_PITCH * size
        yield Text((left + right) / 2, y, text, colour, shrunk, "middle")


def box_of(bounds: Floats) -> Bounds:
    left, top, right, bottom = bounds.tolist()
    return left, top, right, bottom


def around(bounds: Floats, *more: Bounds) -> Bounds:
    """Return the rectangle that holds them all, with a margin."""
    return grown(bounds_round(np.vstack([bounds, *more])), MARGIN)
