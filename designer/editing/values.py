"""Changes a value by its path, and swaps a catalog entry wherever it is used."""

import re
from collections.abc import Iterator, Mapping

from pydantic import BaseModel

from designer.editing.level import EditScope
from designer.editing.links import retype_links, with_types_declared
from designer.fabric.expand import expand
from designer.model.catalog import SECTIONS, Catalog
from designer.model.design import Design, scope_path
from designer.model.edits import Edit, KeyPath, Put, apply_edit, apply_unchecked, value_at
from designer.model.errors import InputError, suggest


def swap_everywhere(design: Design, swaps: Mapping[str, Mapping[str, str]]) -> Design:
    """Replace entries, given as new ids by old ones under "part", "link" or "medium"."""
    new = {kind: swaps.get(kind, {}) for kind in ("part", "link", "medium")}
    before = expand(design)
    steps = tuple(
        Put((*path, key), new[key][getattr(record, key)])
        for path, record in _declarations(design)
        for key in ("part", "medium")
        if getattr(record, key, None) in new[key]
    )
    design = retype_links(before, EditScope(expand(apply_edit(design, Edit("Swap", steps)))))
    if not new["link"]:
        return design
    fabric = expand(design)
    declared = set(fabric.netlist.links.declared.tolist())
    types = {spec: fabric.netlist.specs.links[spec].type for spec in declared}
    return with_types_declared(
        fabric, {s: new["link"][t] for s, t in types.items() if t in new["link"]}
    )


def _declarations(design: Design) -> Iterator[tuple[KeyPath, BaseModel]]:
    for scope, block in design.scopes():
        for key in ("components", "wiring", "links"):
            for index, record in enumerate(getattr(block, key)):
                yield (*scope_path(scope), key, index), record
        for index, patch in enumerate(block.patches):
            if patch.set is not None:
                yield (*scope_path(scope), "patches", index, "set"), patch.set


def with_value(design: Design, key: str, value: object, may_add: bool = False) -> Design:
    """Set the value at a path such as `parts.h100-sxm.power_w`."""
    design = with_own_entry(design, key)
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return apply_edit(design, Edit("Set", (Put(path_of(design, key, may_add), value),)))


def with_own_entry(design: Design, key: str) -> Design:
    """A catalog entry is varied through an entry of the design's own that is like it."""
    for section in SECTIONS:
        if key.startswith(f"{section}."):
            rest, catalog = key.removeprefix(f"{section}."), Catalog(design)
            entry_id = next(
                (i for i in catalog.ids(section) if rest.startswith(f"{i}.")), rest.split(".")[0]
            )
            entry = catalog.entry(section, entry_id, [key])
            # A table such as `ports` is replaced whole, so all of its rows must be here.
            tables = {name: table for name, table in entry if isinstance(table, dict)}
            own = getattr(design, section).get(entry_id) or type(entry)(like=entry_id)
            return apply_unchecked(
                design, [Put((section, entry_id), own.model_copy(update=tables))]
            )
    return design


def path_of(design: Design, key: str, may_add: bool = False) -> KeyPath:
    """Follow a key through the design. A list's item is named by its index or its id.

    With `may_add`, the key may name a row that a table such as `workloads` does not have yet.
    """
    path: KeyPath = ()
    rest = re.sub(r"\[([0-9]{1,9})\]", r".\1", key)
    while rest:
        holder = value_at(design, path)
        if holder is None:
            # Nothing is stated here yet; the edit makes it, and checks its keys.
            return (*path, *rest.split("."))
        steps = _steps(holder)
        name = max((n for n in steps if f"{rest}.".startswith(f"{n}.")), key=len, default=None)
        if name is None and may_add and isinstance(holder, dict):
            return (*path, *rest.split("."))
        if name is None:
            word = rest.split(".")[0]
            raise InputError(f'there is no "{word}" here.', suggest(word, steps), key)
        path, rest = (*path, steps[name]), rest[len(name) + 1 :]
    return path


def _steps(holder: object) -> dict[str, str | int]:
    if isinstance(holder, tuple):
        by_id = {item.id: index for index, item in enumerate(holder) if getattr(item, "id", None)}
        return {**{str(index): index for index in range(len(holder))}, **by_id}
    return {name: name for name in dict(holder)} if isinstance(holder, dict | BaseModel) else {}
