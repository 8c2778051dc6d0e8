"""Makes the design that a variant stands for.

A key is a parameter of the design's template; `part:ID`, `link:ID` or `medium:ID`, which replaces
that one everywhere; or the path of a value in the design, such as `parts.h100-sxm.power_w`.
"""

import re

from designer.editing.values import path_of, swap_everywhere, with_own_entry, with_value
from designer.model.catalog import Catalog, Section
from designer.model.design import Design
from designer.model.errors import InputError, suggest
from designer.model.snapshot import entries_in_use
from designer.studies.regeneration import PARAMETERS_PATH, Regeneration, parameters_of, regenerate
from designer.studies.sweep.axes import Variant
from designer.topologies.parameters import read_values

_SWAPS: dict[str, Section] = {"part": "parts", "link": "link_types", "medium": "media"}


def design_of(base: Design, variant: Variant) -> Design:
    """Return the design that a variant stands for."""
    return apply_variant(base, variant).design


def apply_variant(base: Design, variant: Variant) -> Regeneration:
    """Apply a variant: template parameters first, then swaps and values in their order."""
    parameters = {key: name for key in variant if (name := _parameter(base, key))}
    made = Regeneration(base, ())
    if parameters:
        made = regenerate(base, {name: variant[key] for key, name in parameters.items()})
    design = made.design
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
    return Regeneration(design, made.dropped)


def parameter_names(design: Design) -> list[str]:
    """Return the names of the parameters in a design's recipe."""
    return [parameter.name for parameter in parameters_of(design)]


def _parameter(design: Design, key: str) -> str | None:
    """Return the parameter that a key stands for, by its name or by its path."""
    name = key.removeprefix(f"{PARAMETERS_PATH}.")
    return name if name != key or name in parameter_names(design) else None


def check_key(design: Design, key: str) -> None:
    """Refuse a key that names nothing, before any point is solved."""
    kind, colon, entry_id = key.partition(":")
    if name := _parameter(design, key):
        read_values(parameters_of(design), {name: None})
        return
    if colon and kind in _SWAPS:
        used = entries_in_use(design)[_SWAPS[kind]] + (["auto"] if kind == "medium" else [])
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
