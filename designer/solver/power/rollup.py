"""The table of power from chips to boxes, racks and the hall."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from designer.fabric.arrays import Floats, Ints, distinct, greatest_by
from designer.fabric.fabric import Fabric
from designer.fabric.netlist import NONE
from designer.model.units import power_text
from designer.solver.power.result import LOADS, Power

ROLLUP_HEADINGS = ("Level", "What", "Count", "Idle", "Typical", "Peak", "Largest at peak")
ROLLUP_NOTE = (
    "Parts and overheads add up to the wall figure, and so do boxes. Racks leave out boxes that "
    "are in none. Idle and typical figures are estimates."
)


@dataclass(frozen=True)
class PowerRow:
    """All the things of one kind, together."""

    level: str
    """`part`, `overhead`, `box`, `rack` or `hall`."""
    name: str
    count: int | None
    idle_w: float
    typical_w: float
    peak_w: float
    largest_w: float | None

    def cells(self) -> tuple[str, ...]:
        """Return it as text under `ROLLUP_HEADINGS`."""
        watts = (self.idle_w, self.typical_w, self.peak_w)
        count, largest = (f"{self.count:,}", power_text(self.largest_w)) if self.count else ("", "")
        return self.level, self.name, count, *map(power_text, watts), largest


def roll_up(fabric: Fabric, power: Power) -> tuple[PowerRow, ...]:
    """Return a row for each kind of part, overhead, box and rack, and for the hall."""
    housing, floor, specs = fabric.housing, fabric.floor, fabric.netlist.specs
    blocks = [scope or fabric.design.name or "the design" for scope in specs.scopes]
    idle_w, peak_w = power.component_idle_w, power.component_w
    part_w = np.stack(
        [idle_w, idle_w + fabric.design.site.typical_load * (peak_w - idle_w), peak_w]
    )
    scope, parts = fabric.netlist.instances.scope, fabric.components.part
    box_kind = np.where(
        housing.component == NONE, scope[housing.instance], len(blocks) + parts[housing.component]
    )
    rack_kind = np.where(floor.frame == NONE, len(blocks) + floor.group, scope[floor.frame])
    rack_w = np.array([floor.totals(watts) for watts in power.box_wall_w])

    def totals(level: str, **names: str) -> Iterator[PowerRow]:
        for key, name in names.items():
            idle, typical, peak = (getattr(power.by_load[load], key) for load in LOADS)
            yield PowerRow(level, name, None, idle, typical, peak, None)

    return (
        *_rows("part", fabric.part_ids, parts, part_w),
        *totals("overhead", media_w="media", fans_w="fans", conversion_loss_w="conversion loss"),
        *_rows("box", [*blocks, *fabric.part_ids], box_kind, power.box_wall_w),
        *_rows("rack", [*blocks, *(group.id for group in floor.groups)], rack_kind, rack_w),
        *totals("hall", wall_w="at the wall", facility_w="with cooling"),
    )


def _rows(level: str, names: Sequence[str], kind: Ints, watts: Floats) -> Iterator[PowerRow]:
    kinds, group = distinct(kind)
    idle, typical, peak = (np.bincount(group, row).tolist() for row in watts)
    counts, largest = (
        np.bincount(group).tolist(),
        greatest_by(group, watts[-1], len(kinds)).tolist(),
    )
    for n, number in enumerate(kinds.tolist()):
        yield PowerRow(level, names[number], counts[n], idle[n], typical[n], peak[n], largest[n])
