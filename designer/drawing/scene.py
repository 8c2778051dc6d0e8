"""A Scene: one level of a design with a place for every box and wire, and what is at a point."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, partial

import numpy as np

from designer.drawing.annotations import frame_bounds, note_bounds
from designer.drawing.arranging.automatic import arrange
from designer.drawing.arranging.graph import LayoutGraph, graph_of
from designer.drawing.arranging.placing import box_centres, box_sizes
from designer.drawing.level import LevelGraph, level_of
from designer.drawing.shapes import Bounds
from designer.drawing.wires.curves import box_to_box, distances, points_along
from designer.drawing.wires.labels import Labels, labels_of
from designer.drawing.wires.pieces import bent_wires, route_in_pieces
from designer.drawing.wires.routes import BAR, NOWHERE, WIRE, Routes
from designer.fabric.fabric import Fabric
from designer.fabric.netlist import NONE
from designer.graph.arrays import Bools, Floats, Ints
from designer.model.layout import BOX_SIZE, Layout

_LABEL_SCALES = (1.0, 1.4, 2.0, 2.8, 4.0)
_SMALLEST_LABEL = 0.72


@dataclass(frozen=True, eq=False)
class Scene:
    """The geometry of a level. It holds no colours, so one serves every theme and overlay."""

    level: LevelGraph
    layout: Layout
    graph: LayoutGraph
    arranged: Callable[[], Floats]
    """Gives the graph's automatic layout, which is made once and outlasts the move of a box."""
    centres: Floats
    routes: Routes
    _labels: dict[float, Labels] = field(default_factory=dict)

    @property
    def sizes(self) -> Floats:
        return self.graph.sizes

    @cached_property
    def box_bounds(self) -> Floats:
        """Left, top, right and bottom of each box."""
        return np.hstack([self.centres - self.sizes / 2, self.centres + self.sizes / 2])

    @cached_property
    def is_hidden(self) -> Bools:
        """By box."""
        return np.zeros(self.level.size, bool)

    @cached_property
    def solid_bounds(self) -> Floats:
        """`box_bounds`, but nowhere for a box that is hidden or opened."""
        return np.where((self.is_hidden | self.level.is_open)[:, None], NOWHERE, self.box_bounds)

    @cached_property
    def frame_rows(self) -> Floats:
        return np.array(list(map(frame_bounds, self.layout.frames)), float).reshape(-1, 4)

    @cached_property
    def note_rows(self) -> Floats:
        return np.array(list(map(note_bounds, self.layout.notes)), float).reshape(-1, 4)

    def labels(self, zoom: float = 1.0) -> Labels:
        """Return the labels for a zoom: from further away they are fewer, and larger."""
        scale = _label_scale(zoom)
        if scale not in self._labels:
            self._labels[scale] = labels_of(self.level, self.routes, scale)
        return self._labels[scale]

    def has_labels(self, zoom: float) -> bool:
        """Say whether the labels for a zoom are placed already."""
        return _label_scale(zoom) in self._labels

    @cached_property
    def bounds(self) -> Bounds:
        """The rectangle round everything."""
        arcs = points_along(self.routes.curves[self.routes.is_bent], np.linspace(0, 1, 5))
        pieces = [
            self.box_bounds,
            self.labels().bounds,
            self.routes.bounds[~self.routes.is_bent],
            np.tile(arcs.reshape(-1, 2), 2),
            self.frame_rows,
            self.note_rows,
        ]
        return bounds_round(np.concatenate(pieces))

    @cached_property
    def inner_bounds(self) -> Bounds:
        """The rectangle round all but the stubs and labels, which differ between instances."""
        lines = self.routes.curves[np.isin(self.routes.role, (WIRE, BAR))]
        points = points_along(lines, np.linspace(0, 1, 5)).reshape(-1, 2)
        pieces = self.box_bounds, np.tile(points, 2), self.frame_rows, self.note_rows
        return bounds_round(np.concatenate(pieces))

    def box_at(self, point: Floats, margin: float = 0.0) -> int | None:
        """Return the top box under a point, else the nearest within a margin of it."""
        near = np.flatnonzero(overlapping(self.solid_bounds, grown((*point, *point), margin)))[::-1]
        outside = (np.abs(self.centres[near] - point) - self.sizes[near] / 2).max(axis=1)
        return int(near[np.maximum(outside, 0).argmin()]) if len(near) else None

    def line_at(self, point: Floats, tolerance: float, zoom: float) -> int | None:
        """Return the line of `routes` whose label is under a point, else the nearest to it."""
        spot, labels = (*point, *point), self.labels(zoom)
        for label in np.flatnonzero(overlapping(labels.bounds, grown(spot, 0))).tolist():
            return int(labels.items[label].line)
        near = np.flatnonzero(overlapping(self.routes.bounds, grown(spot, tolerance)))[:20_000]
        away = distances(self.routes.curves[near], point)
        return int(near[away.argmin()]) if len(near) and away.min() <= tolerance else None

    def wires_at(self, boxes: Bools) -> Bools:
        """Mark the wires with an end at any of the marked boxes."""
        wires = self.level.wires
        marked: Bools = boxes[wires.a] | (boxes[wires.b] & (wires.b != NONE))
        return marked

    def direct_lines(self, wires: Ints, centres: Floats | None = None) -> Floats:
        """Return wires as straight lines from box to box, but for those that leave the level."""
        centres = self.centres if centres is None else centres
        wires = wires[self.level.wires.b[wires] != NONE]
        ends = np.stack([self.level.wires.a[wires], self.level.wires.b[wires]], axis=1)
        return box_to_box(centres[ends], self.sizes[ends])


