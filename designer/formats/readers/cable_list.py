"""What DOT, GraphML and cabling tables share: loosely named facts about cables and devices."""

import re
from collections import Counter
from collections.abc import Mapping

from designer.formats.description import Cable, End, Graph, Network, Node, NodeKind, some_of
from designer.formats.options import ImportOptions
from designer.formats.readers.rates import LANE_GBPS, infiniband_rate, rate_Gbps, unit_in
from designer.formats.tables import fold_heading, parse_number
from designer.model.base import Role
from designer.model.design import Assumption
from designer.model.errors import InputError
from designer.model.units import counted

RATE = re.compile(r"(?:link|port|cable)?(?:bandwidth|speed|rate|bw|capacity|[mg]bps|ibspeed).{0,6}")
LENGTH = re.compile(r"(?:cable)?length(?:in)?(?:m|meters|metres|ft|feet|cm)?")
LENGTH_UNIT = re.compile(r"lengthunits?")
MEDIUM = re.compile(r"medium|media|mediatype|cabletype|optics?")
TYPE = re.compile(r"(?:link)?type")
COUNT = re.compile(r"count|quantity|qty|cables|links")
ROLE = re.compile(r"role|function|network|fabric|purpose|kind|devicetype|devicerole")

_LABEL = re.compile("label")
_LENGTH_UNITS = {"m": 1.0, "cm": 0.01, "km": 1000.0, "ft": 0.3048, "feet": 0.3048, "in": 0.0254}
_BLANKS = ("", "-", "--", "n/a", "na", "none", "null", "tbd", "auto", "?", "\u2014", "\u2013")
_MANAGEMENT = re.compile(r"oob|mgmt|manage|ipmi|bmc|console", re.IGNORECASE)
_STORAGE = re.compile(r"stor(?:age)?(?![a-z])|lustre|gpfs|weka|(?<![a-z])(?:nfs|vast|ddn)", re.I)
_HOST = re.compile(r"host|server|node|gpu|compute|hca|nic", re.IGNORECASE)
_SWITCH = re.compile(r"switch|leaf|spine|core|exit|(?<![a-z])tor|router|agg|border", re.IGNORECASE)
_ADAPTER_IN_HOST = re.compile(r"(.+?)/((?:[\w-]+/)?[\w-]*(?:nic|gpu)\[?[0-9]*\]?)")
_MOST_CABLES_IN_A_ROW = 100_000


def is_blank(text: str) -> bool:
    return text.strip().lower() in _BLANKS


def role_in(text: str) -> Role | None:
    """Return the role that a name or a label speaks of, if it is not compute."""
    return (
        "management" if _MANAGEMENT.search(text) else "storage" if _STORAGE.search(text) else None
    )


def kind_in(text: str) -> NodeKind | None:
    return "switch" if _SWITCH.search(text) else "host" if _HOST.search(text) else None


def stated(facts: Mapping[str, str], wanted: re.Pattern[str]) -> tuple[str, str]:
    """Return the first filled fact whose name fits, with that name as written."""
    found = (
        (name, value.strip())
        for name, value in facts.items()
        if wanted.fullmatch(fold_heading(name)) and not is_blank(value)
    )
    return next(found, ("", ""))


