"""The live solve, as the worker runs it."""

from dataclasses import replace
from pathlib import Path

from designer.gui.work.process import fabric_of, publish
from designer.model.cache import remember
from designer.model.design import Design
from designer.session import SolverSession
from designer.solver.solution import Solution
from designer.topologies.registry import load_design


def solve_design(design: Design) -> Solution:
    """Solve, reusing what the last design shared and publishing each result as it is known."""
    session = remember("live session", None, SolverSession)
    return session.solve_fabric(fabric_of(design), lambda name, value: publish((name, value)))


def solve_file(path: Path) -> Solution:
    """Solve a design file, naming the solution after the file."""
    return replace(SolverSession().solve(load_design(path)), name=path.name)
