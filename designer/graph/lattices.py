"""Recognises grids and tori, however their nodes are numbered, and sets them on a page."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import prod

import numpy as np

from designer.graph.arrays import Bools, Floats, Ints
from designer.graph.matrices import capacity_matrix
from designer.graph.sparse import dijkstra

_MAX_NEIGHBOURS, _DEEPEST = 20, 6
# The share of its edges that a lattice may lack, or have in other places.
_DAMAGE = 0.1
_GAP, _CHANNEL = np.array([88.0, 94.0]), np.array([56.0, 48.0])


@dataclass(frozen=True, eq=False)
class Lattice:
    """A grid of two or more axes, whose opposite faces may be joined."""

    sides: tuple[int, ...]
    place: Ints
    """Nodes × axes."""
    axis: Ints
    """By edge; -1 for a stray one."""
    wraps: Bools
    """By edge: it joins two opposite faces."""
    is_twisted: bool
    """Some such edge leads into another line than it left."""


def find_lattice(size: int, a: Ints, b: Ints) -> Lattice | None:
    """Return the grid or torus that a graph is, if any.

    The nodes' own order is tried first: it alone shows a twist, and tells a 4 × 4 torus from a
    hypercube. Cost: a search from one line of each axis.
    """
    if size < 4 or len(a) < size:
        return None
    matrix = capacity_matrix(size, a, b, np.ones(len(a)))
    if np.diff(matrix.indptr).max() > _MAX_NEIGHBOURS:
        return None
    near = _Neighbours(matrix.indptr, matrix.indices)
    if sides := _sides_in_order(size, near):
        lattice = _checked(sides, places_in_order(sides), a, b)
        if lattice:
            return lattice
    lines = _lines_through(int(np.diff(matrix.indptr).argmin()), near, size)
    if prod(map(len, lines)) != size:
        return None
    # In a product of paths and rings, a node's nearest on a line has the same place on its axis.
    places = [dijkstra(matrix, indices=line, unweighted=True).argmin(axis=0) for line in lines]
    return _checked(tuple(map(len, lines)), np.column_stack(places), a, b)


@dataclass(frozen=True, eq=False)
class _Neighbours:
    starts: Ints
    nodes: Ints

    def __call__(self, node: int) -> set[int]:
        return set(self.nodes[self.starts[node] : self.starts[node + 1]].tolist())


def _sides_in_order(size: int, near: _Neighbours) -> tuple[int, ...]:
    sides, stride = [], 1
    while stride < size:
        side = 1
        while side * stride in near((side - 1) * stride):
            side += 1
        if side == 1 or size % (stride * side):
            return ()
        sides.append(side)
        stride *= side
    return tuple(sides)


def _lines_through(corner: int, near: _Neighbours, size: int) -> list[list[int]]:
    """Return the nodes along each axis. A line goes straight on where its steps span no square."""
    lines: list[list[int]] = []
    for first in sorted(near(corner)):
        line = [corner, first]
        if any(first in other for other in lines):
            continue
        while len(line) < size:
            before, last = line[-2:]
            onward = [n for n in near(last) - set(line) if near(n) & near(before) == {last}]
            if len(onward) != 1:
                break
            line += onward
        lines.append(line)
    # A ring of four is a square, so it was taken for two axes.
    axes = 2 if len(near(corner)) <= 4 else 3
    short = [line for line in lines if len(line) == 2]
    for one, other in zip(short[::2], short[1::2], strict=False):
        across = near(one[1]) & near(other[1]) - {corner}
        if len(lines) > axes and across:
            lines.remove(other)
            one += [min(across), other[1]]
    return lines


def _checked(sides: tuple[int, ...], place: Ints, a: Ints, b: Ints) -> Lattice | None:
    """Return the lattice if nearly all of its steps are edges, and nearly all edges are its own."""
    size, last = len(place), np.array(sides) - 1
    point = np.ravel_multi_index(tuple(place.T), sides)
    if len(sides) < 2 or len(np.unique(point)) != size:
        return None
    apart = np.abs(place[a] - place[b])
    is_step, spans, axes = apart.sum(axis=1) == 1, (apart == last) & (last > 1), (apart > 0).sum(1)
    wraps = spans.any(axis=1)
    is_twisted = bool((wraps & (axes > 1)).mean() > _DAMAGE / 2)
    wraps &= is_twisted | (axes == 1)
    steps = np.unique((np.minimum(a, b).astype(np.int64) * size + np.maximum(a, b))[is_step])
    if min(len(steps) / (size // (last + 1) * last).sum(), (is_step | wraps).mean()) < 1 - _DAMAGE:
        return None
    axis = np.select([is_step, wraps], [apart.argmax(axis=1), spans.argmax(axis=1)], -1)
    return Lattice(sides, place, axis, wraps, is_twisted)


def lattice_points(sides: Sequence[int], place: Ints, box: Floats) -> Floats:
    """Return where to draw boxes of one size, with room between them for the edges that wrap.

    The shortest of three axes, if short, runs into the page. Else the first two make a plane, and
    further ones repeat it across, then down, and so on.
    """
    if len(sides) == 3 and 1 < min(sides) <= _DEEPEST:
        deep, depth = 2 - int(np.argmin(sides[::-1])), box + _CHANNEL
        steps = np.insert(np.diag(depth * sides[deep] + _CHANNEL), deep, depth, axis=0)
    else:
        steps, pitch = np.zeros((len(sides), 2)), box + _GAP
        for number, side in enumerate(sides):
            axis = number % 2
            steps[number, axis], pitch[axis] = pitch[axis], pitch[axis] * side + 2 * _GAP[axis]
    points: Floats = place @ steps
    return points


def places_in_order(sides: Sequence[int]) -> Ints:
    """Return the place of each node of a grid that is numbered along the first axis first."""
    return np.column_stack(np.unravel_index(np.arange(prod(sides)), tuple(sides), order="F"))
