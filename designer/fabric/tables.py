"""A design as flat arrays. Components and links are known by their row numbers."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, overload

import numpy as np
from numpy.typing import NDArray

from designer.fabric.bundles import Bundles, Links
from designer.fabric.link_ids import LinkIds
from designer.fabric.netlist import NONE, REMOVED, Netlist, Origin
from designer.graph.arrays import (
    Bools,
    Content,
    Floats,
    Ints,
    first_rows,
    inverse_of,
    joint_labels,
    rows_touching,
)
from designer.model import defaults
from designer.model.base import KINDS, NETWORKS, ROLE_NETWORKS, TIERS, Kind
from designer.model.cache import remember
from designer.model.catalog import Catalog
from designer.model.design import Block, Design, Scope
from designer.model.parts import LinkType, Part
from designer.model.pools import LanePool
from designer.model.wiring import Cabling, Component

EVERY = slice(None)
_NETWORK_OF_ROLE = np.array([NETWORKS.index(own[0]) for own in ROLE_NETWORKS.values()], np.int8)


@dataclass(frozen=True, eq=False)
class Ids(Sequence[str]):
    """The ids of some rows of a table. It equals any sequence of the same strings."""

    name: Callable[[int], str]
    rows: Ints

    def __len__(self) -> int:
        return len(self.rows)

    @overload
    def __getitem__(self, index: int) -> str: ...
    @overload
    def __getitem__(self, index: slice) -> "Ids": ...
    def __getitem__(self, index: int | slice) -> "str | Ids":
        if isinstance(index, slice):
            return Ids(self.name, self.rows[index])
        return self.name(int(self.rows[index]))

    def __iter__(self) -> Iterator[str]:
        return map(self.name, self.rows.tolist())

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and list(self) == list(other)

    def __hash__(self) -> int:
        return hash(tuple(self))

    def __repr__(self) -> str:
        return f"[{', '.join(map(repr, self[:8]))}{', ...' if len(self) > 8 else ''}]"


@dataclass(frozen=True, eq=False)
class Components:
    """One row for each part in the design, in expansion order."""

    part: Ints
    """Index of `Fabric.parts`."""
    kind: Ints
    """Index of `KINDS`."""
    role: Ints
    """Index of `ROLES`."""
    failed: Bools
    spare: Bools
    """Bought and powered, but standing by."""
    forwards: Bools
    carries: Bools
    """Takes part in GPU traffic: a working GPU, or a working, forwarding, compute part."""
    instance: Ints
    """The innermost block instance around it; 0 is the design itself."""
    spec: Ints
    slot: Ints

    @cached_property
    def like(self) -> Ints:
        """Each one's class. Those of a class have one declaration, and differ only in place."""
        return joint_labels(self.spec, self.failed, self.spare, self.carries)

    @cached_property
    def class_sizes(self) -> Ints:
        return np.bincount(self.like)

    @cached_property
    def example(self) -> Ints:
        """The first component of each class."""
        return first_rows(self.like)

    @cached_property
    def is_in_slot_order(self) -> bool:
        return bool((self.slot[1:] > self.slot[:-1]).all())

    @property
    def columns(self) -> list[NDArray[Any]]:
        return [getattr(self, column.name) for column in fields(self)]


