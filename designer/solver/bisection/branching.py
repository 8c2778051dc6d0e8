"""Branch and bound, by HiGHS, for small graphs that are too large to enumerate."""

from collections.abc import Callable
from concurrent.futures import Future, wait
from functools import partial
from threading import Thread
from typing import Any

import numpy as np

from designer.graph.arrays import Floats
from designer.graph.sparse import coo_array, eye_array, hstack, vstack
from designer.model.progress import report_progress
from designer.solver.bisection.graph import CutGraph

BRANCHING_PROOF = "A branch-and-bound search ruled out everything smaller."

# HiGHS works to about 1e-6 absolute, which is then 1e-12 of the cut.
_CUT_SCALED_TO = 1e6
_SECONDS_BETWEEN_REPORTS = 0.1


def branch_and_bound(graph: CutGraph, known_cut: float, nodes: int) -> tuple[float, Floats | None]:
    """Search at most so many nodes. Return a lower bound, and the best cut's unit scores."""
    from scipy.optimize import Bounds, LinearConstraint, milp

    edges, scale = len(graph.a), _CUT_SCALED_TO / known_cut
    places = np.tile(np.arange(edges), 2), np.concatenate([graph.a, graph.b])
    across = coo_array((np.repeat([1.0, -1.0], edges), places), shape=(edges, graph.size))
    # Charge each edge (x_a - x_b) + 2 y with y >= x_b - x_a: one row, where |x_a - x_b| takes two.
    capacity = np.minimum(graph.capacity, 2 * known_cut) * scale
    balance = coo_array(np.append(graph.gpus, np.zeros(edges))[None])
    lowest = np.zeros(graph.size + edges)
    if 2 * graph.half == graph.gpus.sum():
        lowest[graph.degree.argmax()] = 1  # The two sides are interchangeable.
    search = partial(
        milp,
        np.concatenate([across.T @ capacity, 2 * capacity]),
        constraints=LinearConstraint(
            vstack([hstack([across, eye_array(edges)]), balance]),
            np.append(np.zeros(edges), graph.half),
            np.append(np.full(edges, np.inf), graph.half),
        ),
        integrality=np.arange(graph.size + edges) < graph.size,
        bounds=Bounds(lowest, 1),
        options={"node_limit": min(nodes, 2**31 - 1), "mip_rel_gap": 0},
    )
    result = _run_cancellably(search)
    if result.x is None:
        return 0.0, None
    scores = -result.x[graph.units]
    if result.status == 0:
        return graph.cut(result.x[: graph.size] > 0.5), scores
    return float(result.mip_dual_bound) / scale * (1 - 1e-6), scores


def _run_cancellably(search: Callable[[], Any]) -> Any:
    """Run HiGHS, which cannot be interrupted, on a thread that a cancelled solve leaves behind."""
    outcome: Future[Any] = Future()

    def run() -> None:
        try:
            outcome.set_result(search())
        except Exception as error:
            outcome.set_exception(error)

    Thread(target=run, daemon=True).start()
    while not outcome.done():
        report_progress("bisection: branch and bound")
        wait([outcome], _SECONDS_BETWEEN_REPORTS)
    return outcome.result()
