"""Reads the matrices of `rocm-smi --showtopo` and `amd-smi topology`."""

import re
from itertools import combinations

from designer.formats.description import Device, GpuLink, HostDump, some_of
from designer.model.design import Assumption
from designer.model.errors import InputError

SIGN = re.compile(r"between two GPUs|(?:LINK TYPE|WEIGHT|ACCESS) TABLE", re.IGNORECASE)

_TITLE = re.compile(r"=+ *([^=]+?) *=+|([A-Z][A-Z -]+) TABLE:?")
_LABEL = re.compile(r"GPU[0-9]{1,4}|[0-9a-fA-F]{4}:[0-9a-fA-F]{2}:[0-9a-fA-F]{2}\.[0-9a-f]")
_NUMA = re.compile(r"GPU[\[ ]([0-9]{1,4})\]?\s*: \(Topology\) Numa Node: ([0-9]{1,4})")
_MODEL = re.compile(r"(?:Card [Ss]eries|MARKET_NAME):\s*(.*\S)")
_TABLES = {
    "weight": ("weight", re.compile(r"[0-9]{1,9}|N/A")),
    "hops": ("hops", re.compile(r"[0-9]{1,9}|N/A")),
    "link type": ("type", re.compile(r"0|XGMI|PCIE|XXXX|SELF|N/A|UNKNOWN|INTERNAL", re.I)),
    "numa bw": ("bandwidth", re.compile(r"[0-9]{1,9}-[0-9]{1,9}|N/A")),
    "bandwidth": ("bandwidth", re.compile(r"[0-9]{1,9}-[0-9]{1,9}|N/A")),
}
_XGMI_HOP_WEIGHT = 15
_REDO = "Paste the whole output of rocm-smi --showtopo or amd-smi topology."

_Cells = dict[tuple[str, str], str]


def read(text: str) -> HostDump:
    """Read the GPUs, their NUMA nodes and the xGMI links that are cables, not routes."""
    labels, tables = _tables(text)
    if "type" not in tables:
        cause = "the output is cut short: it has no table of link types."
        raise InputError(cause, _REDO, f"line {text.rstrip().count(chr(10)) + 1}")
    dump = HostDump(vendor="amd", shows_nics=False, gpu_links=[])
    numa = {f"GPU{gpu}": int(node) for gpu, node in _NUMA.findall(text)}
    nodes = [numa.get(label) for label in labels]
    if None in nodes:
        nodes = list(_nodes_by_hops(labels, tables.get("hops", {})))
    dump.devices += [Device(f"numa {n}", "cpu", number=n) for n in dict.fromkeys(nodes)]
    model = _MODEL.search(text)
    for number, (label, node) in enumerate(zip(labels, nodes, strict=True)):
        bus_id = label.lower() if ":" in label else None
        gpu = Device(label, "gpu", f"numa {node}", bus_id=bus_id, number=number)
        gpu.model = model[1] if model else None
        dump.devices.append(gpu)
    pairs = list(combinations(labels, 2))
    dump.gpu_links = [link for pair in pairs if (link := _link(pair, tables))]
    if unknown := [
        " to ".join(p) for p in pairs if tables["type"][p] in ("XXXX", "UNKNOWN", "N/A")
    ]:
        dump.notes.append(
            Assumption(text=f"No link type is shown for {some_of(unknown)}: no xGMI.")
        )
    text = "The file shows no PCIe tree: each GPU hangs straight from its CPU."
    dump.notes.append(Assumption(text=text))
    return dump


def _tables(text: str) -> tuple[list[str], dict[str, _Cells]]:
    sections: list[tuple[str, list[tuple[int, list[str]]]]] = []
    for number, line in enumerate(text.split("\n"), 1):
        words = line.split()
        if title := _TITLE.fullmatch(line.strip()[:200]):
            sections.append(((title[1] or title[2]).lower(), [(number, [])]))
        elif sections and words and _LABEL.fullmatch(words[0]):
            sections[-1][1].append((number, words))
    labels: list[str] = []
    tables: dict[str, _Cells] = {}
    for name, lines in sections:
        known = next((table for start, table in _TABLES.items() if name.startswith(start)), None)
        if known is not None:
            number, header = lines[:2][-1]
            if not header or not all(map(_LABEL.fullmatch, header)) or labels not in ([], header):
                cause = f'the table "{name}" is cut short, or lists other GPUs than the first.'
                raise InputError(cause, _REDO, f"line {number}")
            if known[0] in tables or len(set(header)) < len(header):
                cause = f'the table "{name}", or a GPU in it, appears twice.'
                raise InputError(cause, "Put each host's output in its own file.", f"line {number}")
            labels, tables[known[0]] = header, _cells(name, header, lines[1:], known[1])
    return labels, tables


def _cells(
    name: str, labels: list[str], lines: list[tuple[int, list[str]]], valid: re.Pattern[str]
) -> _Cells:
    cells: _Cells = {}
    for number, (label, *row) in lines[1:]:
        if len(row) != len(labels) or not all(map(valid.fullmatch, row)):
            cause = f'the row of {label} in the table "{name}" is cut short or damaged.'
            raise InputError(cause, _REDO, f"line {number}")
        cells |= {(label, other): cell.upper() for other, cell in zip(labels, row, strict=True)}
    if missing := [label for label in labels if (label, label) not in cells]:
        cause = f'the table "{name}" is cut short: it has no row for {some_of(missing)}.'
        raise InputError(cause, _REDO, f"line {lines[-1][0]}")
    return cells


def _link(pair: tuple[str, str], tables: dict[str, _Cells]) -> GpuLink | None:
    weight = tables.get("weight", {}).get(pair, "")
    low, _, high = tables.get("bandwidth", {}).get(pair, "").partition("-")
    is_route = weight.isdigit() and int(weight) >= 2 * _XGMI_HOP_WEIGHT
    # Some drivers print 0-0 for every pair, which then says nothing.
    has_rates = any(
        cell.strip("0-") not in ("", "N/A") for cell in tables.get("bandwidth", {}).values()
    )
    if tables["type"][pair] != "XGMI" or is_route or (has_rates and high == "0"):
        return None
    return GpuLink(*pair, max(1, round(int(high) / int(low))) if high and int(low) else None)


def _nodes_by_hops(labels: list[str], hops: _Cells) -> list[int]:
    """Three hops cross CPUs. Where xGMI hides them all, the GPUs are halved in order."""
    if "3" in hops.values():
        return [int(hops[labels[0], label] == "3") for label in labels]
    halves = len(labels) > 4 and "2" not in hops.values()
    return [2 * position // len(labels) if halves else 0 for position in range(len(labels))]
