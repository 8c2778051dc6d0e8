"""Design to Fabric: the working rows of its netlist, by class."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from designer.fabric.bundles import LinkClasses, Links
from designer.fabric.fabric import Fabric
from designer.fabric.negotiation import Pools, best_pools, fill_pools, settle
from designer.fabric.netlist import FAILED, NONE, REMOVED, SPARE, WORKING, Netlist, SlotRows
from designer.fabric.patching import patched
from designer.fabric.tables import Components, inverse_of
from designer.fabric.unrolling import unpatched_key, unroll_unpatched
from designer.graph.arrays import Content, Ints, first_rows, joint_labels
from designer.model import defaults
from designer.model.base import KINDS, ROLES, TIERS
from designer.model.block_index import BlockIndex
from designer.model.cache import remember
from designer.model.catalog import Catalog
from designer.model.design import Design, Scope
from designer.model.parts import LinkType
from designer.model.structure import check_structure


def expand(design: Design, scope: Scope = None) -> Fabric:
    """Expand a design, or with `scope` one instance of one of its blocks.

    The netlist before the block's own patches is remembered with its classes, so a design that
    differs from the last in patches or specs only has the rows that they touch classed again.
    Cost: linear in the expanded size, in numpy; Python runs once per line of the design.
    """
    catalog = Catalog(design)
    shapes = check_structure(design, catalog)
    unpatched = remember(
        "unpatched design" if scope is None else "unpatched block",
        unpatched_key(design, scope),
        partial(_Unpatched.of, design, shapes, scope),
    )
    netlist = patched(unpatched.netlist, design.block(scope).patches)
    part_ids = tuple(dict.fromkeys(spec.part for spec in netlist.specs.components if spec.part))
    pools = tuple(catalog.pools(part_id) for part_id in part_ids)
    type_ids = [spec.type for spec in netlist.specs.links]
    type_ids += [type_id for own in pools for pool in own for type_id in pool.type_ids]
    types = {type_id: catalog.link_type(type_id) for type_id in dict.fromkeys(type_ids)}
    by_spec = _component_values(netlist, catalog, part_ids)
    components = remember(
        "components",
        Content(by_spec, *netlist.slots.columns()),
        partial(_components, netlist.slots, by_spec),
    )
    return Fabric(
        design=design,
        catalog=catalog,
        netlist=netlist,
        components=components,
        links=_links(netlist, unpatched.repaired_labels(netlist), components, pools, types),
        part_ids=part_ids,
        parts=tuple(map(catalog.part, part_ids)),
        pools=pools,
        link_type_ids=tuple(types),
        link_types=tuple(types.values()),
    )


@dataclass(frozen=True)
class _Unpatched:
    """A netlist before its block's own patches, and a label for each link that like ones share."""

    netlist: Netlist
    labels: Ints

    @classmethod
    def of(cls, design: Design, shapes: dict[Scope, BlockIndex], scope: Scope) -> "_Unpatched":
        netlist = unroll_unpatched(design, shapes, scope)
        return cls(netlist, joint_labels(*_traits(netlist, slice(None))).astype(np.int32))

    def repaired_labels(self, netlist: Netlist) -> Ints:
        """Return labels for the patched netlist: each link that changed has one of its own."""
        before, now, rows = self.netlist.links, netlist.links, len(self.labels)
        if now is before:
            return self.labels
        is_changed = np.ones(len(now.a), bool)
        is_changed[:rows] = now.state[:rows] != before.state
        is_changed[:rows] |= (now.count[:rows] != before.count) | (now.spec[:rows] != before.spec)
        slots, old_slots = netlist.slots, self.netlist.slots
        is_touched = (slots.spec != old_slots.spec) | (slots.state != old_slots.state)
        if is_touched.any():
            is_changed |= is_touched.take(now.a) | is_touched.take(now.b)
        labels = np.pad(self.labels, (0, len(now.a) - rows))
        changed = np.flatnonzero(is_changed)
        labels[changed] = self.labels.max(initial=0) + 1 + np.arange(len(changed))
        return labels


def _traits(netlist: Netlist, rows: Ints | slice) -> list[Ints]:
    """Return the columns that settle all else about some links."""
    links, slots = netlist.links, netlist.slots
    a, b, slot_like = links.a[rows], links.b[rows], slots.spec * (REMOVED + 1) + slots.state
    own = links.spec[rows], links.count[rows], 2 * links.state[rows] + (a == b)
    return [*own, slot_like.take(a), slot_like.take(b)]


