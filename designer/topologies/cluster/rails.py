"""Sorts a node's network ports into planes, and each plane into rails."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import TypeVar

from designer.model.arithmetic import ceil_div
from designer.topologies.builder import share
from designer.topologies.cluster.request import Request
from designer.topologies.cluster.survey import NodeDevice
from designer.topologies.parameters import cannot_wire

# Published designs give each of up to so many rails a leaf, however few nodes there are.
MAX_UNSHARED_RAILS = 8

# The ports of one node that go to the same leaf.
Rail = list[NodeDevice]
# The rails of one separate network.
Plane = list[Rail]
ItemT = TypeVar("ItemT")


def railings(
    nodes: Sequence[tuple[list[NodeDevice], int]], request: Request
) -> Iterator[list[list[Plane]]]:
    """Yield the planes of each kind of node, given its ports and the most that one leaf takes.

    At first every rail has its own leaf. Then nodes of many rails put ever more of them on one.
    """
    previous = None
    for sharing in range(1, max(len(ports) for ports, _ in nodes) + 1):
        kinds = [_planes(ports, request, most, sharing) for ports, most in nodes]
        if len({len(planes) for planes in kinds}) > 1:
            cause = "rail-only wiring needs the same number of rails in every kind of node."
            raise cannot_wire(cause, wiring="rail-optimised")
        rails = [len(planes[0]) for planes in kinds]
        if rails != previous:
            yield kinds
        if sharing == 1 and max(rails) <= MAX_UNSHARED_RAILS:
            return
        previous = rails


def _planes(ports: list[NodeDevice], request: Request, longest: int, sharing: int) -> list[Plane]:
    """Return planes with the same number of rails, none longer than `longest`."""
    if request.wiring == "rail-only":
        if request.planes is not None:
            raise cannot_wire("rail-only wiring has one plane for each rail.", planes="auto")
        return [[rail] for side in _sides(ports, request) for rail in _cut(_rails(side), longest)]
    count = request.plane_count
    if len(ports) % count:
        even = [n for n in range(1, min(len(ports), 64) + 1) if len(ports) % n == 0]
        cause = f"a node's {len(ports)} ports do not divide among {count} planes."
        raise cannot_wire(cause, planes=min(even, key=lambda n: abs(n - count)))
    sides = _sides(ports, request) if count == 1 else [ports[n::count] for n in range(count)]
    is_racked = request.wiring == "top-of-rack"
    cut = [_cut([own] if is_racked else _shared(_rails(own), sharing), longest) for own in sides]
    rails = max(map(len, cut))
    cut = [p if len(p) == rails else _pieces(own, rails) for p, own in zip(cut, sides, strict=True)]
    return cut if count > 1 else [[rail for pair in zip(*cut, strict=True) for rail in pair]]


def _sides(ports: list[NodeDevice], request: Request) -> list[list[NodeDevice]]:
    """A dual-homed node deals its ports to two sets of leaves, so a NIC's two ports part."""
    if not request.dual_homed:
        return [ports]
    if len(ports) % 2:
        cause = f"a dual-homed node needs an even number of ports, and this one has {len(ports)}."
        raise cannot_wire(cause, nics_per_node=len(ports) + 1)
    return [ports[::2], ports[1::2]]


def _rails(ports: list[NodeDevice]) -> list[Rail]:
    """A rail is the same NIC of every host."""
    by_nic: dict[str, Rail] = defaultdict(list)
    for device in ports:
        by_nic[device.path_in_host].append(device)
    return list(by_nic.values())


def _shared(rails: list[Rail], sharing: int) -> list[Rail]:
    if len(rails) <= MAX_UNSHARED_RAILS:
        return rails
    runs = _pieces(rails, ceil_div(len(rails), sharing))
    return [[port for rail in run for port in rail] for run in runs]


def _cut(rails: list[Rail], longest: int) -> list[Rail]:
    return [piece for rail in rails for piece in _pieces(rail, ceil_div(len(rail), longest))]


def _pieces(items: list[ItemT], count: int) -> list[list[ItemT]]:
    return [[items[i] for i in share(len(items), count, piece)] for piece in range(count)]
