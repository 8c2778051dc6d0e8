"""Reads the matrix of `nvidia-smi topo -m`."""

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass
from itertools import combinations

from designer.formats.description import Device, GpuLink, HostDump, NetPort, some_of
from designer.graph.components import connected_groups
from designer.model.errors import InputError

SIGN = re.compile(r"^[ \t|>]*(?:GPU0[\s|]+X\b|GPU0[ \t|]+(?:GPU1|NIC0|mlx|CPU Aff))", re.MULTILINE)

_GPU = re.compile(r"GPU[0-9]{1,4}")
_CELL = re.compile(r"X|PIX|PXB|PHB|NODE|SYS|SOC|C2C|NV[1-9][0-9]{0,2}")
_TRAILING_HEADINGS = re.compile(r"(?:CPU|NUMA)\s+Affinity|GPU\s+NUMA\s+ID")
# A terminal swallows the tab at its right edge, so that two cells are copied as one word.
_GLUED = re.compile(
    r"(?<!\S)(X|PIX|PXB|PHB|NODE|SYS|NV[0-9]++|(?:GPU|NIC|mlx[0-9]_)[0-9]++)"
    r"(?=X|PIX|PXB|PHB|NODE|SYS|NV|GPU|NIC|mlx|N/A|[0-9])"
)
# The cells of `topo -p2p`, which is often pasted along.
_PEER_ACCESS = {"OK", "NS", "CNS", "GNS", "TNS", "DR", "U"}
_LEGEND = re.compile(r"^\s*(NIC[0-9]+):\s*(\S+)\s*$", re.MULTILINE)
_NICS_LEFT_OUT = re.compile(r"([0-9]+) NICs found in the topology, only displaying ([0-9]+)")
_MAX_PORTS = 2
_REDO = "Paste the whole output of nvidia-smi topo -m, from a window wide enough not to wrap it."


@dataclass
class _Matrix:
    names: list[str]
    cells: dict[tuple[str, str], str]
    affinities: dict[str, list[str]]


def read(text: str) -> HostDump:
    """Read GPUs, NICs and NVLinks, and rebuild the PCIe tree from the distances."""
    matrix = _matrix(text)
    gpus = [name for name in matrix.names if _GPU.fullmatch(name)]
    dump = HostDump(counts_may_be_shared=True, vendor="nvidia", shows_nics=gpus != matrix.names)
    legend = dict(_LEGEND.findall(text))
    devices = {
        name: Device(name, "gpu", number=int(name[3:]))
        if name in gpus
        else Device(name, "nic", ports=(NetPort(legend.get(name, name)),))
        for name in matrix.names
    }
    dump.devices += devices.values()
    if shown := _NICS_LEFT_OUT.search(text):
        cause = f"The matrix shows only {shown[2]} of {shown[1]} NICs: the others are left out."
        dump.assume(cause)
    _find_cards(matrix, gpus, dump)
    # Only a GPU that shares memory with its CPU has a NUMA node of its own.
    dump.is_coherent = all(_has_own_numa_node(matrix, gpu) for gpu in gpus)
    dump.gpu_links = [
        GpuLink(a, b, int(matrix.cells[a, b][2:]))
        for a, b in combinations(gpus, 2)
        if matrix.cells[a, b].startswith("NV")
    ]
    for position, members in enumerate(_numa_nodes(matrix, gpus, dump)):
        stated = next(filter(None, (_numa_affinity(matrix, name) for name in members)), None)
        cpu = Device(f"numa {position}", "cpu", number=int(stated) if stated else position)
        dump.devices.append(cpu)
        cards = [name for name in members if devices[name].card in (None, name)]
        _hang(cards, cpu.key, ({"PIX", "PXB"}, {"PIX"}), matrix, dump)
    dump.assume(
        "The PCIe tree is rebuilt from the distances: one switch for devices at PIX or PXB, and"
        " none where NVLink hides the path. An NCCL or hwloc dump shows the real tree."
    )
    return dump


def _words(line: str) -> list[str]:
    cells = _TRAILING_HEADINGS.sub(" ", line).replace("|", " ").lstrip("> ")
    return _GLUED.sub(r"\1 ", cells).split()


def _matrix(text: str) -> _Matrix:
    lines = [
        (number, words)
        for number, line in enumerate(text.split("\n"), 1)
        if (words := _words(line))
        and not (_GPU.fullmatch(words[0]) and _PEER_ACCESS.intersection(words))
    ]
    headers = [i for i, (_, words) in enumerate(lines) if words[0] == "GPU0" and "X" not in words]
    starts = [i for i, (_, words) in enumerate(lines) if words[:2] == ["GPU0", "X"]]
    if len(starts) > 1:
        cause, place = "a second matrix starts here.", f"line {lines[starts[1]][0]}"
        raise InputError(cause, "Put each host's output in its own file.", place)
    headers = [i for i in headers if not starts or i < starts[0]]
    if not headers:
        place = f"line {lines[starts[0]][0] if starts else 1}"
        raise InputError("the matrix has no header line above it.", _REDO, place)
    header_line, names = lines[headers[-1]]
    if len(set(names)) < len(names):
        raise InputError("the header names a device twice.", _REDO, f"line {header_line}")
    matrix, places = _Matrix(names, {}, {}), {}
    for number, (name, *cells) in lines[headers[-1] + 1 :]:
        if name not in names and (_GPU.fullmatch(name) and cells and _CELL.fullmatch(cells[0])):
            raise InputError(f"the header has no column for {name}.", _REDO, f"line {number}")
        if name in names and name not in places:
            places[name] = number
            _add_row(matrix, name, cells, f"line {number}")
    if missing := [name for name in names if name not in places]:
        cause = f"the matrix is cut short: it has no row for {some_of(missing)}."
        raise InputError(cause, _REDO, f"line {max(places.values(), default=header_line)}")
    for a, b in combinations(names, 2):
        if matrix.cells[a, b] != matrix.cells[b, a]:
            cause = (
                f"{a} to {b} reads {matrix.cells[a, b]}, but {b} to {a} reads {matrix.cells[b, a]}."
            )
            raise InputError(cause, "Make the two cells agree.", f"line {places[b]}")
    return matrix