def _label_scale(zoom: float) -> float:
    return next((s for s in _LABEL_SCALES if s * zoom >= _SMALLEST_LABEL), _LABEL_SCALES[-1])


def scene_of(fabric: Fabric, path: str = "", previous: Scene | None = None) -> Scene:
    """Return the scene inside a block instance, reusing what it shares with a previous one."""
    if previous and previous.level.path == path and previous.level.fabric.links is fabric.links:
        level = replace(previous.level, fabric=fabric)
    else:
        level = level_of(fabric, path)
    layout = fabric.design.block(level.scope).layout
    if previous and previous.level.wires is level.wires and previous.layout.sizes == layout.sizes:
        graph, arranged = previous.graph, previous.arranged
    else:
        graph = graph_of(level, box_sizes(level, layout))
        arranged = cache(partial(arrange, graph))
    centres = box_centres(level, layout, graph, arranged)
    routes = route_in_pieces(level, graph, centres, bent_wires(level, layout.bends))
    return Scene(level, layout, graph, arranged, centres, routes)


def overlapping(rows: Floats, area: Bounds) -> Bools:
    """Mark the rows of left, top, right and bottom that touch an area."""
    left, top, right, bottom = area
    return (
        (rows[:, 0] <= right) & (rows[:, 2] >= left) & (rows[:, 1] <= bottom) & (rows[:, 3] >= top)
    )


def mark_enclosed(rows: Floats, area: Bounds) -> Bools:
    """Mark the rows that lie wholly inside an area."""
    return overlapping(rows[:, [2, 3, 0, 1]], area)


def grown(area: tuple[float, ...], margin: float) -> Bounds:
    return area[0] - margin, area[1] - margin, area[2] + margin, area[3] + margin


def bounds_round(rows: Floats) -> Bounds:
    """Return the rectangle round some rows of left, top, right and bottom."""
    if not len(rows):
        return 0.0, 0.0, *BOX_SIZE
    (left, top), (right, bottom) = rows[:, :2].min(axis=0), rows[:, 2:].max(axis=0)
    return float(left), float(top), float(right), float(bottom)
