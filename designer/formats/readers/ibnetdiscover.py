"""Reads `ibnetdiscover` output: the usual records, or one line for each port (-p)."""

import re

from designer.formats.description import Network
from designer.formats.readers.infiniband import (
    WARNINGS,
    Chip,
    Rate,
    Subnet,
    is_engine,
    network_from,
)
from designer.formats.readers.rates import LANE_GBPS
from designer.formats.readers.terminal import damaged
from designer.model.errors import InputError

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
_HEADINGS = ("#", "Chassis", "Non-Chassis", "Hostname:", *WARNINGS)
_REDO = "Run ibnetdiscover again, and keep all of its output."


def read(text: str) -> Network:
    """Read each cable once."""
    lines = [(n, line) for n, raw in enumerate(text.split("\n"), 1) if (line := raw.strip())]
    by_port = not any(_HEADER.match(line) or _SETTING.match(line) for _, line in lines)
    return network_from(_read_ports(lines) if by_port else _read_records(lines))


def _rate(found: re.Match[str] | None) -> Rate:
    if found is None:
        return None, None
    return found[2] if found[2] in LANE_GBPS else None, int(found[1]) or None


def _read_records(lines: list[tuple[int, str]]) -> Subnet:
    subnet, chip_id, device_id = Subnet(), None, ""
    unfinished: tuple[int, str] | None = None
    has_rates = False
    for number, line in lines:
        if line[0] == "[" and (chip_id or line[1:2].isdigit()):
            port = _PORT.fullmatch(line)
            if port is None or chip_id is None:
                raise damaged(number, line, _REDO)
            own_port, peer, peer_port, peer_name, tail = port.groups()
            rate = _RATE.search(tail)
            if rate is None and has_rates and number == lines[-1][0]:
                raise damaged(number, line, _REDO)
            has_rates, unfinished = has_rates or rate is not None, None
            if peer not in subnet.chips:
                subnet.chips[peer] = Chip(not peer.startswith("H"), peer_name or "")
            subnet.add_cable((chip_id, own_port), (peer, peer_port), _rate(rate), number)
        elif header := _HEADER.fullmatch(line):
            chip_id, unfinished = header[3], (number, line)
            name = header[4] or (subnet.chips[chip_id].name if chip_id in subnet.chips else "")
            subnet.chips[chip_id] = Chip(header[1] in ("Switch", "Rt"), name, True, device_id)
            device_id = ""
        elif setting := _SETTING.fullmatch(line):
            unfinished = number, line
            device_id = setting[2].removeprefix("0x") if setting[1] == "devid" else device_id
        elif subnet.chips and not line.startswith(_HEADINGS):
            raise damaged(number, line, _REDO)
    if unfinished is not None or chip_id is None:
        cause = "the file is cut short: its last record lists no ports."
        raise InputError(cause, _REDO, f"line {(unfinished or lines[-1])[0]}")
    _check_last_record(subnet, chip_id, lines[-1][0])
    return subnet


def _check_last_record(subnet: Subnet, chip_id: str, line: int) -> None:
    """A file cut between two lines ends in a record that lacks cables which its peers list."""
    lacks_records = any(not chip.listed and not is_engine(chip) for chip in subnet.chips.values())
    plugs = (plug for ends in subnet.cables for plug in ends if plug[0] == chip_id)
    if lacks_records and any(plug not in subnet.reported for plug in plugs):
        cause = f"the file is cut short: {chip_id} lacks ports that its peers list."
        raise InputError(cause, _REDO, f"line {line}")


def _read_ports(lines: list[tuple[int, str]]) -> Subnet:
    subnet = Subnet()
    for number, line in lines:
        match = _PORT_LINE.fullmatch(line)
        if match is None:
            if line.startswith(("SW", "CA", "RT")) or (
                subnet.chips and not line.startswith(_HEADINGS)
            ):
                raise damaged(number, line, _REDO)
            continue
        kind, port, guid, rate, far_kind, far_port, far_guid, name, far_name, lone = match.groups()
        subnet.chips[guid] = Chip(kind != "CA", name or lone or "", listed=True)
        if far_kind is None:
            subnet.down_ports += 1
        else:
            subnet.chips.setdefault(far_guid, Chip(far_kind != "CA", far_name))
            subnet.add_cable((guid, port), (far_guid, far_port), _rate(_RATE.search(rate)), number)
    return subnet
