"""Applies a block's patches to its netlist, after the wiring rules."""

from dataclasses import replace
from typing import Any

import numpy as np

from designer.fabric.link_ids import LinkIds
from designer.fabric.netlist import FAILED, NONE, REMOVED, SPARE, WORKING, LinkRows, Netlist, Origin
from designer.graph.arrays import Ints
from designer.model.block_index import ComponentRange, join_path
from designer.model.edits import Drop, Edit
from designer.model.finding import Finding
from designer.model.structure import is_one_instance
from designer.model.wiring import Cabling, Component, Link, Patch


def patched(unpatched: Netlist, patches: tuple[Patch, ...]) -> Netlist:
    """Return a netlist after some patches. It shares the columns that they cannot change."""
    netlist = replace(unpatched)
    if patches:
        netlist.specs = unpatched.specs.copy()
        netlist.unpatched_links, netlist.split_from = unpatched.links, {}
        apply_patches(netlist, patches)
    return netlist


def apply_patches(netlist: Netlist, patches: tuple[Patch, ...]) -> None:
    """Apply patches in order. One that finds no target becomes a problem, not an error."""
    if not patches:
        return
    patcher = _Patcher(netlist, sum(1 + len(patch.add_links) for patch in patches))
    for index, patch in enumerate(patches):
        origin = Origin(netlist.shape.scope, ("patches", index))
        fault = patcher.apply(patch, origin)
        if fault is not None:
            inside = f' in block "{origin.scope}"' if origin.scope else ""
            netlist.specs.problems.append(
                Finding(
                    "stale-patch",
                    "warning",
                    (patch.target,),
                    f'The patch of "{patch.target}"{inside} {fault}.',
                    "Point the patch at what it should change, or delete it.",
                    edit=Edit("Delete the patch", (Drop(origin.path),)),
                    path=origin.path,
                )
            )
    if patcher.has_own_parts and netlist.instances.state.any():
        slots = netlist.slots
        np.maximum(slots.state, netlist.instances.state[slots.instance], out=slots.state)


def _new_state(patch: Patch) -> int:
    return REMOVED if patch.remove else FAILED if patch.fail else SPARE if patch.spare else WORKING


def _changes(patch: Patch) -> dict[str, Any]:
    return {key: value for key, value in (patch.set or ()) if value is not None}


