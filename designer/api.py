"""Load, solve and save: the way in for programs, the command line and the window alike."""

from collections.abc import Iterable
from dataclasses import replace
from os import PathLike
from pathlib import Path

from designer.editing.patches import with_failed
from designer.fabric.expand import expand
from designer.fabric.fabric import Fabric
from designer.model.design import Design
from designer.model.errors import InputError, suggest
from designer.model.storage import read_design, write_design
from designer.rules.checking import find
from designer.solver.figures import FigureListener, FigureSolver
from designer.solver.limits import expand_to_solve
from designer.solver.solution import Solution
from designer.topologies.registry import build_template, template_names


def load(source: str | PathLike[str], /, **parameters: object) -> Design:
    """Return the design in a file, or else the template of that name with `parameters` set."""
    path = Path(source)
    if str(source) in template_names() and (parameters or not path.is_file()):
        return build_template(str(source), parameters)
    if not path.suffix and len(path.parts) == 1 and not path.exists():
        fix = suggest(str(source), template_names(), "give the path of a design file")
        raise InputError("there is no such file or template.", fix, file=str(source))
    if parameters:
        raise InputError("only a template takes parameters.", "Leave them out.", file=str(source))
    return read_design(path)


def save(design: Design, path: str | PathLike[str]) -> None:
    """Write a design with the catalog entries that it uses. A failure leaves the old file whole."""
    write_design(design, Path(path))


def solve(design: Design, fail: Iterable[str] = ()) -> Solution:
    """Return a design's figures and findings, with the parts, blocks or links in `fail` failed."""
    return Solver().solve(with_failures(design, fail))


def with_failures(design: Design, ids: Iterable[str]) -> Design:
    """Return the design with these components, block instances, links, cables or lanes failed."""
    targets = (ids,) if isinstance(ids, str) else tuple(ids)
    return with_failed(expand(design), targets) if targets else design


class Solver:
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
