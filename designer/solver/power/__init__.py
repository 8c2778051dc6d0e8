"""Power, from the lanes to the facility."""

from designer.solver.power.solve import solve_power

__all__ = ["solve_power"]
