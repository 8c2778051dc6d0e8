"""Reads parts of one block instance as they are built, with what was changed in it alone."""

from collections.abc import Sequence

import numpy as np

from designer.editing.level import EditScope, fresh_id
from designer.graph.arrays import Ints
from designer.model.design import Block
from designer.model.errors import InputError
from designer.model.layout import Layout
from designer.model.wiring import Cabling, Link


def parts_unlike_their_block(level: EditScope, ids: Sequence[str]) -> Block | None:
    """Return some parts of the instance in view and the links among them, each written singly.

    Return None if the block's own text says as much, since that keeps its counts and rules.
    """
    fabric, links = level.fabric, level.fabric.links
    found = [pair for pair in map(fabric.netlist.shape.select, ids) if pair]
    if not level.instance or not found:
        return None
    whole = EditScope(fabric, level.instance)
    has_additions = not all(map(whole.member, ids))
    if any(selection.inner for selection in found):
        if has_additions:
            cause = "parts added to this instance alone cannot be copied together with blocks."
            raise InputError(cause, "Copy the blocks first, and then the parts.")
        return None
    parts = np.concatenate([fabric.find_components(name) for name in ids])
    among = np.flatnonzero(np.isin(links.a, parts) & np.isin(links.b, parts))
    declared = {item.id: item for item in whole.block.components}
    is_changed = any(spec != declared.get(spec.id) for spec in map(fabric.component_spec, parts))
    if has_additions or is_changed or (links.owner[among] < whole.owner).any():
        return _written_singly(whole, parts, among)
    return None


def _written_singly(level: EditScope, parts: Ints, among: Ints) -> Block:
    fabric, links, layout = level.fabric, level.fabric.links, level.block.layout
    names = {row: level.local(fabric.component_id(row)) for row in parts.tolist()}
    new_ids: dict[int, str] = {}
    for row, name in names.items():
        new_ids[row] = fresh_id(name.replace("[", "").replace("]", ""), new_ids.values())
    components = [
        fabric.component_spec(row).model_copy(update={"id": new, "count": None, "hostnames": None})
        for row, new in new_ids.items()
    ]
    written = [
        Link(
            between=(new_ids[links.a[row]], new_ids[links.b[row]]),
            **{key: getattr(fabric.link_spec(row), key) for key in Cabling.model_fields}
            | {"count": int(links.count[row])},
        )
        for row in among.tolist()
    ]
    positions, sizes = (
        {new_ids[row]: table[name] for row, name in names.items() if name in table}
        for table in (layout.positions, layout.sizes)
    )
    return Block(
        components=components, links=written, layout=Layout(positions=positions, sizes=sizes)
    )
