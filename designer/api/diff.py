"""`diff`: what changed between two designs, in the hardware and in the metrics."""

from collections.abc import Iterable
from dataclasses import dataclass

from designer.api.files import DesignSource, as_design
from designer.api.result import Result
from designer.metrics.changes import MetricChange, compare
from designer.model.units import counted
from designer.present.diff import diff_blocks
from designer.present.document import Block
from designer.session import SolverSession
from designer.solver.limits import expand_to_solve
from designer.studies.hardware_diff import (
    Difference,
    QuantityChange,
    differences,
    quantity_changes,
)


@dataclass(frozen=True, eq=False, repr=False)
class DiffResult(Result):
    """The differences between two designs. Its rows are the metrics, changed or not."""

    changed: bool
    hardware: list[Difference]
    quantities: list[QuantityChange]
    figures: list[MetricChange]

    def _records(self) -> Iterable[object]:
        return self.figures

    def _summary(self) -> str:
        moved = counted(sum(change.changed for change in self.figures), "metric")
        return f"{counted(len(self.hardware), 'difference')} in the design, {moved} changed"

    def _blocks(self) -> Iterable[Block]:
        return diff_blocks(self.hardware, self.quantities, self.figures)


def diff(old: DesignSource, new: DesignSource) -> DiffResult:
    """Compare two designs as they are written, and their metrics. Canvas moves are ignored."""
    fabrics = expand_to_solve(as_design(old)), expand_to_solve(as_design(new))
    changes = compare(*map(SolverSession().solve_fabric, fabrics))
    hardware, quantities = differences(*fabrics), quantity_changes(*fabrics)
    changed = bool(hardware or quantities) or any(change.changed for change in changes)
    return DiffResult(changed, hardware, quantities, changes)
