"""Reads `iblinkinfo` output: a record for each device, or one line for each port (--line)."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass

from designer.formats.description import Network
from designer.formats.readers.infiniband import WARNINGS, Chip, Rate, Subnet, network_from
from designer.formats.readers.terminal import damaged
from designer.model.errors import InputError

SIGN = re.compile(r"[0-9]\[[ 0-9]{0,3}\]\s+==\(")

_HEADER = re.compile(r"(Switch|CA|Router):?\s++(?:0x(\w{16})\s*+)?(.*):")
_PORT = re.compile(
    r'(?:0x(?P<guid>[0-9a-fA-F]{16})\s+)?(?:"(?P<name>.*?)"\s+)?'
    r"(?P<lid>[0-9]{1,5})\s+(?P<port>[0-9]{1,3})\[[ 0-9]*\]\s+==\("
    r"\s*+(?P<rate>[^/]{0,60}?)\s*(?P<state>[A-Za-z]+)/[^=]*==>\s*+"
    r"(?:(?:0x(?P<far_guid>[0-9a-fA-F]{16})\s+)?"
    r'(?P<far_lid>[0-9]{1,5})\s+(?P<far_port>[0-9]{1,3})\[[ 0-9]*\]\s+"(?P<far_name>.*)"\s+\(.*\)'
    r'|\[ *\]\s+""\s+\( *\)|"Port not available")'
)
_WIDTH = re.compile(r"([0-9]{1,2})X", re.IGNORECASE)
_SIGNALLING = re.compile(r"([0-9]{1,3}(?:\.[0-9]+)?)\s+Gbps")
# The tool gives the signalling rate of one lane. FDR10 shares QDR's, and is named.
_SPEED_OF_GBPS = {
    2.5: "SDR",
    5.0: "DDR",
    10.0: "QDR",
    14.0625: "FDR",
    25.78125: "EDR",
    53.125: "HDR",
    106.25: "NDR",
    212.5: "XDR",
}
_SWITCH_NAME = re.compile(r"MF0;|switch|quantum|infiniscale|(?<![a-z])(?:leaf|spine)", re.I)
MAX_ADAPTER_PORTS = 2
_REDO = "Run iblinkinfo again with no options or with --line, and keep all of its output."


@dataclass(slots=True)
class _Port:
    line: int
    chip_id: str
    said: re.Match[str]


# Ports by their device's GUID, or its LID and description, and then by number.
_Addresses = dict[str, dict[str, list[_Port]]]


def read(text: str) -> Network:
    """Read each cable once. A link that carries no traffic while others do is left out."""
    subnet = Subnet()
    ports = _ports(text, subnet)
    linked = [port for port in ports if port.said["far_port"]]
    if not linked:
        raise InputError("it shows no link that is up.", _REDO, f"line {ports[0].line}")
    subnet.down_ports = len(ports) - len(linked)
    by_address: _Addresses = defaultdict(lambda: defaultdict(list))
    for port in ports:
        lid = f"lid-{port.said['lid']} {subnet.chips[port.chip_id].name}"
        for address in filter(None, (port.said["guid"], lid)):
            by_address[address][port.said["port"]].append(port)
    is_managed = any(port.said["state"] == "Active" for port in linked)
    idle = []
    for port in linked:
        near = port.chip_id, port.said["port"]
        far = _far_chip(port, by_address, subnet), port.said["far_port"]
        if port.said["state"] != "Active":
            idle.append(f"{subnet.chips[port.chip_id].name} port {near[1]}")
        if port.said["state"] == "Active" or not is_managed:
            subnet.add_cable(near, far, _rate(port.said["rate"]), port.line)
    network = network_from(subnet)
    outcome = "not drawn" if is_managed else "drawn, as no subnet manager has run"
    network.assume_of(idle, f"Linked but not active, and {outcome}: {{}}.")
    return network


def _ports(text: str, subnet: Subnet) -> list[_Port]:
    """Return every port's line, adding the chips that they belong to."""
    ports: list[_Port] = []
    header: re.Match[str] | None = None
    chip_id, last = "", 1
    for number, raw in enumerate(text.split("\n"), 1):
        line = raw.strip()
        if not line or line.startswith(("#", *WARNINGS)):
            continue
        last = number
        if said := _PORT.fullmatch(line):
            if said["name"] is not None and said["guid"]:
                chip_id = _chip_of_line(said, ports[-1] if ports else None)
                chip = Chip(False, said["name"].strip(), listed=True)
            elif header and (header[2] or said["guid"]):
                chip_id = chip_id or header[2] or said["guid"]
                chip = Chip(header[1] != "CA", header[3].strip(), listed=True)
            else:
                raise InputError("this port has no device above it.", _REDO, f"line {number}")
            subnet.chips.setdefault(chip_id, chip)
            ports.append(_Port(number, chip_id, said))
        elif found := _HEADER.fullmatch(line):
            header, chip_id = found, ""
        elif ports or header or SIGN.search(line):
            raise damaged(number, line, _REDO)
    if not chip_id:
        cause = "the file is cut short: its last record lists no ports."
        raise InputError(cause, _REDO, f"line {last}")
    if header is None:
        # With --line, only their shape tells switches: all their ports share one GUID.
        uses = Counter(guid for guid, _ in {(p.said["guid"], p.said["port"]) for p in ports})
        for port in ports:
            chip = subnet.chips[port.chip_id]
            chip.is_switch |= uses[port.said["guid"]] > 1 or bool(_SWITCH_NAME.search(chip.name))
            chip.is_switch |= int(port.said["port"]) > MAX_ADAPTER_PORTS
    return ports


