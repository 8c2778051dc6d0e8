"""`cables`: the cable schedule."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from designer.api.files import DesignSource, FilePath, as_design
from designer.api.result import Result
from designer.fabric.expand import expand
from designer.formats.tables import csv_text
from designer.model.files import write_atomically
from designer.model.inputs import guarding_inputs
from designer.model.units import counted
from designer.present.document import Block, Paragraph
from designer.present.links import cable_count_text, cable_table
from designer.solver.cables import CABLE_COLUMNS, Cable, cable_schedule

_MAX_SHOWN = 20


@dataclass(frozen=True, eq=False, repr=False)
class CableSchedule(Result):
    """A row for each cable, or leg of a breakout."""

    cables: tuple[Cable, ...]

    def to_csv(self) -> str:
        """Return what the command prints."""
        return csv_text(CABLE_COLUMNS, map(Cable.row, self.cables))

    def _records(self) -> Iterable[object]:
        return self.cables

    def _summary(self) -> str:
        return counted(len(self.cables), "cable")

    def _blocks(self) -> Iterable[Block]:
        yield Paragraph(cable_count_text(len(self.cables), _MAX_SHOWN, "to_rows()"))
        yield cable_table(self.cables[:_MAX_SHOWN])


@guarding_inputs()
def cables(design: DesignSource, *, output: FilePath | None = None) -> CableSchedule:
    """Return every cable, with its ends, medium and length. `output` is a CSV file."""
    schedule = CableSchedule(tuple(cable_schedule(expand(as_design(design)))))
    if output is not None:
        write_atomically(Path(output), schedule.to_csv())
    return schedule
