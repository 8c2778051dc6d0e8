"""A session: one design after another, solved with what earlier ones left."""

from collections.abc import Iterable
from dataclasses import replace

from designer.editing.patches import with_failed
from designer.fabric.expand import expand
from designer.fabric.fabric import Fabric
from designer.model.design import Design
from designer.rules.checking import find
from designer.solver.figures import FigureListener, FigureSolver
from designer.solver.limits import expand_to_solve
from designer.solver.solution import Solution


def with_failures(design: Design, ids: Iterable[str]) -> Design:
    """Return the design with these components, block instances, links, cables or lanes failed."""
    targets = (ids,) if isinstance(ids, str) else tuple(ids)
    return with_failed(expand(design), targets) if targets else design


class Session:
    """Solves one design after another, reusing every figure that the change cannot affect."""

    def __init__(self) -> None:
        self.figures = FigureSolver()

    def solve(self, design: Design, listener: FigureListener | None = None) -> Solution:
        """Return figures and findings. `listener` gets each figure as soon as it is known."""
        return self.solve_fabric(expand_to_solve(design), listener)

    def solve_fabric(self, fabric: Fabric, listener: FigureListener | None = None) -> Solution:
        """Solve a design that is already expanded."""
        figures = self.figures.solve(fabric, listener)
        return replace(figures, findings=find(fabric, figures))
