"""`solve`: all metrics and findings of one design."""

from collections.abc import Iterable

from designer.model.design import Design
from designer.session import Session, with_failures
from designer.solver.solution import Solution


def solve(design: Design, fail: Iterable[str] = ()) -> Solution:
    """Return a design's figures and findings, with the parts, blocks or links in `fail` failed."""
    return Session().solve(with_failures(design, fail))
