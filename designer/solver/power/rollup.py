"""The table of power from chips to boxes, racks and the hall."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from designer.fabric.fabric import Fabric
from designer.fabric.netlist import NONE
from designer.graph.arrays import Floats, Ints, distinct, greatest_by
from designer.solver.power import LOADS, Power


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
    estimated: bool
    """Of the peak. Idle and typical power always are."""


def roll_up(fabric: Fabric, power: Power) -> tuple[PowerRow, ...]:
    """Return a row for each kind of part, overhead, box and rack, and for the hall."""
    enclosures, floor, specs = fabric.enclosures, fabric.floor, fabric.netlist.specs
    blocks = [scope or fabric.design.name or "the design" for scope in specs.scopes]
    idle_w, peak_w = power.component_idle_w, power.component_w
    part_w = np.stack(
        [idle_w, idle_w + fabric.design.site.typical_load * (peak_w - idle_w), peak_w]
    )
    scope, parts = fabric.netlist.instances.scope, fabric.components.part
    box_kind = np.where(
        enclosures.component == NONE,
        scope[enclosures.instance],
        len(blocks) + parts[enclosures.component],
    )
    rack_kind = np.where(floor.frame == NONE, len(blocks) + floor.group, scope[floor.frame])
    rack_w = np.array([floor.totals(watts) for watts in power.box_wall_w])

    stated = {
        name
        for name, part in zip(fabric.part_ids, fabric.parts, strict=True)
        if not part.is_estimate("power_w")
    }

    def rows(level: str, names: Sequence[str], kind: Ints, watts: Floats) -> Iterator[PowerRow]:
        kinds, group = distinct(kind)
        idle, typical, peak = (np.bincount(group, row).tolist() for row in watts)
        counts = np.bincount(group).tolist()
        largest = greatest_by(group, watts[-1], len(kinds)).tolist()
        for n, name in enumerate(names[number] for number in kinds.tolist()):
            estimated = power.estimated and not (level == "part" and name in stated)
            yield PowerRow(
                level, name, counts[n], idle[n], typical[n], peak[n], largest[n], estimated
            )

    def totals(level: str, **names: str) -> Iterator[PowerRow]:
        for key, name in names.items():
            idle, typical, peak = (getattr(power.by_load[load], key) for load in LOADS)
            yield PowerRow(level, name, None, idle, typical, peak, None, power.estimated)

    return (
        *rows("part", fabric.part_ids, parts, part_w),
        *totals("overhead", media_w="media", fans_w="fans", conversion_loss_w="conversion loss"),
        *rows("box", [*blocks, *fabric.part_ids], box_kind, power.box_wall_w),
        *rows("rack", [*blocks, *(group.id for group in floor.groups)], rack_kind, rack_w),
        *totals("hall", wall_w="at the wall", facility_w="with cooling"),
    )
