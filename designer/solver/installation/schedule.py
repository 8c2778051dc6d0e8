"""The installer's schedule: what is pulled on site, in the order of the work."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, fields
from math import inf
from operator import attrgetter

from designer.fabric.fabric import Fabric
from designer.fabric.netlist import NONE
from designer.model.base import NETWORKS
from designer.model.name_patterns import Naming
from designer.model.naming import natural_key
from designer.model.units import counted
from designer.solver.installation.cabling import Jack, NamedCabling, NamedLink, name_cabling
from designer.solver.installation.names import place_fields


@dataclass(frozen=True, slots=True)
class FieldCable:
    """One link. A cable or a module that carries several is named on the first of them only."""

    network: str
    number: int
    """Of its cable, in its network."""
    leg: str | None
    """Such as `1 of 2`, for a breakout, a twin cable or a trunk."""
    label: str
    a_row: str | None
    a_rack: str | None
    a_unit: float | None
    a_device: str
    a_port: str
    a_module: str | None
    b_row: str | None
    b_rack: str | None
    b_unit: float | None
    b_device: str
    b_port: str
    b_module: str | None
    cable: str | None
    """Its part number, or else its item on the order."""
    medium: str | None
    length_m: float | None
    """As it is stocked."""
    estimated: bool
    """The length rests on a default, since an end is in no rack."""
    rate_Gbps: float
    id: str

    def row(self) -> tuple[object, ...]:
        """Return its values under `FIELD_COLUMNS`."""
        return _values(self)


FIELD_COLUMNS = tuple(field.name for field in fields(FieldCable))
_values = attrgetter(*FIELD_COLUMNS)


def list_field_cables(fabric: Fabric) -> tuple[tuple[FieldCable, ...], tuple[str, ...]]:
    """Return the schedule's lines, and its notes."""
    cabling = name_cabling(fabric)
    lines = field_schedule(cabling)
    return tuple(lines.values()), tuple(schedule_notes(cabling, lines))


def field_schedule(cabling: NamedCabling) -> dict[NamedLink, FieldCable]:
    """Return the line of each link that is pulled on site, in order.

    Definition: by network, then by the two racks, so that what shares a way is pulled together,
    then by unit and port. The legs of one cable stay together.
    """
    fabric, naming = cabling.fabric, cabling.fabric.design.site.naming
    links, runs = fabric.links, fabric.runs
    cables: dict[int, list[NamedLink]] = defaultdict(list)
    # A module is on the sheet of the network that orders it: that of its earliest link.
    unnamed: dict[int, int] = {}
    for run in cabling.runs:
        if run.is_field:
            cables[run.cable].append(run)
            for end in run.ends:
                unnamed.setdefault(end.plug, run.network)

    def end_cells(end: Jack, network: int) -> tuple[object, ...]:
        is_first = end.module is not None and unnamed.get(end.plug) == network
        if is_first:
            del unnamed[end.plug]
        device, rack = end.device, end.device.rack
        module = end.module.label if end.module and is_first else None
        return rack and rack.row, rack and rack.name, device.unit, device.name, end.port, module

    pulled = [run.link for legs in cables.values() for run in legs]
    bundles = dict(zip(pulled, fabric.link_ids.bundle_ids(links.row[pulled]), strict=True))
    lines, numbers = {}, Counter[int]()
    for legs in sorted(cables.values(), key=lambda legs: _work_order(legs[0])):
        network = legs[0].network
        numbers[network] += 1
        for leg, run in enumerate(legs, 1):
            a, b = (_end_text(naming, end) for end in run.ends)
            name, number, article = NETWORKS[network], numbers[network], run.article
            medium = runs.medium[run.link]
            cells = (
                name,
                number,
                f"{leg} of {len(legs)}" if len(legs) > 1 else None,
                naming.label.format(a=a, b=b, network=name, number=number, leg=leg),
                *end_cells(run.ends[0], network),
                *end_cells(run.ends[1], network),
                article.label if article and leg == 1 else None,
                None if medium == NONE else runs.medium_ids[medium],
                article.length_m if article else None,
                bool(runs.length_is_default[run.link]),
                8 * float(links.bandwidth_GBps[run.link]),
                f"{bundles[run.link]}#{run.number}",
            )
            lines[run] = FieldCable(*cells)  # type: ignore[arg-type]
    return lines


def schedule_notes(cabling: NamedCabling, lines: dict[NamedLink, FieldCable]) -> Iterator[str]:
    """Say what keeps a schedule from being worked from as it stands."""
    yield from cabling.names.notes
    if unracked := {end.device for run in lines for end in run.ends if end.device.rack is None}:
        yield f"In no rack: {counted(len(unracked), 'device')}. The place command racks them."
    if guessed := sum(line.estimated and line.medium is not None for line in lines.values()):
        yield f"Estimated, and not routed: the length of {counted(guessed, 'link')}."
    if bare := sum(line.medium is None for line in lines.values()):
        yield (
            f"With no medium, and so no cable or length: {counted(bare, 'link')}."
            " Name one, or use place --auto-media."
        )
    ports = Counter((end.device.name, end.port) for run in cabling.runs for end in run.ends)
    if twice := [port for port, uses in ports.items() if uses > 1]:
        yield f"With more than one cable: {counted(len(twice), 'port')}, as {' '.join(twice[0])}."
    labels = {(line.label, line.network, line.number) for line in lines.values()}
    if len({label for label, *_ in labels}) < len(labels):
        yield "Several cables have one label. Put {a}, or {network} and {number}, in its pattern."


def _work_order(run: NamedLink) -> tuple[object, ...]:
    a, b = (end.device for end in run.ends)
    racks = (own.rack.order if own.rack else inf for own in (a, b))
    return run.network, *racks, a.unit or 0, a.box, a.component, natural_key(run.ends[0].port)


def _end_text(naming: Naming, end: Jack) -> str:
    """A device with no rack or unit to be found by goes by its name."""
    device, pattern = end.device, naming.end
    lacks_rack = device.rack is None and "{rack" in pattern
    if lacks_rack or (device.unit is None and "{unit" in pattern):
        pattern = "{rack} {device} {port}"
    place = place_fields(device.rack, device.unit)
    return pattern.format(device=device.name, port=end.port, **place).strip()
