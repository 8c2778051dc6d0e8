"""Looks for small cuts. Nothing here proves anything."""

from collections.abc import Iterator
from functools import cache

import numpy as np

from designer.graph.arrays import Bools, Floats
from designer.graph.sparse import dijkstra
from designer.model.progress import report_progress
from designer.solver.bisection.graph import TOLERANCE, CutGraph, lowest_half, place_free_nodes

_MAX_DIRECTIONS = 8
_MAX_SWAPS = 50
_SWAP_CANDIDATES = 12
_REPLICAS = 8
_MOVES = 240


def cut_by_scores(graph: CutGraph, scores: Floats) -> Bools:
    """Return the least cut that has the units of lowest score on the smaller side."""
    chosen = lowest_half(scores, graph.gpus[graph.units], graph.half)
    side: Bools = place_free_nodes(graph, chosen[None])[0]
    return side


def scores_across_edges(graph: CutGraph, edge: int) -> Iterator[Floats]:
    """Score units by which end of an edge is nearer: for this edge, then the weakest beside it.

    In a torus or a hypercube, that is the plane through the edge.
    """
    start = graph.a[edge]
    beside = np.flatnonzero((graph.a == start) | (graph.b == start))
    beside = beside[np.lexsort((graph.capacity[beside], beside != edge))][:_MAX_DIRECTIONS]
    for own in beside.tolist():
        ends = [graph.a[own], graph.b[own]]
        near, far = dijkstra(graph.matrix, indices=ends, unweighted=True)[:, graph.units]
        yield near - far + near / (1 + near.max())


def scores_opposite_damage(graph: CutGraph) -> Iterator[Floats]:
    """Score units across the edges that are farthest from the units with the least bandwidth.

    A plane of a torus cuts it on the far side too, so these pass through a hole. Planes that start
    at the hole are bent by the detours round it.
    """
    degree = graph.degree[graph.units]
    damaged = graph.units[degree < degree.max() * (1 - TOLERANCE)]
    if len(damaged):
        hops = dijkstra(graph.matrix, indices=damaged, unweighted=True, min_only=True)
        yield from scores_across_edges(graph, int(hops[graph.a].argmax()))


def scores_from_walls(graph: CutGraph) -> Iterator[Floats]:
    """Score units by their distance from each wall at one node, so that a slab is cut out.

    A wall is the edges that face each other across squares. In a twisted torus no plane has two
    sides, yet a slab round one does.
    """
    starts, ends = graph.matrix.indptr, graph.matrix.indices
    if np.diff(starts).max() > _MAX_DIRECTIONS:
        return
    beside = cache(lambda node: set(ends[starts[node] : starts[node + 1]].tolist()))
    first = int(graph.units[0])
    for second in sorted(beside(first)):
        wall, waiting = {first: second}, [first]
        while waiting:
            a = waiting.pop()
            for c in beside(a) - wall.keys() - {wall[a]}:
                if facing := (beside(c) & beside(wall[a])) - {a}:
                    wall[c] = min(facing)
                    waiting.append(c)
        faces = [*wall, *wall.values()]
        yield dijkstra(graph.matrix, indices=faces, unweighted=True, min_only=True)[graph.units]


def swap_units(graph: CutGraph, side: Bools) -> Bools:
    """Swap equal units across a cut for as long as that makes it smaller."""
    sign, units = np.where(side, 1.0, -1.0), graph.units
    for _ in range(_MAX_SWAPS):
        gain = -sign * (graph.matrix @ sign)
        keenest = units[np.argsort(-gain[units], kind="stable")]
        ours, theirs = (keenest[sign[keenest] == s][:_SWAP_CANDIDATES] for s in (1, -1))
        between = graph.matrix[ours].toarray()[:, theirs]
        gains = (gain[ours, None] + gain[theirs] - 2 * between) * (
            graph.gpus[ours, None] == graph.gpus[theirs]
        )
        row, column = divmod(int(gains.argmax()), len(theirs))
        if gains[row, column] <= TOLERANCE * graph.degree[ours[row]]:
            break
        sign[[ours[row], theirs[column]]] *= -1
    return sign > 0


def annealing_work(graph: CutGraph) -> int:
    """Return the cost of one `score_by_annealing`, in sums."""
    return _MOVES * (_REPLICAS * (len(graph.a) + 4 * graph.size) + 30_000)


def score_by_annealing(graph: CutGraph, seed: int) -> Floats:
    """Score units by where they settle when neighbours attract and the two sides must balance.

    Method: ballistic simulated bifurcation (Goto and others, 2021) of a few replicas at once.
    """
    report_progress("bisection: looking for a smaller cut")
    matrix = (graph.matrix / graph.degree.mean()).astype(np.float32)
    mass = np.maximum(graph.degree / graph.degree.mean(), 1e-9).astype(np.float32)[:, None]
    mass = np.repeat(mass, _REPLICAS, axis=1)  # Broadcasting along so short an axis is slow.
    weight = graph.gpus.astype(np.float32)
    spread = (weight / (weight @ weight))[:, None]
    random = np.random.default_rng(seed)
    place, speed = random.uniform(-0.1, 0.1, (2, graph.size, _REPLICAS)).astype(np.float32)
    for stiffness in np.linspace(1, 0, _MOVES).tolist():
        speed += (matrix @ place) / mass - stiffness * place
        speed -= np.dot(spread, (weight @ (speed + place))[None])
        place += speed
        speed *= np.abs(place) < 1
        np.clip(place, -1, 1, out=place)
    scores = (place + 0.1 * (matrix @ place) / mass).astype(float).T

    def rough_cut(own: Floats) -> float:
        side = own < 0
        side[graph.units] = lowest_half(own[graph.units], graph.gpus[graph.units], graph.half)
        return graph.cut(side)

    best: Floats = min(scores, key=rough_cut)[graph.units]
    return best
