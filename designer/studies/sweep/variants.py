"""Makes the design that a variant stands for.

A key is a parameter of the design's template; `part:ID`, `link:ID` or `medium:ID`, which replaces
that one everywhere; or the path of a value in the design, such as `parts.h100-sxm.power_w`.
"""

import re

from designer.editing.values import path_of, swap_everywhere, with_own_entry, with_value
from designer.model.catalog import SECTIONS, Catalog, Section
from designer.model.design import Design
from designer.model.errors import InputError, suggest
from designer.model.snapshot import entries_in_use
from designer.studies.sweep.axes import Variant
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
        new: dict[str, dict[str, str]] = {kind: {} for kind in _SWAPS}
        for key, value in swaps.items():
            kind, _, old = key.partition(":")
            new[kind][old] = str(value)
        design = swap_everywhere(design, new)
    for key, value in variant.items():
        if key not in parameters and key not in swaps:
            design = with_value(design, key, value)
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
        path_of(with_own_entry(design, key), key)


def suggested_keys(design: Design) -> list[str]:
    """Return the keys that are most often varied."""
    used, catalog = entries_in_use(design), Catalog(design)
    keys = [*parameter_names(design), "site.inlet_air_c", "site.coolant_c", "traffic.routing"]
    for part_id in (i for i in used["parts"] if catalog.part(i).kind != "other"):
        keys += [f"part:{part_id}", f"parts.{part_id}.power_w", f"parts.{part_id}.price_usd"]
    for type_id in used["link_types"]:
        keys += [f"link:{type_id}", f"link_types.{type_id}.bandwidth_GBps"]
    return keys
