"""The tables that `catalog` prints."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from designer.cli.console import styled, table
from designer.model.catalog import Catalog, Section
from designer.model.defaults import lanes_of
from designer.model.parts import Entry
from designer.model.pools import pools_of
from designer.topologies.parameters import Parameter

if TYPE_CHECKING:
    from rich.console import RenderableType

_POWER_AND_PRICE = {"W": "power_w", "$": "price_usd"}
_MEMORY = {"GB": "memory_GB", "GB/s": "memory_GBps"}
# For each kind of part, or other section: its title, and the key under each heading.
_GROUPS: dict[str, tuple[str, dict[str, str]]] = {
    "gpu": ("GPUs", _MEMORY | {"FP16 TFLOPS": "tflops"} | _POWER_AND_PRICE),
    "switch": ("Switches", {"ns": "latency_ns"} | _POWER_AND_PRICE),
    "cpu": ("CPUs", {"Cores": "cores"} | _MEMORY | _POWER_AND_PRICE),
    "nic": ("NICs", _POWER_AND_PRICE),
    "memory": ("Memory", _MEMORY | _POWER_AND_PRICE),
    "other": ("Other parts", _POWER_AND_PRICE),
    "link_types": (
        "Link types",
        {"GB/s": "bandwidth_GBps", "Lanes": "lanes", "ns": "latency_ns", "pJ/bit": "pJ_per_bit"},
    ),
    "media": ("Media", {"ns": "latency_ns", "ns/m": "ns_per_m"}),
}
_MAX_CHOICES_SHOWN = 8


def entry_data(entry: Entry) -> dict[str, Any]:
    """Return what an entry states, as it would be written in a file."""
    return entry.model_dump(mode="json", exclude_defaults=True)


def entry_tables(
    catalog: Catalog, entries: Mapping[Section, Mapping[str, Entry]]
) -> list["RenderableType"]:
    """Return a titled table for each kind of entry that there is, then a key."""
    rows: dict[str, list[list[str]]] = {group: [] for group in _GROUPS}
    for section, own in entries.items():
        for entry_id, entry in own.items():
            group = getattr(entry, "kind", None) or section
            figures = [_figure(entry, key) for key in _GROUPS[group][1].values()]
            about = _ports(catalog, entry_id) if section == "parts" else getattr(entry, "tier", "")
            rows[group].append([entry_id, entry.name or "", *figures, about])
    shown: list[RenderableType] = []
    for group, (title, columns) in _GROUPS.items():
        if rows[group]:
            headings = [
                "Id",
                "Name",
                *columns,
                {"link_types": "Tier", "media": ""}.get(group, "Ports"),
            ]
            numbers = range(2, 2 + len(columns))
            shown += [styled(title, "bold"), table(headings, rows[group], numbers), ""]
    key = "~ marks an estimate. Link rates are one direction. `catalog show ID` gives the source."
    return [*shown, key] if shown else []


def _figure(entry: Entry, key: str) -> str:
    value = getattr(entry, key)
    if isinstance(value, dict):
        value = value.get("fp16") or value.get("bf16")
    if value is None:
        return ""
    return f"{'~' if entry.is_estimate(key) else ''}{round(value, 2):,.10g}"


def _ports(catalog: Catalog, part_id: str) -> str:
    return ", ".join(
        f"{pool.lanes / lanes_of(pool.types[0]):g} × {' or '.join(pool.type_ids)}"
        for pool in pools_of(catalog, part_id)
    )


def parameter_table(parameters: Iterable[Parameter]) -> "RenderableType":
    """Return a template's parameters, with their defaults and choices."""
    rows = []
    for parameter in parameters:
        choices = [str(choice) for choice in parameter.choices]
        if len(choices) > _MAX_CHOICES_SHOWN:
            choices = [*choices[: _MAX_CHOICES_SHOWN // 2], "..."]
        meaning = parameter.help + (f" Choices: {', '.join(choices)}" if choices else "")
        default = "auto" if parameter.default is None else str(parameter.default).lower()
        rows.append([parameter.name, default, meaning])
    return table(["Parameter", "Default", "Meaning"], rows)
