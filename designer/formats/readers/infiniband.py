"""What ibnetdiscover and iblinkinfo share: a subnet's chips and cables, made into a network."""

import re
from collections import Counter
from dataclasses import dataclass, field

from designer.formats.description import End, Network, NetworkCable, Node
from designer.formats.host_matching import Spellings
from designer.formats.readers.rates import LANE_GBPS
from designer.model.units import counted

# The starts of the lines that the tools write to standard error.
WARNINGS = ("ibwarn", "src/", "DR path", "iberror")

_FACTORY_NAME = re.compile(
    r"(?:MT[0-9]{4,5}|Mellanox|ConnectX\S*|NVIDIA|QLogic|HCA-[0-9]+|mlx[0-9]_[0-9]+"
    r"|Intel|Voltaire|localhost\S*|\(none\))(?: |$)",
    re.IGNORECASE,
)
_MANAGED_NAME = re.compile(r"MF0;([^:]+):([^/]+)(?:/(.+))?")

# A chip and one of its ports.
Plug = tuple[str, str]
# A speed, such as NDR, and a number of lanes.
Rate = tuple[str | None, int | None]


@dataclass(slots=True)
class Chip:
    """A switch or an adapter."""

    is_switch: bool
    name: str
    listed: bool = False
    device_id: str = ""


@dataclass
class Subnet:
    """Chips by id, and the cables between them."""

    chips: dict[str, Chip] = field(default_factory=dict)
    cables: dict[tuple[Plug, Plug], tuple[int, *Rate]] = field(default_factory=dict)
    """The line, speed and width of each cable, under its two ends in order."""
    reported: set[Plug] = field(default_factory=set)
    uneven: list[tuple[Plug, Plug]] = field(default_factory=list)
    down_ports: int = 0

    def add_cable(self, near: Plug, far: Plug, rate: Rate, line: int) -> None:
        speed, lanes = rate
        key = (near, far) if near <= far else (far, near)
        self.reported.add(near)
        first_line, other_speed, other_lanes = self.cables.setdefault(key, (line, speed, lanes))
        if speed and lanes and (speed != other_speed or lanes != other_lanes):
            if other_speed and other_lanes:
                self.uneven.append(key)
                speed = min(speed, other_speed, key=LANE_GBPS.__getitem__)
                lanes = min(lanes, other_lanes)
            self.cables[key] = first_line, speed, lanes


def is_engine(chip: Chip) -> bool:
    """Say whether an adapter is a switch's own engine for in-network reduction."""
    return not chip.is_switch and "aggregation node" in chip.name.lower()


def _guid(chip_id: str) -> str | None:
    match = re.fullmatch(r"(?:[SHR]-)?([0-9a-fA-F]{12,16})", chip_id)
    return f"0x{int(match[1], 16):016x}" if match else None


def _switch(chip_id: str, chip: Chip) -> Node:
    name, model = chip.name.strip() or chip_id, chip.name
    if managed := _MANAGED_NAME.fullmatch(name):
        position = re.sub(r"/?U1$", "", managed[3] or "").replace("/", "-")
        name = f"{managed[1]}-{position}" if position else managed[1]
    tags = {"guid": _guid(chip_id), "description": chip.name if chip.name != name else None}
    stated = {key: value for key, value in tags.items() if value}
    return Node(name, "switch", None, f"{model} {chip.device_id}".strip(), stated, chip.listed)


def network_from(subnet: Subnet) -> Network:
    """Group adapters into hosts by the first word of their names."""
    network = Network()
    places = _place_chips(subnet, network)
    for ((a, a_port), (b, b_port)), (line, speed, lanes) in subnet.cables.items():
        if a in places and b in places:
            ends = End(places[a][0], a_port, places[a][1]), End(places[b][0], b_port, places[b][1])
            Gbps = LANE_GBPS[speed] * lanes if speed and lanes else None
            cable = NetworkCable(*ends, f"line {line}", Gbps, lanes, speed, technology="infiniband")
            network.cables.append(cable)

    def name(chip_id: str) -> str:
        return network.nodes[places[chip_id][0]].name if chip_id in places else chip_id

    unlisted = [name(chip_id) for chip_id in places if not subnet.chips[chip_id].listed]
    uneven = [f"{name(a[0])} port {a[1]}" for a, _ in subnet.uneven]
    if engines := len(subnet.chips) - len(places):
        network.assume(f"{counted(engines, 'aggregation node')}: part of a switch, so not drawn.")
    if subnet.down_ports:
        network.assume(f"{counted(subnet.down_ports, 'port')} with no link: not drawn.")
    network.assume_of(uneven, "The two ends disagree on the rate at {}: the lower is kept.")
    network.assume_of(unlisted, "Seen only as a peer, so the file may be incomplete: {}.")
    return network


def _place_chips(subnet: Subnet, network: Network) -> dict[str, tuple[str, str | None]]:
    """Add the nodes, and return each chip's node and, in a host, its adapter's name."""
    places: dict[str, tuple[str, str | None]] = {}
    repeats: Counter[tuple[str, str]] = Counter()
    nameless, spellings = [], Spellings()
    for chip_id, chip in subnet.chips.items():
        if chip.is_switch:
            network.nodes[chip_id] = _switch(chip_id, chip)
            places[chip_id] = chip_id, None
        elif not is_engine(chip):
            host, _, adapter = (chip.name.strip() or chip_id).partition(" ")
            if _FACTORY_NAME.match(chip.name.strip()):
                host, adapter = f"host-{(_guid(chip_id) or chip_id).removeprefix('0x')}", ""
                nameless.append(host)
            adapter = adapter.strip() or "hca"
            host = spellings.first(host)
            repeats[host, adapter] += 1
            suffix = f"-{repeats[host, adapter]}" if repeats[host, adapter] > 1 else ""
            key = f"host {host}"
            if key not in network.nodes:
                model = chip.device_id and f"15b3:{chip.device_id}"
                network.nodes[key] = Node(host, "host", model=model or None, listed=chip.listed)
            places[chip_id] = key, adapter + suffix
    if nameless:
        network.assume(
            f"{counted(len(nameless), 'adapter')} with a factory name, which gives no host:"
            " each is taken as a host of its own."
        )
    spellings.note_in(network)
    return places
