"""Routes wires one by one: straight where that is clear of other boxes, else curved round them."""

from dataclasses import dataclass

import numpy as np

from designer.drawing.wires.curves import (
    BOTTOM,
    LEFT,
    NORMALS,
    RIGHT,
    TOP,
    Obstacles,
    edge_towards,
    points_along,
    straight,
)
from designer.fabric.netlist import NONE
from designer.graph.arrays import Bools, Floats, Ints, distinct

STUB_LENGTH = 26.0

_STUB_STEP = 20.0
_MIN_GAP = 12.0
# Past this many wires, only those along a row or a column look for a way round.
_MAX_WIRES_SEARCHED = 1500
_SAMPLES = np.linspace(0.03, 0.97, 40)


@dataclass(frozen=True, eq=False)
class _Ways:
    """For each wire: the side that it takes at each end, and how far it bows out from there."""

    side_a: Ints
    side_b: Ints
    bow: Floats

    def take(self, rows: Ints, other: "_Ways", chosen: Bools) -> None:
        self.side_a[rows[chosen]] = other.side_a[chosen]
        self.side_b[rows[chosen]] = other.side_b[chosen]
        self.bow[rows[chosen]] = other.bow[chosen]


class SingleRouter:
    """Routes the wires that no bus carries. Cost: a sort, and a few samples for each wire."""

    def __init__(self, centres: Floats, sizes: Floats, obstacles: Obstacles) -> None:
        self._centres, self._sizes, self._obstacles = centres, sizes, obstacles
        self._taken = np.zeros((len(centres), 4))

    def wires(self, a: Ints, b: Ints, kind: Ints, are_peers: Bools) -> tuple[Floats, Bools]:
        """Return each wire's curve, and whether it bends. Wires of one `kind` run alike."""
        offset = self._centres[b] - self._centres[a]
        apart = np.abs(offset) - (self._sizes[a] + self._sizes[b]) / 2 > _MIN_GAP
        votes = [np.bincount(kind, apart[:, axis], len(a))[kind] for axis in (0, 1)]
        upright = apart[:, 1] & ((votes[1] >= votes[0]) | ~apart[:, 0])
        ways = _facing(offset, upright, np.zeros(len(a)))
        direct = are_peers | ~apart.any(axis=1)
        searched = (a != b) & ((len(a) <= _MAX_WIRES_SEARCHED) | (apart.sum(axis=1) == 1))
        # A fan is read as a whole, and one stray box in it must not scatter its wires.
        fan_sizes = [_turns(end * len(a) + kind, np.zeros(len(a)))[1] for end in (a, b)]
        in_a_fan = ~are_peers & (np.minimum(*fan_sizes) >= 2) & (np.maximum(*fan_sizes) >= 4)
        rows = np.flatnonzero(searched & apart.any(axis=1) & ~(in_a_fan & upright))
        self._avoid_boxes(a, b, rows, ways, direct, apart)
        loops = a == b
        ways.side_a[loops], ways.side_b[loops], ways.bow[loops] = TOP, TOP, 36.0
        direct &= ~loops
        curves = self._aimed(a, b)
        rest = np.flatnonzero(~direct)
        curves[rest] = self._spread(a[rest], b[rest], _rows_of(ways, rest))
        self.reserve(np.concatenate([a, b]), np.concatenate([curves[:, 0], curves[:, 3]]))
        return curves, ways.bow > 0

    def reserve(self, boxes: Ints, starts: Floats) -> None:
        """Note where lines leave some boxes, so that stubs keep off their sides."""
        outward = (starts - self._centres[boxes]) / self._sizes[boxes]
        np.add.at(self._taken, (boxes, (outward @ NORMALS.T).argmax(axis=1)), 1)

    def stubs(self, boxes: Ints) -> Floats:
        """Return a short line out of each box, on a side that is free of boxes and of wires."""
        centres, sizes = self._centres[boxes, None], self._sizes[boxes, None]
        tips = centres + NORMALS * (sizes / 2 + STUB_LENGTH + 16)
        blocked = self._obstacles.box_at(tips) != NONE
        side = (
            blocked * [8, 8, 99, 99] + np.minimum(self._taken[boxes], 2) * 10 + [0, 0, 9, 9]
        ).argmin(1)
        turn, _ = _turns(boxes * 4 + side, np.zeros(len(boxes)))
        start = self._anchors(boxes, side, np.zeros(len(boxes)), np.zeros_like(boxes))
        # A stub that reached the next box would look like a link to it.
        is_cramped = blocked[np.arange(len(boxes)), side]
        length = np.where(is_cramped, STUB_LENGTH / 3, STUB_LENGTH + _STUB_STEP * turn)
        return straight(start, start + NORMALS[side] * length[:, None])

    def _avoid_boxes(
        self, a: Ints, b: Ints, rows: Ints, ways: _Ways, direct: Bools, apart: Bools
    ) -> None:
        """Try ever longer ways for the wires that cross a box, and keep each one's best."""
        plain = self._curves(a[rows], b[rows], _rows_of(ways, rows))
        first = np.where(direct[rows, None, None], self._aimed(a[rows], b[rows]), plain)
        fewest = self._hits(first, a[rows], b[rows])
        for attempt in range(_ATTEMPTS):
            rows, fewest = rows[fewest > 0], fewest[fewest > 0]
            offset = self._centres[b[rows]] - self._centres[a[rows]]
            other = _other_way(attempt, offset, apart[rows], ways.side_a[rows] < LEFT)
            hits = self._hits(self._curves(a[rows], b[rows], other), a[rows], b[rows])
            # A detour must be much better to be worth its length.
            better = hits < fewest / 2
            ways.take(rows, other, better)
            direct[rows[better]], fewest[better] = False, hits[better]

    def _hits(self, curves: Floats, a: Ints, b: Ints) -> Ints:
        under = self._obstacles.box_at(points_along(curves, _SAMPLES))
        own = (under == a[:, None]) | (under == b[:, None])
        near_an_end = np.abs(_SAMPLES - 0.5) > 0.3
        hits: Ints = ((under != NONE) & ~(own & near_an_end)).sum(axis=1)
        return hits

    def _aimed(self, a: Ints, b: Ints) -> Floats:
        """Return lines from centre to centre, cut off at the boxes; parallel ones side by side."""
        start, end = self._centres[a], self._centres[b]
        turn, count = _turns(a * len(self._centres) + b, np.zeros(len(a)))
        across = (end - start)[:, ::-1] * [1, -1]
        across /= np.maximum(np.linalg.norm(across, axis=1, keepdims=True), 1e-9)
        shift = across * (8 * (turn - (count - 1) / 2))[:, None]
        edges = edge_towards(start, self._sizes[a], end), edge_towards(end, self._sizes[b], start)
        return straight(edges[0] + shift, edges[1] + shift)

    def _curves(self, a: Ints, b: Ints, ways: _Ways) -> Floats:
        start = self._centres[a] + NORMALS[ways.side_a] * self._sizes[a] / 2
        return _arc(start, self._centres[b] + NORMALS[ways.side_b] * self._sizes[b] / 2, ways)

    def _spread(self, a: Ints, b: Ints, ways: _Ways) -> Floats:
        """Return curves whose ends share out each side, in the order that crosses least."""
        boxes, side = np.concatenate([a, b]), np.concatenate([ways.side_a, ways.side_b])
        offset = self._centres[np.concatenate([b, a])] - self._centres[boxes]
        along = np.where(side < LEFT, offset[:, 0], offset[:, 1])
        along[: len(a)] -= a == b
        outward = np.maximum((offset * NORMALS[side]).sum(axis=1), 1.0)
        is_arc = np.tile(ways.side_a == ways.side_b, 2)
        # Arcs from one side nest: the longest leaves from nearest the middle.
        order = np.where(is_arc, -np.abs(along), np.arctan2(along, outward))
        ends = self._anchors(boxes, side, order, np.where(is_arc, np.where(along < 0, -1, 1), 0))
        return _arc(ends[: len(a)], ends[len(a) :], ways)

    def _anchors(self, boxes: Ints, side: Ints, order: Floats, hand: Ints) -> Floats:
        """Spread ends along their side: all of it, or its first (-1) or last (1) part by `hand`."""
        turn, count = _turns((boxes * 4 + side) * 3 + hand + 1, order)
        sizes, normal, share = self._sizes[boxes], NORMALS[side], (turn + 0.5) / count
        place = np.where(hand == 0, 0.8 * (share - 0.5), hand * (0.12 + 0.3 * share))
        along = np.abs(normal[:, ::-1]) * sizes * place[:, None]
        anchors: Floats = self._centres[boxes] + normal * sizes / 2 + along
        return anchors


