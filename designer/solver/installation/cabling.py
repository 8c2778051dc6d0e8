"""Every link between two devices, under the names of the devices and of their ports."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from operator import attrgetter

import numpy as np

from designer.fabric.fabric import Fabric
from designer.fabric.ports import check_listable, split_bundles
from designer.model.plugging import Cage
from designer.solver.cables import cabled_links
from designer.solver.cost.articles import Article
from designer.solver.cost.fittings import FittedEnd, buying_network, fit_cables
from designer.solver.cost.order import mark_built_in
from designer.solver.installation.names import NamedDevice, SiteNames, name_hardware

_NEVER_PULLED = ("backplane", "flyover")


@dataclass(frozen=True, slots=True)
class Jack:
    """The port that one end of a link is in."""

    device: NamedDevice
    component: int
    port: str
    cage: Cage | None
    module: Article | None
    plug: int
    """Equal for the ends that share a module."""

    @property
    def short_port(self) -> str:
        """The port as a cable validator knows it."""
        return self.port.removeprefix(self.cage.chip_prefix) if self.cage else self.port


PORT_SPELLINGS = (attrgetter("port"), attrgetter("short_port"))


@dataclass(frozen=True, slots=True, eq=False)
class NamedLink:
    """One cable, or one leg of a breakout or a trunk."""

    link: int
    number: int
    """Within its bundle."""
    ends: tuple[Jack, Jack]
    article: Article | None
    cable: int
    """Equal for the legs of one cable."""
    network: int
    """The one that orders it: an index of `NETWORKS`."""
    is_field: bool
    """It is pulled on site, and does not come in a system that is ordered whole."""


@dataclass(frozen=True, eq=False)
class NamedCabling:
    fabric: Fabric
    names: SiteNames
    runs: tuple[NamedLink, ...]

    def end_to_end(self) -> Iterator[tuple[NamedLink, tuple[NamedLink, ...]]]:
        """Yield each link from device to device, named by its slowest piece, with its pieces."""
        fabric = self.fabric
        for run in self.runs:
            if not any(fabric.passes_through[end.component] for end in run.ends):
                yield run, (run,)
        if not fabric.passes_through.any():
            return
        by_id = {(run.link, run.number): run for run in self.runs}
        for way in fabric.graph.ways:
            pieces = tuple(by_id[step[:2]] for step in way if step[:2] in by_id)
            if len(pieces) == len(way):
                slowest = min(pieces, key=lambda run: fabric.links.bandwidth_GBps[run.link])
                ends = pieces[0].ends[1 - way[0][2]], pieces[-1].ends[way[-1][2]]
                yield replace(slowest, ends=ends, is_field=any(p.is_field for p in pieces)), pieces


def name_cabling(fabric: Fabric) -> NamedCabling:
    """Seat and name the cables between devices. Cost: O(C log C) for C cables.

    Those that a factory fits are seated too, so that no other is sent to their ports.
    """
    links, runs, enclosures = fabric.links, fabric.runs, fabric.enclosures
    rows = cabled_links(fabric)
    is_fixed = np.array([own.form in _NEVER_PULLED for own in runs.media] + [False])
    a, b = enclosures.box[links.a[rows]], enclosures.box[links.b[rows]]
    is_built_in = mark_built_in(fabric)
    is_inside = (a == b) & ~enclosures.is_loose[a] & is_built_in[rows]
    rows = rows[~is_fixed[runs.medium[rows]] & ~is_inside]
    check_listable(fabric, int(links.count[rows].sum()))
    names = name_hardware(fabric, np.concatenate([links.a[rows], links.b[rows]]))
    if not len(rows):
        return NamedCabling(fabric, names, ())
    fittings, device_of = fit_cables(fabric, split_bundles(fabric, rows)), names.device.tolist()

    def jack(end: FittedEnd, plug: int) -> Jack:
        device = names.devices[device_of[end.component]]
        port = end.own_port if device.component == end.component else end.port
        return Jack(device, end.component, port, end.cage, end.module, plug)

    link = fittings.cables.link
    columns = (
        *fittings.seats.plug,
        fittings.cable,
        buying_network(fabric)[link],
        is_built_in[link],
    )
    named = [
        NamedLink(
            own.link, own.number, (jack(own.a, a), jack(own.b, b)), own.cable, n, net, not is_in
        )
        for own, a, b, n, net, is_in in zip(fittings, *(c.tolist() for c in columns), strict=True)
    ]
    return NamedCabling(fabric, names, tuple(_told_apart(fabric, named)))


def _told_apart(fabric: Fabric, runs: list[NamedLink]) -> Iterator[NamedLink]:
    """Each family counts its ports from 1, so where two share a name, the family goes before it."""
    family = [fabric.link_types[own].family for own in fabric.links.runs_as[[r.link for r in runs]]]
    families = defaultdict(set)
    for run, own in zip(runs, family, strict=True):
        for end in run.ends:
            families[end.device, end.port].add(own)
    shared = {port for port, own in families.items() if len(own) > 1}
    for run, own in zip(runs, family, strict=True):
        a, b = (
            replace(end, port=f"{own} {end.port}") if (end.device, end.port) in shared else end
            for end in run.ends
        )
        yield replace(run, ends=(a, b)) if shared else run
