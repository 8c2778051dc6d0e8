"""What distance costs in rate: bytes in flight, and the buffers that keep a link lossless."""

from functools import cached_property

import numpy as np

from designer.fabric.fabric import Fabric
from designer.graph.arrays import Bools, Floats, Ints, distinct
from designer.graph.components import connected_labels
from designer.graph.sparse import csr_array, dijkstra
from designer.model import defaults

# One way: 500 m of fibre. No usual window or buffer limits a shorter link.
MIN_LONG_NS = 2500
# SONiC's headroom beyond the round trip: two packets of 4 KiB, and the peer's 905 quanta to pause.
_PAUSE_BYTES = 2 * 4096 + 64 * 905


def sites_of(fabric: Fabric, components: Ints, long_ns: float, any_tier: bool = False) -> Ints:
    """Label components by what is joined without the network's long edges, or without any."""
    inner, outer, joined = fabric.graph.inner, fabric.graph.outer, fabric.tiers.joined
    if any_tier and fabric.inner_latency_ns.max(initial=0) >= long_ns:
        short = inner.carries & (fabric.inner_latency_ns < long_ns)
        joined = connected_labels(fabric.size, inner.a[short], inner.b[short])
    short = outer.carries & (fabric.outer_latency_ns < long_ns)
    a, b = joined.take(outer.a[short]), joined.take(outer.b[short])
    return connected_labels(int(joined.max()) + 1, a, b)[joined[components]]


class LongLinks:
    """The network's long edges, as rows of `graph.outer`. Arrays are by direction and long edge."""

    def __init__(self, fabric: Fabric) -> None:
        self._fabric, graph = fabric, fabric.graph.outer
        long = np.flatnonzero(fabric.outer_latency_ns >= MIN_LONG_NS)
        self.rows = long[graph.classes.carries[graph.like[long]]]
        self.receiver: Ints = np.stack([graph.b[self.rows], graph.a[self.rows]])

    @cached_property
    def headroom_MB(self) -> Floats:
        """By component: the buffer that a switch needs to lose nothing on any of its ports."""
        fabric, graph = self._fabric, self._fabric.graph.outer
        in_flight = 2 * fabric.outer_latency_ns * graph.capacity_GBps
        needed = np.where(graph.carries, in_flight + graph.count * _PAUSE_BYTES, 0) / 1e6
        total = np.bincount(np.concatenate([graph.a, graph.b]), np.tile(needed, 2), fabric.size)
        return np.where(fabric.is_kind("switch"), total, 0.0)

    @cached_property
    def buffer_MB(self) -> Floats:
        """By component, as stated or by default."""
        parts = self._fabric.parts
        by_part = [defaults.stated_or(part.buffer_MB, defaults.BUFFER_MB) for part in parts]
        return np.array(by_part, float)[self._fabric.components.part]

    @cached_property
    def slowdown(self) -> Floats:
        """A lossless sender keeps no more in flight than the receiver could hold."""
        if not (len(self.rows) and self._fabric.design.traffic.lossless):
            return np.ones(self.receiver.shape)
        return np.maximum(1.0, self.headroom_MB[self.receiver] / self.buffer_MB[self.receiver])

    def window_us(self, loads: Floats | None, flow_size: float) -> Floats:
        """Return the time for which one connection's bytes wait for their acknowledgements.

            time = its bytes · round trip / bytes in flight

        Where its size is not known, a cable is taken to carry two connections.
        """
        carried = np.zeros(self.receiver.shape) if loads is None else loads[:, self.rows]
        if not carried.any():
            return carried
        each = flow_size or carried / (2 * self._fabric.graph.outer.count[self.rows])
        window_bytes = self._fabric.design.traffic.in_flight_MiB * 2**20
        # A connection may be spread over all the cables, and still has only one window.
        windows = np.minimum(each, carried.sum()) / window_bytes
        round_trip_us = self._round_trip_us(carried.max(axis=0) > 0)
        return np.where(carried > 0, windows * round_trip_us, 0.0)

    @cached_property
    def sites(self) -> Ints:
        """The ends of the long edges, where all that short edges join is one site."""
        site = sites_of(self._fabric, self.receiver.ravel(), MIN_LONG_NS)
        return distinct(site)[1].reshape(2, -1)

    def _round_trip_us(self, used: Bools) -> Floats:
        """Return each edge's round trip: its own, or that between the farthest sites in use."""
        delay_us = self._fabric.outer_latency_ns[self.rows] / 1000
        by_delay = np.flatnonzero(used)[np.argsort(delay_us[used])]
        sites = int(self.sites.max()) + 1
        a, b = np.sort(self.sites[:, by_delay], axis=0)
        _, quickest = np.unique(a * sites + b, return_index=True)
        edges = delay_us[by_delay[quickest]], (a[quickest], b[quickest])
        apart = dijkstra(csr_array(edges, (sites, sites)), directed=False)
        one_way_us: Floats = np.maximum(delay_us, apart[np.isfinite(apart)].max())
        return 2 * one_way_us
