"""The labels on wires: counts on bundles, far ends on stubs, and totals on buses."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from designer.drawing.arranging.graph import rows_by_label
from designer.drawing.lettering import fitted, text_width
from designer.drawing.level import Level
from designer.drawing.routing.curves import points_along
from designer.drawing.routing.routes import STUB, WIRE, Routes
from designer.fabric.arrays import Floats, Ints, distinct
from designer.fabric.netlist import NONE
from designer.model.units import counted

LABEL_SIZE, LABEL_HEIGHT, LABEL_PADDING = 10.0, 16.0, 5.0

_MOST_COUNT_LABELS = 600
_SMALLEST_FAN = 3
_SHARES = np.array([0.5, 0.38, 0.62, 0.28, 0.72, 0.2, 0.8, 0.13, 0.87])
_CELL = 8.0


@dataclass(frozen=True)
class Label:
    """A short text, by its centre, on the line whose colour it takes."""

    x: float
    y: float
    text: str
    line: int
    is_total: bool = False

    @property
    def width(self) -> float:
        return text_width(self.text, LABEL_SIZE) + 2 * LABEL_PADDING


def labels_of(level: Level, routes: Routes) -> list[Label]:
    """Label what can be labelled without covering a box or another label."""
    room = _Room(routes)
    labels = [room.take(label) for label in _stub_labels(level, routes)]
    labels += [room.take(label) for label in _bus_labels(level, routes) if room.is_free(label)]
    for options in _count_labels(level, routes):
        labels += [room.take(label) for label in [next(filter(room.fits, options), None)] if label]
    return labels


class _Room:
    def __init__(self, routes: Routes) -> None:
        self._obstacles = routes.obstacles
        self._taken: set[tuple[int, int]] = set()

    def is_free(self, label: Label) -> bool:
        return self._taken.isdisjoint(_cells(label))

    def fits(self, label: Label) -> bool:
        reach = np.array([label.width / 2 - 3, LABEL_HEIGHT / 2 - 3])
        corners = np.array([[-1, -1], [-1, 1], [1, -1], [1, 1]]) * reach + [label.x, label.y]
        return self.is_free(label) and bool((self._obstacles.box_at(corners) == NONE).all())

    def take(self, label: Label) -> Label:
        self._taken.update(_cells(label))
        return label


def _cells(label: Label) -> list[tuple[int, int]]:
    xs, ys = (
        range(int((middle - size / 2) // _CELL), int((middle + size / 2) // _CELL) + 1)
        for middle, size in ((label.x, label.width), (label.y, LABEL_HEIGHT))
    )
    return [(x, y) for x in xs for y in ys]


def _stub_labels(level: Level, routes: Routes) -> Iterator[Label]:
    wires, links = level.wires, level.fabric.links
    bundles = np.bincount(level.wire_of_link[level.wire_of_link != NONE], minlength=len(wires.a))
    for wire in np.flatnonzero(routes.role[routes.wire_lines[:, 0]] == STUB)[:2000].tolist():
        link, count, line = wires.first_link[wire], wires.count[wire], routes.wire_lines[wire, 0]
        a_is_here = level.box_of_component[links.a[link]] != NONE
        far_end = level.fabric.component_id(links.b[link] if a_is_here else links.a[link])
        text = f"{far_end} ×{count}" if count > 1 else far_end
        text = fitted(text if bundles[wire] == 1 else f"{count:,} links out", LABEL_SIZE, 96)[0]
        start, tip = routes.curves[line, 0], routes.curves[line, 3]
        reach = np.array([Label(0, 0, text, line).width, LABEL_HEIGHT]) / 2
        x, y = (tip + np.sign((tip - start).round()) * reach).tolist()
        yield Label(x, y, text, int(line))


def _bus_labels(level: Level, routes: Routes) -> Iterator[Label]:
    for bus in routes.buses:
        counts = level.wires.count[bus.wires]
        text = counted(int(counts.sum()), "link")
        if bus.is_complete and counts.min() == counts.max():
            text += f" · each to each ×{counts[0]}" if counts[0] > 1 else " · each to each"
        x, y = bus.label_at.tolist()
        yield Label(x, y, text, int(routes.wire_lines[bus.wires[0], 2]), is_total=True)


def _count_labels(level: Level, routes: Routes) -> Iterator[list[Label]]:
    """Yield the places that each count could go. A fan of equal bundles shares one label."""
    wires, line = level.wires, routes.wire_lines[:, 0]
    rows = np.flatnonzero((routes.role[line] == WIRE) & (wires.count > 1))
    if not 0 < len(rows) <= _MOST_COUNT_LABELS:
        return
    curves, is_labelled = routes.curves[line[rows]], np.zeros(len(rows), bool)
    curves = np.concatenate([curves, curves[:, ::-1]])
    for ends in _fans(level, rows, curves):
        if not is_labelled[ends % len(rows)].any():
            is_labelled[ends % len(rows)] = True
            wire, heading = rows[ends[0] % len(rows)], _side(curves[ends[:1]])[0]
            text, base = f"×{wires.count[wire]} each", curves[ends, 0].mean(axis=0)
            spots = [(base + heading * reach).tolist() for reach in (17, 34, 52)]
            yield [Label(x, y, text, int(line[wire])) for x, y in spots]
    for row in np.flatnonzero(~is_labelled).tolist():
        spots = points_along(curves[row : row + 1], _SHARES)[0].tolist()
        yield [Label(x, y, f"×{wires.count[rows[row]]}", int(line[rows[row]])) for x, y in spots]


def _side(curves: Floats) -> Floats:
    return np.stack([np.zeros(len(curves)), np.sign(curves[:, 1, 1] - curves[:, 0, 1])], axis=1)


def _fans(level: Level, rows: Ints, curves: Floats) -> list[Ints]:
    """Return the ends that leave one edge of a box, where all have one count; largest first."""
    wires = level.wires
    boxes, count = np.concatenate([wires.a[rows], wires.b[rows]]), np.tile(wires.count[rows], 2)
    edge = np.unique(curves[:, 0, 1].round(), return_inverse=True)[1]
    way = _side(curves)[:, 1].astype(np.int64) + 1
    keys, fan = distinct((boxes.astype(np.int64) * len(edge) + edge) * 3 + way)
    fans = [ends for ends in rows_by_label(fan, len(keys)) if len(ends) >= _SMALLEST_FAN]
    return sorted((ends for ends in fans if np.ptp(count[ends]) == 0), key=len, reverse=True)
