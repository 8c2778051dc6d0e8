"""Sorts a node's network ports into planes, and each plane into rails."""

from collections import defaultdict

from designer.model.arithmetic import ceil_div
from designer.topologies.builder import share
from designer.topologies.cluster.request import Request
from designer.topologies.cluster.survey import NodeDevice
from designer.topologies.parameters import cannot_wire

# The ports of one node that go to the same leaf.
Rail = list[NodeDevice]
# The rails of one separate network.
Plane = list[Rail]


def sort_into_planes(ports: list[NodeDevice], request: Request, most_per_rail: int) -> list[Plane]:
    """Return planes with the same number of rails, none longer than `most_per_rail`."""
    if request.wiring == "rail-only":
        if request.planes is not None:
            raise cannot_wire("rail-only wiring has one plane for each rail.", planes="auto")
        return [[rail] for rail in _cut(_rails(ports), most_per_rail)]
    count = request.planes or (2 if request.wiring == "multi-plane" else 1)
    if len(ports) % count:
        even = [n for n in range(1, min(len(ports), 64) + 1) if len(ports) % n == 0]
        cause = f"a node's {len(ports)} ports do not divide among {count} planes."
        raise cannot_wire(cause, planes=min(even, key=lambda n: abs(n - count)))
    dealt = [ports[plane::count] for plane in range(count)]
    is_racked = request.wiring == "top-of-rack"
    planes = [_cut([own] if is_racked else _rails(own), most_per_rail) for own in dealt]
    rails = max(map(len, planes))
    return [
        p if len(p) == rails else _pieces(own, rails) for p, own in zip(planes, dealt, strict=True)
    ]


def _rails(ports: list[NodeDevice]) -> list[Rail]:
    """A rail is the same NIC of every host."""
    by_nic: dict[str, Rail] = defaultdict(list)
    for device in ports:
        by_nic[device.path_in_host].append(device)
    return list(by_nic.values())


def _cut(rails: list[Rail], longest: int) -> list[Rail]:
    return [piece for rail in rails for piece in _pieces(rail, ceil_div(len(rail), longest))]


def _pieces(ports: list[NodeDevice], count: int) -> list[Rail]:
    return [[ports[i] for i in share(len(ports), count, piece)] for piece in range(count)]