_ATTEMPTS = 11


def _other_way(attempt: int, offset: Floats, apart: Bools, upright: Bools) -> _Ways:
    """In turn: the other two sides; S-curves; then ever wider arcs on either hand."""
    if attempt < 3:
        turned = upright ^ (apart.all(axis=1) & (attempt != 1))
        gap = np.abs(np.where(turned, offset[:, 1], offset[:, 0]))
        return _facing(offset, turned, gap * (0.6 if attempt else 0.0))
    width, hand = divmod(attempt - 3, 2)
    is_row = np.abs(offset[:, 0]) > np.abs(offset[:, 1])
    side = np.where(is_row, (TOP, BOTTOM)[hand], (LEFT, RIGHT)[hand])
    length = np.linalg.norm(offset, axis=1)
    bow = (np.minimum(18 + length / 14, 46), 24 + length / 8, 40 + length / 4, 80 + length / 3)
    return _Ways(side, side.copy(), bow[width])


def _facing(offset: Floats, upright: Bools, bow: Floats) -> _Ways:
    side = np.where(
        upright, np.where(offset[:, 1] > 0, BOTTOM, TOP), np.where(offset[:, 0] > 0, RIGHT, LEFT)
    )
    return _Ways(side, side ^ 1, bow)


def _rows_of(ways: _Ways, rows: Ints) -> _Ways:
    return _Ways(ways.side_a[rows], ways.side_b[rows], ways.bow[rows])


def _arc(start: Floats, end: Floats, ways: _Ways) -> Floats:
    out_a, out_b = NORMALS[ways.side_a], NORMALS[ways.side_b]
    # An arc clears the end that stands further out.
    lead = ((end - start) * out_a).sum(axis=1) * (ways.side_a == ways.side_b)
    first = start + out_a * (ways.bow + np.maximum(lead, 0))[:, None]
    second = end + out_b * (ways.bow + np.maximum(-lead, 0))[:, None]
    bent = np.stack([start, first, second, end], axis=1)
    return np.where(ways.bow[:, None, None] > 0, bent, straight(start, end))


def _turns(keys: Ints, order: Floats) -> tuple[Ints, Ints]:
    """Return each row's place among those with its key, and how many those are."""
    group = distinct(keys)[1]
    rows, counts = np.lexsort((order, group)), np.bincount(group)
    turn = np.empty(len(keys), np.int64)
    turn[rows] = np.arange(len(keys)) - (np.cumsum(counts) - counts)[group[rows]]
    return turn, counts[group]
