"""Temperatures at peak power."""

from designer.solver.thermal.solve import solve_thermal

__all__ = ["solve_thermal"]
