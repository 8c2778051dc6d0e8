"""Sorts the links of a netlist into classes, and repairs those after patches."""

from dataclasses import dataclass

import numpy as np

from designer.fabric.bundles import LinkClasses, Links
from designer.fabric.negotiation import Pools, best_pools, fill_pools, settle
from designer.fabric.netlist import FAILED, NONE, REMOVED, WORKING, Netlist
from designer.fabric.tables import Components
from designer.graph.arrays import Ints, first_rows, inverse_of, joint_labels
from designer.model.base import TIERS
from designer.model.parts import LinkType


@dataclass(frozen=True, eq=False)
class Labelled:
    """A netlist, with a label for each link. Links with one label are alike in all but place."""

    netlist: Netlist
    labels: Ints
    first: Ints
    """By label: its first row, if it has any."""
    sizes: Ints

    @classmethod
    def of(cls, netlist: Netlist) -> "Labelled":
        labels = joint_labels(*_traits(netlist, slice(None)))
        return cls(netlist, labels.astype(np.int32), first_rows(labels), np.bincount(labels))

    def repaired(self, patched: Netlist) -> "Labelled":
        """Label the same netlist after patches: each link that changed gets a label of its own."""
        changed = _changed_rows(self.netlist, patched)
        if len(changed) == 0:
            return Labelled(patched, self.labels, self.first, self.sizes)
        count, lost = len(self.sizes), self.labels[changed[changed < len(self.labels)]]
        labels = np.concatenate([self.labels, np.zeros(len(changed) - len(lost), np.int32)])
        labels[changed] = count + np.arange(len(changed))
        first = np.append(self.first, changed)
        if (labels[self.first] >= count).any():
            first = first_rows(labels)
        sizes = np.append(self.sizes - np.bincount(lost, minlength=count), np.ones_like(changed))
        return Labelled(patched, labels, first, sizes)


def _changed_rows(before: Netlist, after: Netlist) -> Ints:
    old, new, rows = before.links, after.links, len(before.links.a)
    if new is old:
        return np.empty(0, np.int64)
    is_changed = np.ones(len(new.a), bool)
    is_changed[:rows] = new.state[:rows] != old.state
    is_changed[:rows] |= (new.count[:rows] != old.count) | (new.spec[:rows] != old.spec)
    if (slots := after.slots) is not before.slots:
        is_touched = (slots.spec != before.slots.spec) | (slots.state != before.slots.state)
        is_changed |= is_touched.take(new.a) | is_touched.take(new.b)
    return np.flatnonzero(is_changed)


def _traits(netlist: Netlist, rows: Ints | slice) -> list[Ints]:
    """Return the columns that settle all else about some links."""
    links, slots = netlist.links, netlist.slots
    a, b = links.a[rows], links.b[rows]
    own = links.spec[rows], links.count[rows], 2 * links.state[rows] + (a == b)
    return [*own, *(slots.spec.take(end) * (REMOVED + 1) + slots.state.take(end) for end in (a, b))]


def class_links(
    labelled: Labelled, components: Components, pools: Pools, types: dict[str, LinkType]
) -> Links:
    """Return the links that patches left. Each class is settled once, on its first link."""
    netlist, rows = labelled.netlist, labelled.netlist.links
    settler = _Settler(netlist, components, pools, types)
    first = np.sort(labelled.first[labelled.sizes > 0])
    is_there = netlist.slots.state[[rows.a[first], rows.b[first]]].max(axis=0) != REMOVED
    first = first[is_there & (rows.state[first] != REMOVED) & (rows.count[first] > 0)]
    used = labelled.labels[first]
    # Numbered by what they are, so that the classes do not depend on the designs before.
    merged = joint_labels(settler.tiers[settler.types_of(first)], *_traits(netlist, first))
    like_of_label = np.full(len(labelled.sizes), NONE)
    like_of_label[used] = merged
    sizes = np.bincount(merged, labelled.sizes[used]).astype(np.int64)
    like = like_of_label.take(labelled.labels)
    left = slice(None) if sizes.sum() == len(rows.a) else like != NONE
    like, a, b = like[left], rows.a[left], rows.b[left]
    row = np.arange(len(rows.a), dtype=np.int32)[left]
    if len(components.slot) < netlist.shape.slots or not components.is_in_slot_order:
        at_slot = inverse_of(components.slot, netlist.shape.slots)
        a, b = at_slot.take(a), at_slot.take(b)
    example = row.searchsorted(first[first_rows(merged)].astype(np.int32))
    ends = np.stack([a[example], b[example]])
    end_parts, link_type = components.part[ends], settler.types_of(row[example])
    chosen, has_choice = best_pools(pools, settler.types, end_parts, link_type)
    if has_choice.any():
        by_link, own = chosen[:, like], np.flatnonzero(has_choice[like])
        by_link[:, own] = settler.fill_pools(row[own], np.stack([a[own], b[own]]))
        like = joint_labels(like, *(by_link - NONE))
        example, sizes = first_rows(like), np.bincount(like)
        ends, chosen = np.stack([a[example], b[example]]), by_link[:, example]
    classes = settler.classes(row[example], ends, chosen)
    links = Links(a, b, like, classes, rows.owner[left], row)
    links.derived.update(example=example, class_sizes=sizes)
    return links


class _Settler:
    """Works out what some rows of the netlist run as."""

    def __init__(
        self, netlist: Netlist, components: Components, pools: Pools, types: dict[str, LinkType]
    ) -> None:
        self._rows, self._components, self._pools = netlist.links, components, pools
        numbers = {type_id: number for number, type_id in enumerate(types)}
        self._type = np.array([numbers[spec.type] for spec in netlist.specs.links], np.int32)
        self._lanes = np.array([spec.lanes or 0 for spec in netlist.specs.links], np.int32)
        self.types = list(types.values())
        self.tiers = np.array([TIERS.index(t.tier or "scale-out") for t in self.types], np.int8)

    def types_of(self, rows: Ints) -> Ints:
        return self._type[self._rows.spec[rows]]

    def fill_pools(self, rows: Ints, ends: Ints) -> Ints:
        part, count = self._components.part, self._rows.count[rows]
        return fill_pools(self._pools, self.types, part, ends, self.types_of(rows), count)

    def classes(self, rows: Ints, ends: Ints, chosen: Ints) -> LinkClasses:
        components, link_type = self._components, self.types_of(rows)
        spec, state = self._rows.spec[rows], self._rows.state[rows]
        runs_as, lanes, bandwidth_GBps = settle(
            self._pools, self.types, components.part[ends], chosen, link_type, self._lanes[spec]
        )
        ends_carry = components.carries[ends].all(axis=0)
        return LinkClasses(
            count=self._rows.count[rows],
            type=link_type,
            runs_as=runs_as,
            tier=self.tiers[link_type],
            lanes=lanes,
            bandwidth_GBps=bandwidth_GBps,
            failed=(state == FAILED) | components.failed[ends].any(axis=0),
            carries=(state == WORKING) & (ends[0] != ends[1]) & ends_carry,
            pool_a=chosen[0],
            pool_b=chosen[1],
            spec=spec,
        )