def _chip_of_line(said: re.Match[str], before: _Port | None) -> str:
    """An adapter's second port follows its first, under the same name and the next GUID."""
    if before and (before.said["name"], before.said["port"]) == (said["name"], "1"):
        is_next = int(said["guid"], 16) - int(before.said["guid"], 16) == 1
        if is_next and said["port"] == "2":
            return before.chip_id
    return said["guid"]


def _far_chip(port: _Port, by_address: _Addresses, subnet: Subnet) -> str:
    """Find a port's peer, which the usual output names only by its LID and description."""
    said, near = port.said, subnet.chips[port.chip_id]
    name, number = said["far_name"].strip(), said["far_port"]
    address = said["far_guid"] or f"lid-{said['far_lid']} {name}"
    if address not in by_address:
        chip = subnet.chips.setdefault(address, Chip(not near.is_switch, name))
        chip.is_switch |= int(number) > MAX_ADAPTER_PORTS or bool(_SWITCH_NAME.search(name))
        return address
    peers = by_address[address][number]
    if not peers:
        cause = (
            f'the file is cut short or filtered: this peer, "{name[:40]}", has no port {number}.'
        )
        raise InputError(cause, _REDO, f"line {port.line}")
    if len(peers) > 1:
        back = said["port"], near.name
        peers = [
            p for p in peers if (p.said["far_port"], (p.said["far_name"] or "").strip()) == back
        ]
    if len({peer.chip_id for peer in peers}) != 1:
        cause = f'several devices are "{name[:40]}" with LID {said["far_lid"]}.'
        fix = "Run iblinkinfo --line, which gives each peer's GUID."
        raise InputError(cause, fix, f"line {port.line}")
    return peers[0].chip_id


def _rate(text: str) -> Rate:
    width, signalling = _WIDTH.match(text), _SIGNALLING.search(text)
    Gbps = float(signalling[1]) if signalling else 0.0
    speeds = (speed for own, speed in _SPEED_OF_GBPS.items() if abs(Gbps - own) < 0.07 * own)
    speed = "FDR10" if "FDR10" in text else next(speeds, None)
    return speed, (int(width[1]) or None) if width else None
