"""The Fabric: an expanded design, with the views of it that are derived when first needed."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from designer.fabric.arrays import Floats, digest
from designer.fabric.netlist import NONE
from designer.fabric.physical.boards import Boards, lay_boards
from designer.fabric.physical.cable_runs import CableRuns, lay_runs
from designer.fabric.physical.enclosures import Enclosures, find_housing
from designer.fabric.physical.floor import Floor, lay_floor
from designer.fabric.tables import FabricTables
from designer.fabric.tiers import Tiers, find_tiers
from designer.model import defaults


@dataclass(frozen=True, eq=False)
class Fabric(FabricTables):
    """An expanded design. Each view is derived from the tables, and from the views before it."""

    @cached_property
    def tiers(self) -> Tiers:
        """Domains, islands, hosts and connected groups."""
        return find_tiers(self)

    @cached_property
    def housing(self) -> Enclosures:
        """The box that each component is in."""
        return find_housing(self)

    @cached_property
    def boards(self) -> Boards:
        """Where components sit on their boards."""
        return lay_boards(self)

    @cached_property
    def floor(self) -> Floor:
        """The racks, and where each box sits in them."""
        return lay_floor(self, self.housing)

    @cached_property
    def runs(self) -> CableRuns:
        """Each link's length and medium."""
        return lay_runs(self, self.housing, self.boards, self.floor)

    @cached_property
    def link_latency_ns(self) -> Floats:
        """Each link's delay: its type's, its medium's and the time of flight."""
        hops = [defaults.stated_or(t.latency_ns, defaults.LINK_LATENCY_NS) for t in self.link_types]
        total: Floats = np.array(hops, float)[self.links.runs_as] + self.runs.delay_ns
        return total

    def box_id(self, box: int) -> str:
        """Return the id of the part or block instance that a box is; the design's is empty."""
        housing = self.housing
        if housing.component[box] != NONE:
            return self.component_id(int(housing.component[box]))
        return self.instance_id(int(housing.instance[box]))

    def rack_id(self, rack: int) -> str:
        """Return a rack's name. A frame goes by its instance's, which for the design is empty."""
        floor = self.floor
        if floor.frame[rack] != NONE:
            return self.instance_id(int(floor.frame[rack]))
        return f"{floor.groups[floor.group[rack]].id}[{floor.number[rack]}]"

    @cached_property
    def graph_key(self) -> bytes:
        """Equal for two fabrics only if their names, kinds, links and capacities are."""
        components, links = self.components, self.links
        names: list[Any] = [
            (scope, [(c.id, c.count, c.block) for c in block.components])
            for scope, block in self.design.scopes()
        ]
        names += [
            (p.target, p.add_components) for b in self.blocks for p in b.patches if p.add_components
        ]
        names += [(spec.__dict__.get("id"), spec.type) for spec in self.netlist.specs.links]
        return digest(
            repr(names),
            *(components.slot, components.kind, components.carries, components.forwards),
            *(
                links.a,
                links.b,
                links.tier,
                links.capacity_GBps,
                links.count,
                links.spec,
                links.row,
            ),
        )