class _Patcher:
    def __init__(self, netlist: Netlist, new_links: int) -> None:
        """Give the netlist links of its own, with room for as many more as patches can add."""
        self._netlist, size = netlist, len(netlist.links.a)
        self._ids, self.has_own_parts = LinkIds(netlist), False
        room = np.zeros(new_links, np.int8)
        self._roomy = LinkRows(*(np.concatenate([c, room]) for c in netlist.links.columns()))
        self._keep(size)

    def apply(self, patch: Patch, origin: Origin) -> str | None:
        """Apply one patch, and say what was wrong with it, if anything."""
        selection = self._netlist.shape.select(patch.target)
        if (patch.add_components or patch.add_links) and not is_one_instance(selection):
            return "adds to a block instance that is not there"
        if selection is None:
            return self._patch_link(patch)
        if selection.size == 0:
            return "finds no such component"
        self._copy_parts()
        if selection.inner is None:
            return self._patch_parts(patch, selection.slots())
        return self._patch_instances(patch, selection, origin)

    def _copy_parts(self) -> None:
        """Until a patch names a part or a block, those tables are shared with the unpatched."""
        if not self.has_own_parts:
            netlist, self.has_own_parts = self._netlist, True
            netlist.slots = netlist.slots.with_own("spec", "state")
            netlist.instances = netlist.instances.with_own("state")

    def _patch_parts(self, patch: Patch, slots: Ints) -> str | None:
        rows, specs, changes = self._netlist.slots, self._netlist.specs, _changes(patch)
        if foreign := changes.keys() - Component.model_fields.keys() | changes.keys() & {"count"}:
            return f'sets "{min(foreign)}", which a single part does not have'
        rows.state[slots] = np.maximum(rows.state[slots], _new_state(patch))
        for spec in np.unique(rows.spec[slots]) if changes else ():
            variant = specs.components[spec].model_copy(update=changes)
            changed = slots[rows.spec[slots] == spec]
            rows.spec[changed] = specs.add_component(variant, specs.component_origins[spec])
        return None

    def _patch_instances(
        self, patch: Patch, selection: ComponentRange, origin: Origin
    ) -> str | None:
        netlist, state = self._netlist, _new_state(patch)
        if patch.set is not None:
            return "sets keys on a whole block, and only its parts and links have them"
        if state != WORKING:
            span = selection.steps[-1][0].instances_each
            inside = np.add.outer(selection.instances(), np.arange(span))
            netlist.instances.state[inside] = np.maximum(netlist.instances.state[inside], state)
        faults = [
            self._add_link(link, patch.target, selection, Origin(origin.scope, keys))
            for index, link in enumerate(patch.add_links)
            for keys in [(*origin.keys, "add_links", index)]
        ]
        return next(filter(None, faults), None)

    def _add_link(
        self, link: Link, target: str, instance: ComponentRange, origin: Origin
    ) -> str | None:
        netlist = self._netlist
        ends = [netlist.shape.slot_of(join_path(target, name)) for name in link.between]
        if None in ends:
            return f'adds a link to "{link.between[ends.index(None)]}", which is not there'
        a, b, count = (np.array([value]) for value in (*ends, link.count))
        spec = netlist.specs.add_link(link, origin)
        self._append(LinkRows.new(a, b, count, spec, int(instance.instances()[0])))
        return None

    def _patch_link(self, patch: Patch) -> str | None:
        netlist, changes = self._netlist, _changes(patch)
        found = self._ids.find(patch.target)
        if found is None:
            return "finds no such component or link"
        if foreign := changes.keys() - Link.model_fields.keys():
            return f'sets "{min(foreign)}", which a link does not have'
        bundle, cable = found
        rows = self._ids.rows_of_bundle(bundle)
        if cable is not None:
            holder = next((row for row in rows if cable in netlist.cable_numbers(row)), None)
            if holder is None:
                return "finds no such cable in the bundle"
            changes.pop("count", None)
            if holder == bundle:
                self._take_cable(bundle, cable)
                if patch.remove:
                    return None
                holder = self._append_cable(bundle, cable)
            rows = [holder]
        if "count" in changes:
            self._resize(rows, changes.pop("count"))
        for row in rows:
            netlist.links.state[row] = max(netlist.links.state[row], _new_state(patch))
            if changes:
                self._change_link(row, changes)
        return None

    def _change_link(self, row: int, changes: dict[str, Any]) -> None:
        links, specs = self._netlist.links, self._netlist.specs
        spec: Cabling = specs.links[links.spec[row]]
        specs.links.append(spec.model_copy(update=changes))
        specs.link_origins.append(specs.link_origins[links.spec[row]])
        links.spec[row] = len(specs.links) - 1

    def _resize(self, rows: list[int], count: int) -> None:
        """Make a bundle, with the cables split from it, hold `count` cables."""
        netlist, links = self._netlist, self._netlist.links
        bundle, split = rows[0], [row for row in rows[1:] if links.state[row] != REMOVED]
        wanted = max(0, count - len(split))
        if links.cables[bundle] != NONE:
            kept = netlist.cable_numbers(bundle)[:wanted]
            used = (number for row in rows for number in netlist.cable_numbers(row))
            fresh = max([links.declared_count[bundle] - 1, *used]) + 1
            numbers = (*kept, *range(fresh, fresh + wanted - len(kept)))
            links.cables[bundle] = netlist.specs.add_cables(numbers)
        links.count[bundle] = wanted

    def _take_cable(self, bundle: int, cable: int) -> None:
        netlist = self._netlist
        left = tuple(number for number in netlist.cable_numbers(bundle) if number != cable)
        netlist.links.cables[bundle] = netlist.specs.add_cables(left)
        netlist.links.count[bundle] = len(left)

    def _append_cable(self, bundle: int, cable: int) -> int:
        netlist = self._netlist
        row = LinkRows(*(column[[bundle]] for column in netlist.links.columns()))
        row.count[0], row.declared_count[0] = 1, 0
        row.cables[0] = netlist.specs.add_cables((cable,))
        netlist.split_from[len(netlist.links.a)] = bundle
        return self._append(row)

    def _append(self, row: LinkRows) -> int:
        size = len(self._netlist.links.a)
        for column, value in zip(self._roomy.columns(), row.columns(), strict=True):
            column[size] = value[0]
        self._keep(size + 1)
        return size

    def _keep(self, rows: int) -> None:
        self._netlist.links = LinkRows(*(column[:rows] for column in self._roomy.columns()))
