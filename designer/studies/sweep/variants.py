"""Makes the design that a variant stands for.

A key is a parameter of the design's template; `part:ID`, `link:ID` or `medium:ID`, which replaces
that one everywhere; or the path of a value in the design, such as `parts.h100-sxm.power_w`.
"""

import re
from collections.abc import Iterator

from pydantic import BaseModel

from designer.editing.level import EditScope
from designer.editing.link_generations import retype_links
from designer.editing.links import with_types_declared
from designer.fabric.expand import expand
from designer.model.catalog import SECTIONS, Catalog, Section
from designer.model.design import Design, scope_path
from designer.model.edits import Edit, KeyPath, Put, apply_edit, apply_unchecked, value_at
from designer.model.errors import InputError, suggest
from designer.model.snapshot import entries_in_use
from designer.studies.sweep.axes import Value, Variant
from designer.topologies.registry import build_template, template, template_names

_SWAPS: dict[str, Section] = {"part": "parts", "link": "link_types", "medium": "media"}
# What a design keeps when its template is built again with other parameters.
_SETTINGS = ("budgets", "traffic", "site", "economics", "effort", "workloads", "severities")
_HARDWARE = ("components", "wiring", "links", "patches", "placement")


def design_of(base: Design, variant: Variant) -> Design:
    """Apply a variant: template parameters first, then swaps and values in their order."""
    parameters = {key: value for key, value in variant.items() if key in parameter_names(base)}
    design = rebuilt(base, parameters) if parameters else base
    swaps = {key: value for key, value in variant.items() if key.partition(":")[0] in _SWAPS}
    if swaps:
        design = _swapped(design, swaps)
    for key, value in variant.items():
        if key not in parameters and key not in swaps:
            design = _with_value(design, key, value)
    return design


def parameter_names(design: Design) -> list[str]:
    """Return the parameters of the template that a design began as."""
    if design.template is None or design.template.name not in template_names():
        return []
    return [parameter.name for parameter in template(design.template.name).parameters]


def rebuilt(base: Design, parameters: Variant, name: str | None = None) -> Design:
    """Build a design's template, or another, with the design's settings and catalog entries."""
    use = base.template
    stated = use.parameters if use and name in (None, use.name) else {}
    fresh = build_template(name or (use.name if use else ""), {**stated, **parameters})
    kept = {
        key: getattr(base, key) for key in _SETTINGS if getattr(base, key) != getattr(Design(), key)
    }
    overrides = {
        section: {i: e for i, e in getattr(base, section).items() if e.like == i}
        | getattr(fresh, section)
        for section in SECTIONS
    }
    waivers = tuple(dict.fromkeys(fresh.waivers + base.waivers))
    return fresh.model_copy(update=kept | overrides | {"catalog": base.catalog, "waivers": waivers})


def edits_are_lost(base: Design, keys: list[str]) -> bool:
    """Say whether these keys rebuild the template of a design whose hardware was edited since."""
    if not set(keys) & set(parameter_names(base)):
        return False
    fresh = rebuilt(base, {})
    old, new = (
        {scope: [getattr(block, key) for key in _HARDWARE] for scope, block in design.scopes()}
        for design in (base, fresh)
    )
    return old != new


def check_key(design: Design, key: str) -> None:
    """Refuse a key that names nothing, before any point is solved."""
    kind, colon, entry_id = key.partition(":")
    if key in parameter_names(design):
        return
    if colon and kind in _SWAPS:
        used = entries_in_use(design)[_SWAPS[kind]] + ["auto"] * (kind == "medium")
        if entry_id not in used:
            raise InputError(
                f'the design uses no {kind} "{entry_id}".', suggest(entry_id, used), key
            )
    elif re.split(r"[.\[]", key)[0] not in Design.model_fields:
        fix = suggest(key, suggested_keys(design), "give a path such as site.inlet_air_c")
        raise InputError("there is no such parameter or value.", fix, key)
    else:
        _path_of(_with_own_entry(design, key), key)


def suggested_keys(design: Design) -> list[str]:
    """Return the keys that are most often varied."""
    used, catalog = entries_in_use(design), Catalog(design)
    keys = [*parameter_names(design), "site.inlet_air_c", "site.coolant_c", "traffic.routing"]
    for part_id in (i for i in used["parts"] if catalog.part(i).kind != "other"):
        keys += [f"part:{part_id}", f"parts.{part_id}.power_w", f"parts.{part_id}.price_usd"]
    for type_id in used["link_types"]:
        keys += [f"link:{type_id}", f"link_types.{type_id}.bandwidth_GBps"]
    return keys


def _swapped(design: Design, swaps: Variant) -> Design:
    new: dict[str, dict[str, str]] = {kind: {} for kind in _SWAPS}
    for key, value in swaps.items():
        kind, _, old = key.partition(":")
        new[kind][old] = str(value)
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


def _with_value(design: Design, key: str, value: Value) -> Design:
    design = _with_own_entry(design, key)
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return apply_edit(design, Edit("Set", (Put(_path_of(design, key), value),)))


def _with_own_entry(design: Design, key: str) -> Design:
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


def _path_of(design: Design, key: str) -> KeyPath:
    """Follow a key through the design. A list's item is named by its index or its id."""
    path: KeyPath = ()
    rest = re.sub(r"\[([0-9]{1,9})\]", r".\1", key)
    while rest:
        holder = value_at(design, path)
        if holder is None:
            # Nothing is stated here yet; the edit makes it, and checks its keys.
            return (*path, *rest.split("."))
        steps = _steps(holder)
        name = max((n for n in steps if f"{rest}.".startswith(f"{n}.")), key=len, default=None)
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
