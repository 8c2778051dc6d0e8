"""What a design costs to buy and to own."""

from designer.solver.cost.solve import solve_cost

__all__ = ["solve_cost"]