@dataclass(frozen=True, eq=False)
class FabricTables:
    """An expanded design, with nothing yet derived from it. `Fabric` adds that."""

    design: Design
    catalog: Catalog
    netlist: Netlist
    components: Components
    links: Links
    part_ids: tuple[str, ...]
    parts: tuple[Part, ...]
    pools: tuple[tuple[LanePool, ...], ...]
    """By part."""
    link_type_ids: tuple[str, ...]
    link_types: tuple[LinkType, ...]

    @property
    def size(self) -> int:
        """The number of components."""
        return len(self.components.part)

    @cached_property
    def parts_key(self) -> Content:
        """The components and the blocks around them, without their specs or what has failed."""
        own, netlist = self.components, self.netlist
        names = netlist.shape, netlist.specs.scopes, self.part_ids
        columns = own.part, own.kind, own.instance, own.spec, own.slot
        blocks = (
            netlist.instances.parent,
            netlist.instances.scope,
            netlist.instances.state == REMOVED,
        )
        key = Content(*columns, *names, *blocks)
        # The one that is kept, which then compares at no cost.
        return remember("parts", key, lambda: key)

    def is_kind(self, kind: Kind) -> Bools:
        mask: Bools = self.components.kind == KINDS.index(kind)
        return mask

    @cached_property
    def gpus(self) -> Ints:
        """The working GPUs, by rank."""
        return np.flatnonzero(self.is_kind("gpu") & self.components.carries)

    @cached_property
    def passes_through(self) -> Bools:
        """Mark the patch panels and circuit switches."""
        has_circuits = [spec.circuits is not None for spec in self.netlist.specs.components]
        is_panel = np.array([part.circuits is not None for part in self.parts], bool)
        marked: Bools = np.zeros(self.size, bool)
        if any(has_circuits) or is_panel.any():
            marked = np.take(has_circuits, self.components.spec) | is_panel[self.components.part]
        return marked

    @cached_property
    def component_network(self) -> Ints:
        """Each component's network, by its role: an index of `NETWORKS`."""
        return _NETWORK_OF_ROLE.take(self.components.role)

    @cached_property
    def link_network(self) -> Ints:
        """Each link's network: an index of `NETWORKS`."""
        return _NETWORK_OF_ROLE[self.role_of(self.links.examples)].take(self.links.like)

    def role_of(self, bundles: Bundles) -> Ints:
        """Return the role of each link or edge: that of its switch end. Inside a host, compute.

        So one NIC can serve two networks. Between two switches, or with none, the network that is
        later in `NETWORKS` wins, so a compute switch's management port is out-of-band. So is the
        cable from a fabric manager into the compute fabric.
        """
        is_switch = self.is_kind("switch") & ~self.passes_through
        network = self.component_network
        claim = 2 * (is_switch * np.int8(len(NETWORKS)) + network)
        claim[is_switch & (network == 0)] = 2 * NETWORKS.index("out-of-band") - 1
        end = np.where(claim[bundles.a] >= claim[bundles.b], bundles.a, bundles.b)
        role: Ints = self.components.role[end] * (bundles.tier == TIERS.index("scale-out"))
        return role

    @cached_property
    def part_through_ns(self) -> Floats:
        """Each part's delay for what passes through it."""
        return np.array(list(map(defaults.through_ns, self.parts)), float)

    @cached_property
    def part_endpoint_ns(self) -> Floats:
        """Each part's delay as the end of a path."""
        stated = (defaults.stated_or(part.endpoint_ns, defaults.ENDPOINT_NS) for part in self.parts)
        return np.fromiter(stated, float)

    @cached_property
    def through_ns(self) -> Floats:
        """By component."""
        return self.part_through_ns.take(self.components.part)

    @cached_property
    def endpoint_ns(self) -> Floats:
        return self.part_endpoint_ns.take(self.components.part)

    def read_part_spec(
        self, key: str, default: float = np.nan, components: Ints | slice = EVERY
    ) -> Floats:
        """Return a spec of each component's part, with `default` where it is not stated."""
        values = [defaults.stated_or(getattr(part, key), default) for part in self.parts]
        return np.array(values, float).take(self.components.part[components])

    def part_of(self, component: int) -> Part:
        part: Part = self.parts[self.components.part[component]]
        return part

    def component_id(self, component: int) -> str:
        return self.netlist.shape.slot_name(int(self.components.slot[component]))

    def component_ids(self, components: Ints) -> Ids:
        return Ids(self.netlist.shape.slot_name, self.components.slot[components])

    def component_spec(self, component: int) -> Component:
        """Return a component's declaration, with any patch applied."""
        return self.netlist.specs.components[int(self.components.spec[component])]

    def component_origin(self, component: int) -> Origin:
        return self.netlist.specs.component_origins[int(self.components.spec[component])]

    def find_components(self, text: str) -> Ints:
        """Return what a component's id, a block instance's id or a range stands for, if any."""
        selection = self.netlist.shape.select(text)
        if selection is None:
            return np.empty(0, np.int64)
        if selection.inner is None:
            return _present(self.component_at_slot[selection.slots()])
        inside = np.add.outer(selection.instances(), np.arange(selection.inner.instances))
        chosen = np.zeros(len(self.netlist.instances.parent), bool)
        chosen[inside] = True
        return np.flatnonzero(chosen[self.components.instance])

    @cached_property
    def component_at_slot(self) -> Ints:
        """The component in each slot of the netlist; NONE for one that a patch removed."""
        slots = self.netlist.shape.slots
        return remember("slots", self.parts_key, lambda: inverse_of(self.components.slot, slots))

    @cached_property
    def link_at_row(self) -> Ints:
        """The link of each netlist row; NONE for one that a patch removed."""
        return inverse_of(self.links.row, len(self.netlist.links.a))

    @cached_property
    def with_empty_ports(self) -> Ints:
        """The components that patches have left with fewer cables than were drawn."""
        rows, at_slot = self.netlist.links, self.component_at_slot
        is_changed = rows.count != rows.declared_count
        if len(self.links.a) != len(rows.a):
            is_changed |= rows.state == REMOVED
            if self.size < len(at_slot):
                is_changed[
                    rows_touching(rows.a, rows.b, np.flatnonzero(at_slot < 0), len(at_slot))
                ] = True
        changed = np.flatnonzero(is_changed)
        left, lost = self.links_at(changed), rows.declared_count[changed].astype(np.int64)
        lost[changed.searchsorted(self.links.row[left])] -= self.links.take(left).count
        slots, end = np.unique(np.append(rows.a[changed], rows.b[changed]), return_inverse=True)
        return _present(at_slot[slots[np.bincount(end, np.tile(lost, 2)) > 0]])

    @cached_property
    def link_ids(self) -> LinkIds:
        return LinkIds(self.netlist)

    def link_id(self, link: int) -> str:
        return self.link_ids.id_of(int(self.links.row[link]))

    def link_name(self, link: int) -> str:
        """Return what to call a link: its id, but with the type that a patch has given it.

        The id keeps the type that was drawn, so that patches and waivers go on naming the link.
        """
        link_id, netlist = self.link_id(link), self.netlist
        drawn = netlist.specs.links[netlist.links.declared[self.links.row[link]]]
        present = self.link_spec(link).type
        if drawn.type == present or drawn.__dict__.get("id"):
            return link_id
        ends, _, rest = link_id.rpartition(f":{drawn.type}")
        name = f"{ends}:{present}{rest}"
        return f"{link_id} as {present}" if self.link_ids.find(name) else name

    @cached_property
    def retyped_ids(self) -> dict[str, str]:
        """The id of each link that goes by another name, by that name."""
        types = np.unique([spec.type for spec in self.netlist.specs.links], return_inverse=True)[1]
        declared = self.netlist.links.declared
        changed = np.flatnonzero(declared != self.netlist.links.spec)
        retyped = changed[types[declared[changed]] != types[self.netlist.links.spec[changed]]]
        rows = self.links_at(retyped).tolist()
        return {self.link_name(link): self.link_id(link) for link in rows}

    def cable_id(self, link: int, number: int) -> str:
        return f"{self.link_ids.bundle_id(int(self.links.row[link]))}#{number}"

    def cable_ids(self, link: int) -> list[str]:
        """Return the id of each single cable of a link."""
        row = int(self.links.row[link])
        bundle = self.link_ids.bundle_id(row)
        return [f"{bundle}#{number}" for number in self.netlist.cable_numbers(row)]

    def link_spec(self, link: int) -> Cabling:
        """Return a link's declaration (a link or a wiring rule), with any patch applied."""
        return self.netlist.specs.links[int(self.links.classes.spec[self.links.like[link]])]

    def link_origin(self, link: int) -> Origin:
        return self.netlist.specs.link_origins[int(self.links.classes.spec[self.links.like[link]])]

    def find_links(self, link_id: str) -> Ints:
        """Return the rows that hold the bundle or the cable with this id or name, if any."""
        found = self.link_ids.find(link_id)
        if found is None and link_id in self.retyped_ids:
            found = self.link_ids.find(self.retyped_ids[link_id])
        rows = self.link_ids.rows_of_bundle(found[0]) if found else []
        if found and found[1] is not None:
            rows = [row for row in rows if found[1] in self.netlist.cable_numbers(row)]
        return self.links_at(np.array(rows, np.int32))

    def links_at(self, rows: Ints) -> Ints:
        """Return the links of some netlist rows, less those that a patch removed."""
        own, rows = self.links.row, rows.astype(np.int32)
        found = own.searchsorted(rows)
        return found[own.searchsorted(rows, "right") > found]

    def instance_id(self, instance: int) -> str:
        """Return the path of a block instance; that of the design itself is empty."""
        return self.netlist.shape.instance_name(int(instance))

    def instance_scope(self, instance: int) -> Scope:
        return self.netlist.specs.scopes[int(self.netlist.instances.scope[instance])]

    @property
    def blocks(self) -> list[Block]:
        """The blocks in use, as `netlist.instances.scope` indexes them."""
        return [self.design.block(scope) for scope in self.netlist.specs.scopes]

    def enclosing(self, is_wanted: Bools) -> Ints:
        """Return, for each instance, the innermost wanted one that is or holds it; else NONE."""
        parent = self.netlist.instances.parent
        found: Ints = np.arange(len(parent))
        while (climbing := (found != NONE) & ~is_wanted[found]).any():
            found[climbing] = parent[found[climbing]]
        return found


def _present(rows: Ints) -> Ints:
    return np.compress(rows != NONE, rows)
