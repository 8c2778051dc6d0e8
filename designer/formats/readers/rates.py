"""Link rates as people and tools write them."""

import re

from designer.formats.tables import parse_number

# The payload of one InfiniBand lane.
LANE_GBPS = {
    "SDR": 2.0,
    "DDR": 4.0,
    "QDR": 8.0,
    "FDR10": 10.0,
    "FDR": 13.64,
    "EDR": 25.0,
    "HDR": 50.0,
    "NDR": 100.0,
    "XDR": 200.0,
}
PORT_LANES = 4

_INFINIBAND = re.compile(rf"(?:([0-9]{{1,2}})x ?)?({'|'.join(LANE_GBPS)})[ -]?([0-9]{{3}})?", re.I)
_WITH_UNIT = re.compile(
    r"(?:([1-8]) ?[x×] ?)?([0-9][0-9.,' ]*?) ?"
    r"([MGT])(?:b(?:its?|ytes?)?(?:ps|/s|E)?|E|BASE)?(?:[ -].*)?",
    re.IGNORECASE,
)
_SCALES = {"M": 1e-3, "G": 1.0, "T": 1e3}
# No port of this many Gb/s exists, and none of fewer Mb/s is worth planning.
_SMALLEST_BARE_MBPS = 1000
_PORTS_GBPS_ABOVE_THAT = (1600, 3200)


def infiniband_rate(text: str) -> tuple[str, int] | None:
    """Read `NDR`, `2xHDR` or `HDR100` as a speed and a number of lanes."""
    match = _INFINIBAND.fullmatch(
        re.sub(r"(?i)^(ib|infiniband)[ -]?|[ -]?(ib|infiniband)$", "", text)
    )
    if match is None:
        return None
    speed = match[2].upper()
    lanes = int(match[1] or 0) or round(int(match[3] or 0) / LANE_GBPS[speed]) or PORT_LANES
    return speed, lanes


def unit_in(heading: str) -> float | None:
    """Return the Gb/s in one unit of a column or attribute, where its name gives the unit."""
    if re.search(r"GB(?:ps|/s)|[Gg][Bb]yte", heading):
        return 8.0
    found = re.search(r"([kmg])b(?:ps|it|/s)", heading.lower())
    return {"k": 1e-6, "m": 1e-3, "g": 1.0}[found[1]] if found else None


def rate_Gbps(text: str, unit_Gbps: float | None = None) -> float | None:
    """Read `400G`, `2x200G`, `50 GB/s` or a bare number, whose unit is else told by its size."""
    number = parse_number(text)
    if number is not None:
        is_Mbps = number >= _SMALLEST_BARE_MBPS and number not in _PORTS_GBPS_ABOVE_THAT
        Gbps = number * (unit_Gbps or (1e-3 if is_Mbps else 1.0))
    elif (match := _WITH_UNIT.fullmatch(text)) and (number := parse_number(match[2])) is not None:
        is_bytes = re.search(r"[MGT]B(?:ps|/s)|[Bb]yte", text) is not None
        Gbps = int(match[1] or 1) * number * _SCALES[match[3].upper()] * (8 if is_bytes else 1)
    else:
        return None
    return Gbps if 1e-3 <= Gbps <= 1e6 else None
