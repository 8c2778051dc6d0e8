"""The catalog's entries and templates."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from designer.model.catalog import Catalog, Section
from designer.model.defaults import lanes_of
from designer.model.parts import Entry
from designer.model.quantities import ESTIMATE_MARK, Cell, number
from designer.model.storage import whole_numbers
from designer.present.document import Block, Heading, Paragraph, Row, Table

# An entry, a template or a change, as `--json` gives it.
Data = Mapping[str, Any]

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
_KEY = (
    f"{ESTIMATE_MARK} marks an estimate. Link rates are one direction. "
    "`catalog show ID` gives the source."
)


def entry_tables(catalog: Catalog, ids: Mapping[Section, Iterable[str]]) -> Iterator[Block]:
    """Yield a table for each kind of entry that there is, then a key."""
    rows: dict[str, list[Row]] = {group: [] for group in _GROUPS}
    for section, own in ids.items():
        for entry_id in own:
            entry = catalog.entry(section, entry_id)
            group = getattr(entry, "kind", None) or section
            specs = [_spec(entry, key) for key in _GROUPS[group][1].values()]
            about = _ports(catalog, entry_id) if section == "parts" else getattr(entry, "tier", "")
            rows[group].append([entry_id, entry.name or "", *specs, about])
    for group, (title, columns) in _GROUPS.items():
        if rows[group]:
            last = {"link_types": "Tier", "media": ""}.get(group, "Ports")
            headings = ["Id", "Name", *columns, last]
            yield Table(title, headings, rows[group], spare=(1, len(headings) - 1))
    yield Paragraph(_KEY if any(rows.values()) else "Nothing matches.")


def _spec(entry: Entry, key: str) -> Cell:
    value = getattr(entry, key)
    if isinstance(value, dict):
        value = value.get("fp16") or value.get("bf16")
    if value is None:
        return Cell("")
    return Cell(f"{round(value, 2):,.10g}", value, estimated=entry.is_estimate(key))


def _ports(catalog: Catalog, part_id: str) -> str:
    return ", ".join(
        f"{pool.lanes / lanes_of(pool.types[0]):g} × {' or '.join(pool.type_ids)}"
        for pool in catalog.pools(part_id)
    )


def spec_table(entry_id: str, entry: Data) -> Table:
    """Return all that an entry states, as its file has it."""
    estimates = entry.get("estimates", ())
    rows = [
        (key, Cell(_json_text(value), estimated=key in estimates))
        for key, value in entry.items()
        if key != "estimates"
    ]
    return Table(entry_id, ("", ""), rows)


def changes_table(changes: Iterable[Data]) -> Table:
    rows = [[_json_text(own[key]) for key in ("id", "key", "saved", "now")] for own in changes]
    return Table("", ("Entry", "Key", "Saved", "Now"), rows)


def _json_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(whole_numbers(value), ensure_ascii=False)


def template_blocks(templates: Sequence[Data]) -> Iterator[Block]:
    """Yield a list of the templates, or the parameters of the only one."""
    if len(templates) > 1:
        rows = [
            (own["name"], own["category"], number(len(own["parameters"])), own["summary"])
            for own in templates
        ]
        yield Table("", ("Template", "Category", "Parameters", "Summary"), rows)
        return
    yield Heading(templates[0]["title"])
    yield Paragraph(templates[0]["summary"])
    if parameters := templates[0]["parameters"]:
        yield Table("", ("Parameter", "Default", "Meaning"), list(map(_parameter_row, parameters)))
    else:
        yield Paragraph("It has no parameters.")


def _parameter_row(parameter: Data) -> Row:
    choices = [str(choice) for choice in parameter["choices"]]
    if len(choices) > _MAX_CHOICES_SHOWN:
        choices = [*choices[: _MAX_CHOICES_SHOWN // 2], "..."]
    meaning = parameter["help"] + (f" Choices: {', '.join(choices)}" if choices else "")
    default = "auto" if parameter["default"] is None else str(parameter["default"]).lower()
    return parameter["name"], default, meaning
