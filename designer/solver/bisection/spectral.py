"""A lower bound from the Laplacian's spectrum: tight on full meshes, good on expanders."""

import numpy as np

from designer.solver.bisection.graph import CutGraph

SPECTRAL_PROOF = "The second eigenvalue of the graph's Laplacian allows nothing smaller."


def spectral_work(graph: CutGraph) -> int:
    """Return the cost of `spectral_bound`, in sums."""
    return graph.size**3 // 10


def spectral_bound(graph: CutGraph) -> float:
    """Return a lower bound on every balanced cut of a connected graph.

    Proof: a cut is x'Lx for x of zeros and ones. Letting free nodes take any value (a Schur
    complement) only lowers that, and what is left is at least the second eigenvalue times the
    variance of x over the GPUs. With h of n GPUs on one side: cut >= lambda_2 h (n - h) / n.
    """
    # Lowering capacities keeps a bound true, and narrowing their range keeps the algebra precise.
    capacity = graph.matrix_of(np.minimum(graph.capacity, 1e4 * graph.capacity.min())).toarray()
    laplacian = np.diag(capacity.sum(axis=1)) - capacity
    noise = 64 * np.finfo(float).eps * laplacian.max()
    units, free = graph.units, np.flatnonzero(graph.gpus == 0)
    if len(free):
        across = laplacian[np.ix_(free, units)]
        relayed = across.T @ np.linalg.solve(laplacian[np.ix_(free, free)], across)
        laplacian, noise = laplacian[np.ix_(units, units)] - relayed, noise * len(free)
    root, gpus = np.sqrt(graph.gpus[units]), int(graph.gpus.sum())
    second = np.linalg.eigvalsh(laplacian / np.outer(root, root))[1] - noise
    return float(second * graph.half * (gpus - graph.half) / gpus)
