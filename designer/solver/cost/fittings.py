"""For every cable: each end's cage, port and module, and the cable at its stock length.

The order and the installer's schedule both read this, so they cannot disagree.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np

from designer.fabric.fabric import Fabric
from designer.fabric.netlist import NONE
from designer.fabric.physical.seating import Seats, seat_cables
from designer.fabric.ports import SingleCables
from designer.graph.arrays import Bools, Floats, Ints, greatest_by, joint_labels, place_among_like
from designer.model.base import NETWORKS
from designer.model.plugging import Cage
from designer.solver.cables import single_cables
from designer.solver.cost.articles import Article, cable_article, cable_purchase, module_article
from designer.solver.cost.bill import Bill


@dataclass(frozen=True, slots=True)
class FittedEnd:
    """Where one end of a cable goes."""

    component: int
    cage: Cage | None
    """The row of cages that it is in; its `kind` is the connector."""
    prefix: str
    """Its part, where the box holds several that name their ports alike."""
    own_port: str
    module: Article | None
    is_first: bool
    """No earlier cable is in its module, so the module is named here."""

    @property
    def port(self) -> str:
        """The vendor's name, which no other port of its box has."""
        return self.prefix + self.own_port


@dataclass(frozen=True, slots=True)
class Fitting:
    """One cable, or one leg of a breakout."""

    link: int
    number: int
    """Within its bundle."""
    a: FittedEnd
    b: FittedEnd
    cable: Article | None
    """The fibre, or the cable with its plugs. None for a link with no medium."""
    is_first: bool
    """No earlier link is a leg of the same cable."""


@dataclass(frozen=True, eq=False)
class Fittings:
    """Arrays with a column for each of `cables`. Iterating gives a Fitting for each."""

    fabric: Fabric
    cables: SingleCables
    seats: Seats
    articles: tuple[Article, ...]
    article: Ints
    """Index of `articles`, or NONE: rows for the module at `a`, that at `b`, and the cable."""
    is_first: Bools
    """In the same rows: marks one column of those that share the article."""
    cable: Ints
    """Equal for the legs of one cable."""

    def count(self, weight: Bools | Floats) -> Floats:
        """Return how many there are of each article, with a weight for each link."""
        weights = self.is_first * weight[self.cables.link]
        counts = np.bincount(self.article.ravel() + 1, weights.ravel(), len(self.articles) + 1)
        return counts[1:].astype(float)

    def __iter__(self) -> Iterator[Fitting]:
        articles, cables = (*self.articles, None), self.cables
        columns = (cables.link, cables.number, self.article[2], self.is_first[2])
        rows = zip(*(own.tolist() for own in columns), self._ends(0), self._ends(1), strict=True)
        for link, number, article, is_first, a, b in rows:
            yield Fitting(link, number, a, b, articles[article], is_first)

    def _ends(self, end: int) -> Iterator[FittedEnd]:
        fabric, sockets, link = self.fabric, self.fabric.sockets, self.cables.link
        links, articles, seats = fabric.links, (*self.articles, None), self.seats
        both = np.stack([links.a[link], links.b[link]])
        most = greatest_by(
            sockets.kind[both].ravel(), seats.cage.ravel().astype(float) + 1, len(sockets.kinds)
        )

        @cache
        def place(part: int) -> tuple[str, int, int]:
            """Return what goes before a part's ports, its slot, and the cages in a slot."""
            socket, box = sockets.kinds[sockets.kind[part]], int(fabric.enclosures.box[part])
            if socket.is_on_box:
                slot = int(sockets.ordinal[part]) // socket.parts_per_cage
                return "", slot, int(most[sockets.kind[part]])
            if fabric.enclosures.component[box] != NONE:
                return "", 0, 0
            return f"{fabric.component_id(part).removeprefix(f'{fabric.box_id(box)}/')}:", 0, 0

        columns = (both[end], fabric.runs.build[link], seats.cage[end], seats.split[end])
        others = (self.cables.ports[end], self.article[end], self.is_first[end])
        for part, build, cage, split, port, article, is_first in zip(
            *(own.tolist() for own in (*columns, *others)), strict=True
        ):
            own, (prefix, slot, per_slot) = fabric.runs.builds[build].demand.ends[end], place(part)
            if not isinstance(port, str) and own.cage is not None:
                port = own.cage.name_port(cage * own.links + split, own.links, slot, per_slot)
            yield FittedEnd(part, own.cage, prefix, str(port), articles[article], is_first)


def buying_network(fabric: Fabric) -> Ints:
    """Return the network that each link's cables are ordered for: an index of `NETWORKS`.

    It is the link's own. But the compute network buys only what joins compute parts, so that a
    fabric manager's cables into it are ordered with the manager.
    """
    links, of_part = fabric.links, fabric.component_network
    guest = np.maximum(of_part[links.a], of_part[links.b])
    return np.where(fabric.link_network == NETWORKS.index("compute"), guest, fabric.link_network)


def fit_cables(fabric: Fabric, cables: SingleCables | None = None) -> Fittings:
    """Return what is plugged in for some cables, or else for all of `single_cables`.

    Definition: a cable is the shortest in stock that is no shorter than its run; one with several
    legs is as long as its longest. Cost: O(C log C) for C cables.
    """
    cables = cables or single_cables(fabric)
    runs, bill = fabric.runs, Bill(fabric.design.economics)
    build, size = runs.build[cables.link], len(cables.link)
    seats = seat_cables(fabric, fabric.sockets, runs.builds, build, cables)
    numbers: dict[Article, int] = {}

    def number(article: Article | None) -> int:
        return NONE if article is None else numbers.setdefault(article, len(numbers))

    bought = [cable_purchase(own, bill) for own in runs.builds]
    has_legs = np.array([own is not None and not own.per_link for own in bought], bool)[build]
    per = np.array([own.links_per_module for own in runs.builds], np.int64).reshape(-1, 2)[build].T
    links, columns = fabric.links, np.arange(size)
    plug = seats.plug[(per[1] > per[0]).astype(np.int64), columns]
    # A trunk has no cages to go by.
    is_trunk = np.array([own.is_trunk for own in runs.builds], bool)[build]
    route = joint_labels(links.a[cables.link], links.b[cables.link], build)
    plug = np.where(is_trunk, joint_labels(route, place_among_like(route) // per[0]), plug)
    cable = joint_labels(np.where(has_legs, plug, columns), has_legs + 2 * is_trunk)
    run_m = greatest_by(cable, runs.length_m[cables.link], size)[cable]
    lengths = (
        np.unique(own, return_inverse=True)[1] for own in (run_m, runs.signal_m[cables.link])
    )
    kind = joint_labels(build, *lengths)
    sample = np.unique(kind, return_index=True)[1].tolist()
    table = []
    for n in sample:
        own, signal_m = runs.builds[build[n]], float(runs.signal_m[cables.link[n]])
        modules = [number(module_article(own, end, signal_m, bill)) for end in (0, 1)]
        table.append((*modules, number(cable_article(own, float(run_m[n]), bill))))
    article = np.array(table, np.int64).reshape(-1, 3)[kind].T
    is_first = np.zeros((3, size), bool)
    # By cable and then by end, so that a module is named on its earliest cable.
    column, end = np.divmod(np.unique(seats.plug.T, return_index=True)[1], 2)
    is_first[end, column] = True
    is_first[2, np.unique(cable, return_index=True)[1]] = True
    return Fittings(fabric, cables, seats, tuple(numbers), article, is_first, cable)
