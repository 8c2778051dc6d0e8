"""Reads the matrices of `rocm-smi --showtopo` and `amd-smi topology`."""

import re
from itertools import combinations

from designer.formats.description import Device, GpuLink, HostDump, some_of
from designer.formats.readers.gpu_facts import add_gpu_facts
from designer.formats.readers.terminal import line_at
from designer.model.errors import InputError

SIGN = re.compile(r"between two GPUs|(?:LINK TYPE|WEIGHT|ACCESS) TABLE", re.IGNORECASE)

_TITLE = re.compile(r"=+ *([^=]+?) *=+|([A-Z][A-Z -]+) TABLE:?")
_LABEL = re.compile(r"GPU[0-9]{1,4}|[0-9a-fA-F]{4}:[0-9a-fA-F]{2}:[0-9a-fA-F]{2}\.[0-9a-f]")
_NUMA = re.compile(r"GPU[\[ ]([0-9]{1,4})\]?\s*: \(Topology\) Numa Node: ([0-9]{1,4})")
_BUS = re.compile(r"GPU[\[ ]([0-9]{1,4})\]?\s*: PCI Bus: ([0-9A-Fa-f:.]{7,16})")
_PARTITION_MODE = re.compile(r"\b([SDTQC]PX)\b")
_PARTITIONS = {"SPX": 1, "DPX": 2, "TPX": 3, "QPX": 4, "CPX": 8}
_APU_DIES = 6
# An MI300 has seven links, so no more than eight are all joined directly.
_LARGEST_MESH, _APUS_IN_A_HOST = 8, 4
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
        raise InputError(cause, _REDO, line_at(text, len(text.rstrip())))
    dump = HostDump(vendor="amd", shows_nics=False, gpu_links=[])
    numa = {f"GPU{gpu}": int(node) for gpu, node in _NUMA.findall(text)}
    nodes = [numa.get(label) for label in labels]
    if None in nodes:
        nodes = list(_nodes_by_hops(labels, tables.get("hops", {})))
    dump.devices += [Device(f"numa {n}", "cpu", number=n) for n in dict.fromkeys(nodes)]
    buses = {f"GPU{gpu}": bus_id.lower() for gpu, bus_id in _BUS.findall(text)}
    for number, (label, node) in enumerate(zip(labels, nodes, strict=True)):
        bus_id = label.lower() if ":" in label else buses.get(label)
        dump.devices.append(Device(label, "gpu", f"numa {node}", bus_id=bus_id, number=number))
    add_gpu_facts(dump, text)
    pairs = list(combinations(labels, 2))
    dump.gpu_links = [link for pair in pairs if (link := _link(pair, tables))]
    if not all(gpu.bus_id for gpu in dump.gpus()):
        _find_packages(dump, set(_PARTITION_MODE.findall(text)))
    unknown = [" to ".join(p) for p in pairs if tables["type"][p] in ("XXXX", "UNKNOWN", "N/A")]
    dump.assume_of(unknown, "No link type is shown for {}: no xGMI.")
    dump.assume("The file shows no PCIe tree: each GPU hangs straight from its CPU.")
    return dump


def _find_packages(dump: HostDump, modes: set[str]) -> None:
    """Without bus ids, partitions show only by a stated mode, or by a mesh too large to be real."""
    gpus = dump.gpus()
    model = gpus[0].model or "MI3"
    is_mesh = len(dump.gpu_links or ()) == len(gpus) * (len(gpus) - 1) // 2
    is_too_large = is_mesh and len(gpus) > _LARGEST_MESH and "MI3" in model.upper()
    is_apu = "MI300A" in model.upper() or len(gpus) % 3 == 0
    if len(modes) == 1:
        each = _APU_DIES if modes == {"CPX"} and is_apu else _PARTITIONS[min(modes)]
    elif is_too_large:
        packages = _APUS_IN_A_HOST if is_apu else _LARGEST_MESH
        each = len(gpus) // packages
        dump.assume(
            f"{len(gpus)} GPUs cannot all be joined directly: taken as partitions of {packages}."
            " Add the output of rocm-smi --showbus to settle it."
        )
    elif not modes:
        return
    else:
        each = 0
    is_whole = each in (*_PARTITIONS.values(), _APU_DIES) and len(gpus) % each == 0
    if not is_whole or (each == 1 and is_too_large):
        cause = f"these {len(gpus)} devices are partitions, and nothing shows of which GPUs."
        raise InputError(cause, "Paste the output of rocm-smi --showbus with it.", "line 1")
    for position, gpu in enumerate(gpus):
        gpu.card = f"package {position // each}"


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
    rates = tables.get("bandwidth", {})
    low, _, high = rates.get(pair, "").partition("-")
    is_route = weight.isdigit() and int(weight) >= 2 * _XGMI_HOP_WEIGHT
    # Some drivers print 0-0 for every pair, which then says nothing.
    has_rates = any(cell.strip("0-") not in ("", "N/A") for cell in rates.values())
    if tables["type"][pair] != "XGMI" or is_route or (has_rates and high == "0"):
        return None
    return GpuLink(*pair, max(1, round(int(high) / int(low))) if high and int(low) else None)


def _nodes_by_hops(labels: list[str], hops: _Cells) -> list[int]:
    """Three hops cross CPUs. Where xGMI hides them all, the GPUs are halved in order."""
    if "3" in hops.values():
        return [int(hops[labels[0], label] == "3") for label in labels]
    halves = len(labels) > 4 and "2" not in hops.values()
    return [2 * position // len(labels) if halves else 0 for position in range(len(labels))]
