"""What has been solved for a design, and whether it still holds."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from PySide6.QtCore import QObject, Signal

from designer.graph.arrays import Floats
from designer.solver.solution import Solution


@dataclass(frozen=True, eq=False)
class LinkLoad:
    """How busy each link of the document's fabric is, from 0 to 1."""

    label: str
    share: Floats | None
    """None if there can be no load, and then the label says why."""


class Results(QObject):
    changed = Signal()
    """A part of the solution arrived, all of it went stale, or the baseline changed."""
    solved = Signal()
    """All metrics and findings of the present design are known."""
    load_changed = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.solution: Solution | None = None
        """The last whole solution, which may be stale."""
        self.previous_solution: Solution | None = None
        self.baseline: Solution | None = None
        self.link_load: LinkLoad | None = None
        self.is_stale = True
        self._fresh: dict[str, Any] = {}

    @contextmanager
    def expiring(self) -> Iterator[None]:
        """Go stale on entry, and signal it on exit."""
        self.is_stale = True
        self._fresh = {}
        self.link_load = None
        yield
        self.changed.emit()

    def fresh(self, name: str) -> Any:
        """Return a part of the solution by its name in Solution, or None while it is stale.

        Only a fresh part's arrays are sure to match the fabric's rows.
        """
        return self._fresh.get(name)

    def set_partial(self, name: str, value: Any) -> None:
        self._fresh[name] = value
        self.changed.emit()

    def set_solution(self, solution: Solution) -> None:
        self.previous_solution, self.solution = self.solution, solution
        self.is_stale = False
        self._fresh = vars(solution) | solution.results
        self.changed.emit()
        self.solved.emit()

    def set_baseline(self, baseline: Solution | None) -> None:
        self.baseline = baseline
        self.changed.emit()

    def set_link_load(self, load: LinkLoad | None) -> None:
        self.link_load = load
        self.load_changed.emit()
