"""Grids and tori, plain or twisted. Points are numbered along the first axis first."""

from collections.abc import Sequence
from math import prod

import numpy as np

from designer.graph.arrays import Ints
from designer.topologies.builder import BlockBuilder, CableSpec, listed, span
from designer.topologies.parameters import cannot_wire

AXES = "xyz"


def twist_of(sizes: Sequence[int], unit: int = 1) -> int:
    """Return k for sides of k and 2k, or refuse with the nearest such shape in whole `unit`s.

    A side of 1 is no axis.
    """
    sides = {axis: size for axis, size in zip(AXES, sizes, strict=False) if size > 1}
    short = min(sides.values())
    if set(sides.values()) == {short, 2 * short}:
        return short
    cause = "a twisted torus has sides of two lengths, k and 2k, such as 4 × 4 × 8 or 4 × 8 × 8."
    if len(sides) < 2:
        raise cannot_wire(cause, twisted="false")
    order, points = sorted(sides, key=sides.__getitem__), prod(sizes)
    shapes = [
        [k] * shorts + [2 * k] * (len(order) - shorts)
        for k in range(max(unit, 2), max(sizes) + 1, unit)
        for shorts in range(1, len(order))
    ]
    nearest = min(shapes, key=lambda shape: abs(prod(shape) - points))
    raise cannot_wire(cause, **dict(sorted(zip(order, nearest, strict=True))))


def next_along(sizes: Sequence[int], axis: int, twist: int = 0) -> Ints:
    """Return each point's neighbour one step up an axis of a torus.

    The wrap of a side of `twist` points also moves that far along every side twice as long.
    """
    at = np.array(np.unravel_index(np.arange(prod(sizes)), sizes, order="F"))
    at[axis] += 1
    if sizes[axis] == twist:
        at[np.array(sizes) == 2 * twist] += twist * (at[axis] == twist)
    return np.asarray(np.ravel_multi_index(tuple(at), tuple(sizes), mode="wrap", order="F"))


def layer(sizes: Sequence[int], axis: int, coordinate: int) -> Ints:
    """Return the points that have one coordinate on an axis."""
    return np.flatnonzero(np.arange(prod(sizes)) // prod(sizes[:axis]) % sizes[axis] == coordinate)


def lattice(
    sizes: Sequence[int], wrap: bool, cable: CableSpec, counts: Sequence[int], twisted: bool = False
) -> BlockBuilder:
    """Wire `gpu[*]`, with `counts` links to each neighbour on each axis."""
    sketch, total, twist = BlockBuilder(), prod(sizes), twist_of(sizes) if twisted else 0
    for axis, size in enumerate(sizes):
        stride = prod(sizes[:axis])
        steps = [(range(size - 1), range(1, size))] if size > 1 else []
        steps += [(range(size - 1, size), range(1))] if wrap and size > 2 and size != twist else []
        for layers in steps:
            sources, targets = (_layers(chosen, stride, size, total) for chosen in layers)
            sketch.wire("one-to-one", sources, targets, cable, counts[axis])
        if size == twist:
            last = layer(sizes, axis, size - 1)
            ends = last, next_along(sizes, axis, twist)[last]
            near, far = (listed("gpu", own.tolist()) for own in ends)
            sketch.wire("one-to-one", near, far, cable, counts[axis])
    return sketch


def _layers(layers: range, stride: int, size: int, total: int) -> tuple[str, ...]:
    """Name the GPUs whose coordinate on one axis is among `layers`, in the fewest ranges."""
    inner, period = range(layers.start * stride, layers.stop * stride), stride * size
    if len(inner) < total // period:
        runs = [range(first, total, period) for first in inner]
    else:
        runs = [range(at + inner.start, at + inner.stop) for at in range(0, total, period)]
    return tuple(span("gpu", run, total) for run in runs)