class CableList:
    """Gathers cables into a network, each once."""

    def __init__(self, options: ImportOptions) -> None:
        self.network = Network()
        self._unit_Gbps = {"mbps": 1e-3, "gbps": 1.0, None: None}[options.rate_unit]
        self._seen: dict[frozenset[End], Cable] = {}
        self._repeats = 0
        self._bare_rates: dict[str, float] = {}

    def node(self, name: str) -> Node:
        return self.network.nodes.setdefault(name, Node(name))

    def add(self, a: End, b: End, facts: Mapping[str, str], place: str) -> None:
        """Add a cable. One that is listed from both ends, with its ports, counts once."""
        cable = Cable(self._end(a), self._end(b), place)
        self._read_rate(cable, facts)
        name, length = stated(facts, LENGTH)
        with_unit = length and f"{length} {stated(facts, LENGTH_UNIT)[1]}".strip()
        cable.length_m = _length_m(name, with_unit, place)
        cable.medium = stated(facts, MEDIUM)[1] or stated(facts, TYPE)[1] or None
        cable.role = role_in(stated(facts, ROLE)[1])
        cable.count = whole(stated(facts, COUNT)[1], place) or 1
        ends = frozenset((cable.a, cable.b))
        if a.port and b.port and self._seen.setdefault(ends, cable) is not cable:
            first = self._seen[ends]
            rates = [Gbps for Gbps in (first.Gbps, cable.Gbps) if Gbps]
            first.Gbps, self._repeats = min(rates, default=None), self._repeats + 1
        else:
            self.network.cables.append(cable)

    def _end(self, end: End) -> End:
        """Split a name such as node[3]/nic[0], as our own exports write them."""
        in_host = _ADAPTER_IN_HOST.fullmatch(end.node)
        if in_host is None:
            self.node(end.node)
            return end
        self.node(in_host[1]).kind = "host"
        return End(in_host[1], end.port, in_host[2])

    def _read_rate(self, cable: Cable, facts: Mapping[str, str]) -> None:
        name, text = stated(facts, RATE)
        hints = (stated(facts, wanted)[1] for wanted in (TYPE, MEDIUM, _LABEL))
        text = text or next(filter(_speaks_of_a_rate, hints), "")
        cable.label = stated(facts, TYPE)[1] or None
        cable.lanes = whole(facts.get("lanes", ""), cable.place)
        if speed := infiniband_rate(text):
            cable.technology, cable.Gbps = "infiniband", LANE_GBPS[speed[0]] * speed[1]
            cable.label, cable.lanes = speed[0], min(speed[1], cable.lanes or speed[1])
        elif text:
            unit_Gbps = unit_in(name) or self._unit_Gbps
            cable.Gbps = rate_Gbps(text, unit_Gbps)
            if cable.Gbps is None:
                cause = f'"{text[:40]}" under {name} is not a rate.'
                raise InputError(cause, "Write it as 400G, 100 Gb/s or NDR.", cable.place)
            if unit_Gbps is None and parse_number(text) is not None:
                self._bare_rates[text] = cable.Gbps

    def finish(self) -> Network:
        notes = self.network.notes
        if self._repeats:
            text = f"{counted(self._repeats, 'cable')} listed twice: each counts once."
            notes.append(Assumption(text=text))
        if self._bare_rates:
            read = some_of(f"{text} as {Gbps:g} Gb/s" for text, Gbps in self._bare_rates.items())
            notes.append(Assumption(text=f"Rates have no unit: read {read}.", option="rate_unit"))
        plugs = Counter(end for c in self.network.cables for end in {c.a, c.b} if end.port)
        if twice := [f"{end.node} {end.port}" for end, uses in plugs.items() if uses > 1]:
            notes.append(Assumption(text=f"More than one cable is plugged into {some_of(twice)}."))
        return self.network


def _speaks_of_a_rate(text: str) -> bool:
    """Say whether free text, such as `400G DAC`, surely starts with a rate: `3m` does not."""
    is_in_Gbps = re.match(r"[0-9.x ]+G", text, re.IGNORECASE) and rate_Gbps(text)
    return bool(is_in_Gbps or infiniband_rate(text))


def whole(text: str, place: str) -> int | None:
    """Read a count of cables or lanes; None for an empty one."""
    if is_blank(text):
        return None
    number = parse_number(text)
    if number is None or not number.is_integer() or not 1 <= number <= _MOST_CABLES_IN_A_ROW:
        cause = f'"{text[:40]}" is not a count from 1 to {_MOST_CABLES_IN_A_ROW:,}.'
        raise InputError(cause, "Write a whole number.", place)
    return int(number)


def _length_m(name: str, text: str, place: str) -> float | None:
    if not text:
        return None
    digits, unit = text.lower(), ""
    if match := re.fullmatch(r"(.*?) ?(m|cm|km|ft|feet|in)(?:eters?|etres?)?", digits):
        digits, unit = match.groups()
    elif match := re.search(r"(ft|feet|cm)$", fold_heading(name)):
        unit = match[1]
    number = parse_number(digits)
    if number is None or not 0 <= number < 1e7:
        cause = f'"{text[:40]}" under {name} is not a length.'
        raise InputError(cause, "Write it as 2.5 or 2.5 m.", place)
    return number * _LENGTH_UNITS[unit or "m"]


def network_of(graph: Graph, options: ImportOptions) -> Network:
    """Read a graph as cabling: its nodes are devices, and each edge a cable."""
    cables = CableList(options)
    # A simulator plugs spare ports into a stand-in.
    fakes = {name for name, facts in graph.nodes.items() if facts.get("function") == "fake"}
    if fakes:
        text = f'Marked "fake", so left out with their cables: {some_of(sorted(fakes))}.'
        cables.network.notes.append(Assumption(text=text))
    for edge in graph.edges:
        is_real = edge.a.node not in fakes and edge.b.node not in fakes
        if is_real and edge.attributes.get("tier", "scale-out") == "scale-out":
            ports = (edge.attributes.get(f"{end}_port") for end in ("source", "target"))
            a, b = (End(e.node, e.port or p) for e, p in zip((edge.a, edge.b), ports, strict=True))
            cables.add(a, b, edge.attributes, edge.place)
    for name, facts in graph.nodes.items():
        if name in cables.network.nodes or not (
            name in fakes or "part" in facts or _ADAPTER_IN_HOST.fullmatch(name)
        ):
            said = " ".join(v for k, v in facts.items() if ROLE.fullmatch(k.lower()) or k == "type")
            node = cables.node(name)
            node.kind, node.role = kind_in(said) or node.kind, role_in(said)
            node.model = facts.get("model") or facts.get("part")
            # Editors number their nodes and keep the name in a label.
            if re.fullmatch(r"n?[0-9]+", name):
                node.name = (facts.get("name") or facts.get("label") or name).strip() or name
    return cables.finish()
