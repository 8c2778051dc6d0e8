"""Sorts the islands into shapes, so that identical ones are routed once."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from designer.fabric.arrays import Floats, Ints
from designer.fabric.fabric import Fabric
from designer.fabric.netlist import NONE
from designer.fabric.routes.inside import Interior
from designer.fabric.routes.network import NetworkRouter
from designer.fabric.tiers import SCALE_OUT

_MIXER = np.uint64(0x9E3779B97F4A7C15)


class _Listing:
    """Rows sorted by the island that holds them."""

    def __init__(self, rows: Ints, island: Ints, islands: int) -> None:
        order = np.argsort(island, kind="stable")
        self.rows, self.island = rows[order], island[order]
        self.starts = np.searchsorted(self.island, np.arange(islands + 1))
        self.place = np.arange(len(rows)) - self.starts[self.island]

    def of(self, island: int) -> Ints:
        return self.rows[self.starts[island] : self.starts[island + 1]]

    def hashed(self, *columns: NDArray[Any]) -> NDArray[np.uint64]:
        """Return one hash for each island, of these columns in the order of its rows."""
        mixed = self.place.astype(np.uint64) + np.uint64(len(columns))
        for column in columns:
            mixed += column.view(np.uint64) if column.dtype == float else column.astype(np.uint64)
            mixed *= _MIXER
            mixed ^= mixed >> np.uint64(29)
        sums = np.concatenate([np.zeros(1, np.uint64), np.cumsum(mixed * _MIXER)])
        return np.diff(sums[self.starts])


class Islands:
    """A fabric as islands on a network.

    With `merged`, each connected group counts as one island with its network inside it. That
    serves GPUs which no plane joins, such as servers cabled to each other in a ring.
    """

    def __init__(self, fabric: Fabric, merged: bool = False, merge_alike: bool = True) -> None:
        links, tiers = fabric.links, fabric.tiers
        self.fabric = fabric
        self.of_component = island = tiers.group if merged else tiers.island
        self.count = tiers.groups if merged else tiers.islands
        self.network = NetworkRouter(fabric, island)
        # GPUs come first in each island, by rank, so a GPU's place is its local rank.
        others = np.flatnonzero((island != NONE) & ~fabric.is_kind("gpu"))
        held = np.concatenate([fabric.gpus, others])
        self._components = _Listing(held, island[held], self.count)
        self.place = np.full(fabric.size, NONE)
        self.place[self._components.rows] = self._components.place
        inside = links.carries & (island[links.a] == island[links.b]) & (island[links.a] != NONE)
        rows = np.flatnonzero(inside if merged else inside & (links.tier != SCALE_OUT))
        self._links = _Listing(rows, island[links.a[rows]], self.count)
        gateway = self.network.gateway
        self._ports = _Listing(np.arange(len(gateway)), island[gateway], self.count)
        self.first_port = self._ports.starts
        marks = self._marks() if merge_alike and self.count > 1 else np.arange(self.count)
        _, self._example, self.shape = np.unique(marks, return_index=True, return_inverse=True)
        self._interiors: dict[int, Interior] = {}

    def _marks(self) -> NDArray[np.uint64]:
        fabric, network = self.fabric, self.network
        links, rows, held = fabric.links, self._links.rows, self._components.rows
        components = fabric.components
        host = fabric.tiers.host[held]
        first_host = host[self._components.starts[self._components.island]]
        own_host = np.where(host == NONE, NONE, host - first_host)
        parts = self._components.hashed(components.part[held], own_host)
        ends = self.place[links.a[rows]], self.place[links.b[rows]]
        wiring = self._links.hashed(*ends, links.runs_as[rows], links.capacity_GBps[rows])
        cables = links.runs_as[network.link], links.capacity_GBps[network.link]
        ports = self._ports.hashed(self.place[network.gateway], network.plane, *cables)
        return (parts * _MIXER + wiring) * _MIXER + ports

    def interior(self, shape: int) -> Interior:
        """Return the routes inside the islands of one shape."""
        if shape not in self._interiors:
            island, network = int(self._example[shape]), self.network
            ports = self._ports.of(island)
            self._interiors[shape] = Interior(
                self.fabric,
                self._components.of(island),
                self._links.of(island),
                self.place,
                network.link[ports],
                network.gateway[ports],
                network.plane[ports],
            )
        return self._interiors[shape]

    def add_loads(self, loads: Floats, islands: Ints, inside: Floats) -> None:
        """Add the loads found in an interior to each of these islands, which have its shape."""
        used = np.flatnonzero(inside.any(axis=0))
        rows = self._links.rows[self._links.starts[islands][:, None] + used]
        for direction in (0, 1):
            loads[direction][rows] += inside[direction, used]
