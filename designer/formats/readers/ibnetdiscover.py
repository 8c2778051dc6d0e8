"""Reads `ibnetdiscover` output: the usual records, or one line for each port (-p)."""

import re
from collections import Counter
from dataclasses import dataclass, field

from designer.formats.description import Cable, End, Network, Node, some_of
from designer.formats.host_matching import Spellings
from designer.formats.readers.rates import LANE_GBPS
from designer.model.design import Assumption
from designer.model.errors import InputError
from designer.model.units import counted

SIGN = re.compile(
    r'^[ \t]*(?:(?:Switch|Ca|Hca|Rt)\s+[0-9]+\s+"|(?:SW|CA|RT)\s+[0-9]+\s+[0-9]+\s+0x|vendid=0x)',
    re.MULTILINE,
)

_HEADER = re.compile(r'(Switch|Ca|Hca|Rt)\s+([0-9]{1,4})\s+"([^"]+)"\s*(?:#[^"]*(?:"(.*)")?.*)?')
_END = r"\[([0-9]{1,4})\](?:\[ext [0-9]+\])?\s*(?:\([0-9a-fA-Fx]+\))?"
_PORT = re.compile(rf'{_END}\s*"([^"]+)"\s*{_END}\s*(?:#?[^"]*"(.*)")?(.*)')
_RATE = re.compile(r"(?<![\w])([0-9]{1,2})[xX] ?([A-Z]DR(?:10)?|\?+|[Uu]n\w+|No\w+)")
_SIDE = r"(SW|CA|RT)\s+[0-9]+\s+([0-9]{1,4})\s+0x([0-9a-fA-F]+)"
_PORT_LINE = re.compile(rf"{_SIDE}\s+(\S+ +\S+)\s+(?:- {_SIDE}\s+\( '(.*)' - '(.*)' \)|'(.*)')")
_SETTING = re.compile(r"(vendid|devid|sysimgguid|switchguid|caguid|rtguid)=(\S*).*")
_HEADINGS = ("#", "Chassis", "Non-Chassis", "Hostname:", "ibwarn", "src/", "DR path", "iberror")
_FACTORY_NAME = re.compile(
    r"(?:MT[0-9]{4,5}|Mellanox|ConnectX\S*|NVIDIA|QLogic|HCA-[0-9]+|mlx[0-9]_[0-9]+"
    r"|Intel|Voltaire|localhost\S*|\(none\))(?: |$)",
    re.IGNORECASE,
)
_MANAGED_NAME = re.compile(r"MF0;([^:]+):([^/]+)(?:/(.+))?")
_REDO = "Run ibnetdiscover again, and keep all of its output."

_Plug = tuple[str, str]


@dataclass(slots=True)
class _Chip:
    is_switch: bool
    name: str
    listed: bool = False
    device_id: str = ""


@dataclass
class _Dump:
    chips: dict[str, _Chip] = field(default_factory=dict)
    cables: dict[tuple[_Plug, _Plug], tuple[int, str | None, int | None]] = field(
        default_factory=dict
    )
    """The line, speed and width of each cable, under its two ends in order."""
    reported: set[_Plug] = field(default_factory=set)
    uneven: list[tuple[_Plug, _Plug]] = field(default_factory=list)
    down_ports: int = 0

    def add_cable(self, near: _Plug, far: _Plug, rate: re.Match[str] | None, line: int) -> None:
        speed = rate[2] if rate and rate[2] in LANE_GBPS else None
        lanes = (int(rate[1]) or None) if rate else None
        key = (near, far) if near <= far else (far, near)
        self.reported.add(near)
        first_line, other_speed, other_lanes = self.cables.setdefault(key, (line, speed, lanes))
        if speed and lanes and (speed != other_speed or lanes != other_lanes):
            if other_speed and other_lanes:
                self.uneven.append(key)
                speed = min(speed, other_speed, key=LANE_GBPS.__getitem__)
                lanes = min(lanes, other_lanes)
            self.cables[key] = first_line, speed, lanes


def read(text: str) -> Network:
    """Read each cable once, and group adapters into hosts by the first word of their names."""
    lines = [(n, line) for n, raw in enumerate(text.split("\n"), 1) if (line := raw.strip())]
    by_port = not any(_HEADER.match(line) or _SETTING.match(line) for _, line in lines)
    return _network(_read_ports(lines) if by_port else _read_records(lines))


def _damaged(number: int, line: str) -> InputError:
    return InputError(f'this line is cut short or damaged: "{line[:60]}".', _REDO, f"line {number}")


