"""Gives cables their link types and media, and bundles parallel ones into links."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from math import isclose

from designer.editing.port_assignment import end_ports
from designer.formats.assembly.context import ImportContext
from designer.formats.description import Network, NetworkCable, some_of
from designer.formats.host_matching import plain_port
from designer.formats.readers.rates import LANE_GBPS, PORT_LANES
from designer.model.units import counted
from designer.model.wiring import AUTO_MEDIUM, Link, PortName

# A link type, and the lanes that the link is narrowed to, if any.
Typed = tuple[str, int | None]

USUAL_GBPS = 400.0
_MANAGEMENT_GBPS = 1.0


def cable_types(context: ImportContext, network: Network) -> list[Typed]:
    """Return each cable's link type."""

    def key_of(cable: NetworkCable) -> tuple[object, ...]:
        return cable.Gbps, cable.lanes, cable.label, cable.technology, cable.role

    keys = list(map(key_of, network.cables))
    examples, counts = dict(zip(keys, network.cables, strict=True)), Counter(keys)
    rates = Counter(
        cable.Gbps for cable in network.cables if cable.Gbps and cable.role == "compute"
    )
    usual_Gbps = context.options.link_gbps or (rates.most_common(1)[0][0] if rates else USUAL_GBPS)
    types = {}
    for key, cable in examples.items():
        # A narrow link is a split port where many are, and has trained down where few are.
        is_usual = 4 * counts[key] >= len(network.cables)
        types[key] = _type_of(context, cable, usual_Gbps, is_usual)
        is_unrated = not (cable.Gbps or cable.label or context.options.link_gbps)
        if cable.role == "compute" and (is_unrated or network.is_outline):
            context.guess_links(types[key][0])
    _note_slow(context, network)
    return [types[key] for key in keys]


def _type_of(
    context: ImportContext, cable: NetworkCable, usual_Gbps: float, is_usual: bool
) -> Typed:
    label = cable.label or ""
    if label in LANE_GBPS:
        return _infiniband(context, label, cable.lanes or PORT_LANES, is_usual)
    if label in context.catalog.ids("link_types"):
        full = context.catalog.link_type(label).lanes or 1
        lanes = cable.lanes if cable.lanes and cable.lanes < full else None
        if cable.Gbps is None or isclose(
            cable.Gbps, 8 * context.GBps(label) * (lanes or full) / full
        ):
            return label, lanes
    technology = cable.technology or context.options.network or "roce"
    if cable.technology is None:
        context.assume(
            "No technology is stated for the network: taken as Ethernet (RoCE).", "network"
        )
    Gbps = cable.Gbps or (_MANAGEMENT_GBPS if cable.role == "management" else usual_Gbps)
    if cable.Gbps is None:
        text = f"Each {cable.role} cable of no stated rate is taken as {Gbps:g} Gb/s."
        context.assume(text, None if cable.role == "management" else "link_gbps")
    is_slow_management = cable.Gbps is None and cable.role == "management"
    return context.network_type("roce" if is_slow_management else technology, Gbps), None


def _infiniband(context: ImportContext, speed: str, lanes: int, is_usual: bool) -> Typed:
    width = max(lanes, PORT_LANES)
    name, Gbps = f"ib-{speed.lower()}", LANE_GBPS[speed] * lanes
    split = f"{name}{Gbps:g}"
    if lanes < PORT_LANES and is_usual and split in context.catalog.ids("link_types"):
        return split, None
    type_id = name if width == PORT_LANES else f"{name}-{width}x"
    context.link_type(
        type_id, "ib-edr", LANE_GBPS[speed] * width / 8, width, name=f"InfiniBand {speed}"
    )
    return type_id, lanes if lanes < width else None


def _note_slow(context: ImportContext, network: Network) -> None:
    hosts = {key for key, node in network.nodes.items() if node.kind == "host"}

    def tier(cable: NetworkCable) -> tuple[object, ...]:
        return cable.role, (cable.a.node in hosts) + (cable.b.node in hosts)

    rated = [cable for cable in network.cables if cable.Gbps]
    usual: dict[tuple[object, ...], float] = {}
    for (own, Gbps), _ in Counter((tier(c), c.Gbps or 0.0) for c in rated).most_common():
        usual.setdefault(own, Gbps)
    if slow := [cable for cable in rated if (cable.Gbps or 0.0) < usual[tier(cable)]]:
        where = some_of(
            f"{network.nodes[c.a.node].name} {c.a.port} ({c.Gbps:g} Gb/s)" for c in slow
        )
        context.assume(
            f"{counted(len(slow), 'cable')} slower than the like ones, and kept so: {where}."
        )


def media_of(context: ImportContext, cables: Iterable[NetworkCable]) -> dict[str | None, str]:
    """Return the catalog medium for each way that the cables name theirs."""
    known, usual = context.catalog.ids("media"), context.options.medium or AUTO_MEDIUM
    if usual != AUTO_MEDIUM:
        context.catalog.medium(usual, ("medium",))
    media: dict[str | None, str] = {}
    for name in dict.fromkeys(cable.medium for cable in cables):
        words = [name or "", *re.findall(r"[a-z]+", (name or "").lower())]
        media[name] = next((word for word in words if word in known), usual)
        if not set(words) & set(known):
            text = "A cable of no known medium takes the cheapest that reaches its length."
            context.assume(text, "medium")
    return media


def port_name(text: str | None) -> PortName | None:
    if text is not None and re.fullmatch(r"[0-9]{1,9}", plain_port(text)):
        return int(plain_port(text))
    return usable_id(text) if text else None


def usable_id(name: str) -> str:
    """Return a name as an id can hold it."""
    return re.sub(r"[\x00-\x1f\x7f]+", " ", name).strip()[:200] or "unnamed"


def bundled(
    singles: Iterable[tuple[str, str, PortName | None, PortName | None, int, Mapping[str, object]]],
) -> list[Link]:
    """Join cables with the same ends and keys. Each is its ends, ports, count and other keys."""
    bundles: dict[tuple[object, ...], list[tuple[PortName | None, PortName | None, int]]] = {}
    for a, b, a_port, b_port, count, keys in singles:
        rest = tuple(keys.items())
        if (b, a, b_port is None, a_port is None, rest) in bundles:
            a, b, a_port, b_port = b, a, b_port, a_port
        key = a, b, a_port is None, b_port is None, rest
        bundles.setdefault(key, []).append((a_port, b_port, count))
    links = []
    for (a, b, _, _, rest), cables in bundles.items():  # type: ignore[assignment]
        a_ports, b_ports, counts = zip(*cables, strict=True)
        ports = tuple(None if own[0] is None else end_ports(own) for own in (a_ports, b_ports))
        data = {
            "between": (a, b),
            "count": sum(counts),
            "ports": None if ports == (None, None) else ports,
        }
        links.append(Link.model_validate(data | dict(rest)))
    return links
