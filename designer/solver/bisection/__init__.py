"""Bisection bandwidth of each tier: a real cut, and a proved lower bound on every cut."""

from designer.solver.bisection.tiers import bisection_GBps, solve_bisection

__all__ = ["bisection_GBps", "solve_bisection"]