def _read_records(lines: list[tuple[int, str]]) -> _Dump:
    dump, chip_id, device_id = _Dump(), None, ""
    unfinished: tuple[int, str] | None = None
    has_rates = False
    for number, line in lines:
        if line[0] == "[" and (chip_id or line[1:2].isdigit()):
            port = _PORT.fullmatch(line)
            if port is None or chip_id is None:
                raise _damaged(number, line)
            own_port, peer, peer_port, peer_name, tail = port.groups()
            rate = _RATE.search(tail)
            if rate is None and has_rates and number == lines[-1][0]:
                raise _damaged(number, line)
            has_rates, unfinished = has_rates or rate is not None, None
            if peer not in dump.chips:
                dump.chips[peer] = _Chip(not peer.startswith("H"), peer_name or "")
            dump.add_cable((chip_id, own_port), (peer, peer_port), rate, number)
        elif header := _HEADER.fullmatch(line):
            chip_id, unfinished = header[3], (number, line)
            name = header[4] or (dump.chips[chip_id].name if chip_id in dump.chips else "")
            dump.chips[chip_id] = _Chip(header[1] in ("Switch", "Rt"), name, True, device_id)
            device_id = ""
        elif setting := _SETTING.fullmatch(line):
            unfinished = number, line
            device_id = setting[2].removeprefix("0x") if setting[1] == "devid" else device_id
        elif dump.chips and not line.startswith(_HEADINGS):
            raise _damaged(number, line)
    if unfinished is not None or chip_id is None:
        cause = "the file is cut short: its last record lists no ports."
        raise InputError(cause, _REDO, f"line {(unfinished or lines[-1])[0]}")
    _check_last_record(dump, chip_id, lines[-1][0])
    return dump


def _check_last_record(dump: _Dump, chip_id: str, line: int) -> None:
    """A file cut between two lines ends in a record that lacks cables which its peers list."""
    lacks_records = any(not chip.listed and not _is_engine(chip) for chip in dump.chips.values())
    plugs = (plug for ends in dump.cables for plug in ends if plug[0] == chip_id)
    if lacks_records and any(plug not in dump.reported for plug in plugs):
        cause = f"the file is cut short: {chip_id} lacks ports that its peers list."
        raise InputError(cause, _REDO, f"line {line}")


def _read_ports(lines: list[tuple[int, str]]) -> _Dump:
    dump = _Dump()
    for number, line in lines:
        match = _PORT_LINE.fullmatch(line)
        if match is None:
            if line.startswith(("SW", "CA", "RT")) or (
                dump.chips and not line.startswith(_HEADINGS)
            ):
                raise _damaged(number, line)
            continue
        kind, port, guid, rate, far_kind, far_port, far_guid, name, far_name, lone = match.groups()
        dump.chips[guid] = _Chip(kind != "CA", name or lone or "", listed=True)
        if far_kind is None:
            dump.down_ports += 1
        else:
            dump.chips.setdefault(far_guid, _Chip(far_kind != "CA", far_name))
            dump.add_cable((guid, port), (far_guid, far_port), _RATE.search(rate), number)
    return dump


def _is_engine(chip: _Chip) -> bool:
    return not chip.is_switch and "aggregation node" in chip.name.lower()


def _guid(chip_id: str) -> str | None:
    match = re.fullmatch(r"(?:[SHR]-)?([0-9a-fA-F]{12,16})", chip_id)
    return f"0x{int(match[1], 16):016x}" if match else None


def _switch(chip_id: str, chip: _Chip) -> Node:
    name, model = chip.name.strip() or chip_id, chip.name
    if managed := _MANAGED_NAME.fullmatch(name):
        position = re.sub(r"/?U1$", "", managed[3] or "").replace("/", "-")
        name = f"{managed[1]}-{position}" if position else managed[1]
    tags = {"guid": _guid(chip_id), "description": chip.name if chip.name != name else None}
    stated = {key: value for key, value in tags.items() if value}
    return Node(name, "switch", None, f"{model} {chip.device_id}".strip(), stated, chip.listed)


def _network(dump: _Dump) -> Network:
    network = Network()
    places = _place_chips(dump, network)
    for ((a, a_port), (b, b_port)), (line, speed, lanes) in dump.cables.items():
        if a in places and b in places:
            ends = End(places[a][0], a_port, places[a][1]), End(places[b][0], b_port, places[b][1])
            Gbps = LANE_GBPS[speed] * lanes if speed and lanes else None
            cable = Cable(*ends, f"line {line}", Gbps, lanes, speed, technology="infiniband")
            network.cables.append(cable)

    def name(chip_id: str) -> str:
        return network.nodes[places[chip_id][0]].name if chip_id in places else chip_id

    unlisted = [name(chip_id) for chip_id in places if not dump.chips[chip_id].listed]
    uneven = [f"{name(a[0])} port {a[1]}" for a, _ in dump.uneven]
    engines = len(dump.chips) - len(places)
    notes = {
        f"{counted(engines, 'aggregation node')}: part of a switch, so not drawn.": engines,
        f"{counted(dump.down_ports, 'port')} with no link: not drawn.": dump.down_ports,
        f"The two ends disagree on the rate at {some_of(uneven)}: the lower is kept.": uneven,
        f"Seen only as a peer, so the file may be incomplete: {some_of(unlisted)}.": unlisted,
    }
    network.notes += [Assumption(text=text) for text, applies in notes.items() if applies]
    return network


def _place_chips(dump: _Dump, network: Network) -> dict[str, tuple[str, str | None]]:
    """Add the nodes, and return each chip's node and, in a host, its adapter's name."""
    places: dict[str, tuple[str, str | None]] = {}
    repeats: Counter[tuple[str, str]] = Counter()
    nameless, spellings = [], Spellings()
    for chip_id, chip in dump.chips.items():
        if chip.is_switch:
            network.nodes[chip_id] = _switch(chip_id, chip)
            places[chip_id] = chip_id, None
        elif not _is_engine(chip):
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
        text = (
            f"{counted(len(nameless), 'adapter')} with a factory name, which gives no host:"
            " each is taken as a host of its own."
        )
        network.notes.append(Assumption(text=text))
    network.notes += spellings.notes()
    return places