def _add_row(matrix: _Matrix, name: str, cells: list[str], place: str) -> None:
    if len(cells) < len(matrix.names):
        cause = f"the row of {name} is cut short: {len(cells)} of {len(matrix.names)} cells."
        raise InputError(cause, _REDO, place)
    for other, cell in zip(matrix.names, cells, strict=False):
        if not _CELL.fullmatch(cell) or (cell == "X") != (other == name):
            cause = f'"{cell[:20]}" cannot be the connection from {name} to {other}.'
            raise InputError(cause, _REDO, place)
        matrix.cells[name, other] = "SYS" if cell == "SOC" else cell
    matrix.affinities[name] = cells[len(matrix.names) :]


def _numa_affinity(matrix: _Matrix, name: str) -> str | None:
    stated = matrix.affinities[name][1:2]
    return stated[0] if stated and re.fullmatch("[0-9]{1,4}", stated[0]) else None


def _has_own_numa_node(matrix: _Matrix, name: str) -> bool:
    return len(matrix.affinities[name]) == 3 and matrix.affinities[name][2].isdigit()


def _affinity(matrix: _Matrix, name: str) -> str | None:
    cores = matrix.affinities[name][:1]
    return _numa_affinity(matrix, name) or (cores[0] if cores and cores[0][0].isdigit() else None)


def _clusters(names: Collection[str], joined: Callable[[str, str], bool]) -> list[list[str]]:
    return connected_groups(names, (pair for pair in combinations(names, 2) if joined(*pair)))


def _find_cards(matrix: _Matrix, gpus: list[str], dump: HostDump) -> None:
    """Functions of one card are at PIX to each other, but so are cards on one switch.

    They are taken as one card where there are more than the GPUs beside them would use.
    """
    nics = {nic.key: nic for nic in dump.of_kind("nic")}
    joined, unsure = [], []
    for group in _clusters(nics, lambda a, b: matrix.cells[a, b] == "PIX"):
        distances = [matrix.cells[gpu, group[0]] for gpu in gpus]
        near = distances.count("PIX") + distances.count("PXB")
        cards = max(1, distances.count("PIX"))
        names = [nics[name].ports[0].name for name in group]
        if len(group) > max(near, _MAX_PORTS * cards):
            for position, name in enumerate(group):
                nics[name].card, nics[name].is_virtual = group[position % cards], position >= cards
        elif len(group) == _MAX_PORTS and near == 1:
            for name in group:
                nics[name].card = group[0]
            joined.append(" with ".join(names))
        elif len(group) > max(1, near):
            unsure.append(" with ".join(names))
    dump.assume_of(joined, "Taken as the ports of one card: {}.")
    dump.assume_of(unsure, "Counted as cards, though they may be the ports of one: {}.")


def _numa_nodes(matrix: _Matrix, gpus: list[str], dump: HostDump) -> list[list[str]]:
    """Group devices by affinity and distance; what neither places joins a group that it may."""

    def together(a: str, b: str) -> bool:
        own, other = _affinity(matrix, a), _affinity(matrix, b)
        return own == other if own and other else matrix.cells[a, b] in ("PIX", "PXB")

    def cells(cluster: list[str], node: list[str]) -> set[str]:
        return {matrix.cells[a, b] for a in cluster for b in node}

    nodes: list[list[str]] = []
    strays: list[str] = []
    for cluster in _clusters(matrix.names, together):
        pinned = any(_affinity(matrix, name) for name in cluster)
        may_join = [] if pinned else [node for node in nodes if "SYS" not in cells(cluster, node)]
        near = [node for node in nodes if not pinned and cells(cluster, node) & {"PHB", "NODE"}]
        if near or may_join:
            (near or may_join)[0].extend(cluster)
        elif len(nodes) < 2 or set(cluster) & set(gpus):
            nodes.append(cluster)
        else:
            before = matrix.names[matrix.names.index(cluster[0]) - 1]
            follows_nic = [node for node in nodes if before in node and before not in gpus]
            (follows_nic or nodes)[0].extend(cluster)
            strays += cluster
    dump.assume_of(strays, "No GPU shares a NUMA node with {}: placed by the column before.")
    return nodes


def _hang(
    names: list[str], parent: str, levels: tuple[set[str], ...], matrix: _Matrix, dump: HostDump
) -> None:
    """Hang devices below a parent, with a switch for each cluster at the first level's distance."""
    for cluster in _clusters(names, lambda a, b: bool(levels) and matrix.cells[a, b] in levels[0]):
        if len(cluster) == 1 or (len(levels) == 1 and len(cluster) == len(names)):
            for device in dump.devices:
                if device.key in cluster:
                    device.parent = parent
        else:
            switch = Device(f"switch {len(dump.devices)}", "pcie-switch", parent)
            dump.devices.append(switch)
            _hang(cluster, switch.key, levels[1:], matrix, dump)