def _component_values(netlist: Netlist, catalog: Catalog, part_ids: tuple[str, ...]) -> Ints:
    """Return the part, kind, role and forwarding (rows) of each declaration."""
    part_numbers = {part_id: number for number, part_id in enumerate(part_ids)}
    by_spec = []
    for spec in netlist.specs.components:
        if spec.part is None:
            by_spec.append((NONE, NONE, NONE, False))
            continue
        stated = catalog.part(spec.part)
        by_spec.append(
            (
                part_numbers[spec.part],
                KINDS.index(defaults.kind_of(stated)),
                ROLES.index(spec.role or stated.role or "compute"),
                defaults.forwards(stated) if spec.forwards is None else spec.forwards,
            )
        )
    return np.array(by_spec, np.int32).reshape(-1, 4).T


def _components(rows: SlotRows, by_spec: Ints) -> Components:
    slot = np.argsort(rows.order, kind="stable")
    slot = slot[rows.state[slot] != REMOVED]
    spec, state = rows.spec[slot], rows.state[slot]
    part, kind, role, forwards = by_spec
    joins = (forwards > 0) & (role == ROLES.index("compute")) | (kind == KINDS.index("gpu"))
    return Components(
        part=part.take(spec),
        kind=kind.astype(np.int8).take(spec),
        role=role.astype(np.int8).take(spec),
        failed=state == FAILED,
        spare=state == SPARE,
        forwards=(forwards > 0).take(spec),
        carries=(state == WORKING) & joins.take(spec),
        instance=rows.instance[slot],
        spec=spec,
        slot=slot.astype(np.int32),
    )


def _links(
    netlist: Netlist, labels: Ints, components: Components, pools: Pools, types: dict[str, LinkType]
) -> Links:
    """Return the links that are left. Each class is settled once, on its first link."""
    rows, at_slot = netlist.links, inverse_of(components.slot, netlist.shape.slots)
    first = first_rows(labels)
    first = first[first < len(labels)]
    has_ends = (at_slot[rows.a[first]] != NONE) & (at_slot[rows.b[first]] != NONE)
    first = first[has_ends & (rows.state[first] != REMOVED) & (rows.count[first] > 0)]
    type_list, numbers = list(types.values()), {name: n for n, name in enumerate(types)}
    type_of_spec = np.array([numbers[spec.type] for spec in netlist.specs.links], np.int32)
    tiers = np.array([TIERS.index(t.tier or "scale-out") for t in type_list], np.int8)
    # Numbered by what they are, so that the classes do not depend on the earlier designs.
    merged = joint_labels(tiers[type_of_spec[rows.spec[first]]], *_traits(netlist, first))
    like_of_label = np.full(labels.max(initial=0) + 1, NONE)
    like_of_label[labels[first]] = merged
    like = like_of_label.take(labels)
    is_left = like != NONE
    left = slice(None) if is_left.all() else is_left
    like, a, b = like[left], rows.a[left], rows.b[left]
    row = np.arange(len(labels), dtype=np.int32)[left]
    if (at_slot != np.arange(len(at_slot), dtype=np.int32)).any():
        a, b = at_slot.take(a), at_slot.take(b)
    example = first[first_rows(merged)]
    end_parts = components.part[at_slot[[rows.a[example], rows.b[example]]]]
    chosen, has_choice = best_pools(pools, type_list, end_parts, type_of_spec[rows.spec[example]])
    if has_choice.any():
        by_link, own = chosen[:, like], np.flatnonzero(has_choice[like])
        ends, link_type = np.stack([a[own], b[own]]), type_of_spec[rows.spec[row[own]]]
        count = rows.count[row[own]]
        by_link[:, own] = fill_pools(pools, type_list, components.part, ends, link_type, count)
        like = joint_labels(like, *(by_link - NONE))
        example, chosen = row[first_rows(like)], by_link[:, first_rows(like)]
    spec, state = rows.spec[example], rows.state[example]
    ends, link_type = at_slot[[rows.a[example], rows.b[example]]], type_of_spec[spec]
    narrowed_to = np.array([own.lanes or 0 for own in netlist.specs.links], np.int32)[spec]
    runs_as, lanes, bandwidth_GBps = settle(
        pools, type_list, components.part[ends], chosen, link_type, narrowed_to
    )
    classes = LinkClasses(
        count=rows.count[example],
        type=link_type,
        runs_as=runs_as,
        tier=tiers[link_type],
        lanes=lanes,
        bandwidth_GBps=bandwidth_GBps,
        failed=(state == FAILED) | components.failed[ends].any(axis=0),
        carries=(state == WORKING) & (ends[0] != ends[1]) & components.carries[ends].all(axis=0),
        pool_a=chosen[0],
        pool_b=chosen[1],
        spec=spec,
    )
    return Links(a, b, like, classes, rows.owner[left], row)
