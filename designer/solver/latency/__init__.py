"""Worst-case latency at zero load, with its path."""

from designer.solver.latency.pairs import latency_matrix_ns, path_between
from designer.solver.latency.tiers import solve_latency

__all__ = ["latency_matrix_ns", "path_between", "solve_latency"]
