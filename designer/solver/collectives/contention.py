"""How long each link holds a job up, given the routing mode and the other jobs on it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import NamedTuple

import numpy as np

from designer.fabric.tiers import HOST, SCALE_OUT, SCALE_UP
from designer.graph.arrays import Bools, Floats, Ints
from designer.model.cache import remember
from designer.solver.collectives.algorithm import Schedule
from designer.solver.collectives.context import RoutingContext
from designer.solver.collectives.hashing import TAIL_QUANTILE, HashedTrunks
from designer.solver.collectives.loads import EdgeSample, Loads
from designer.solver.collectives.routes.network import NetworkRouter

NEARLY_ALL = 1 - 1e-9


@dataclass(frozen=True, eq=False)
class OfferedLoad:
    """One job's traffic. Arrays are by direction and column, for each byte of its size."""

    context: RoutingContext
    network: NetworkRouter
    schedule: Schedule
    size_bytes: float = 1.0
    """Infinite for a job that never stops."""
    kernel_us: float = 0.0
    """The least that a byte takes, whatever the links."""

    @property
    def flow_size(self) -> float:
        return 0.0 if self.schedule.outer is None else self.schedule.outer.flow_size

    @cached_property
    def loads(self) -> Loads:
        loads, reserved = self.schedule.sampled, self.schedule.reserved
        return loads if reserved is None else loads + reserved.sampled

    def even_us(self, sample: EdgeSample, by_direction: bool = True) -> Floats:
        """Return its times alone, and spread as well as the routing mode ever does."""
        loads = self.loads.by_column(sample) if by_direction else self.loads.in_busier_direction()
        busy, outer = self.context.fill_us(sample, loads), self.schedule.outer
        if outer is not None:
            first_inner, efficiency = sample.outer_rows, self.network.efficiency
            busy[:, :first_inner] /= efficiency[:first_inner]
            if len(trunks := self.network.inner_trunks):
                busy[:, sample.columns_of(trunks)] /= efficiency[first_inner:]
            inner, staging = busy[:, first_inner:], sample.staging
            in_memory_us = staging.busy_us(outer.sampled.sample.refine(outer.sampled.inner, sample))
            in_memory_us = in_memory_us if by_direction else in_memory_us.max(axis=0)
            inner[:, staging.rows] = np.maximum(inner[:, staging.rows], in_memory_us)
        return busy

    @cached_property
    def window_us(self) -> Floats:
        outer = self.schedule.outer
        flow_size = (outer and outer.long_flow_size) or self.flow_size
        return self.context.long_links.window_us(self.schedule.sampled.outer, flow_size)

    @cached_property
    def pace_us(self) -> float:
        """It sends no faster than this, even over a link that has room."""
        on_links_us = self.even_us(self.loads.sample).max()
        return float(max(on_links_us, self.window_us.max(initial=0), self.kernel_us))


@dataclass(frozen=True, eq=False)
class Contention:
    """What holds a job up, for each byte of its size."""

    sample: EdgeSample
    busy_us: Floats
    """By column, in the busier direction. The most on the network is the mean over hashes."""
    tail_us: float = 0.0
    """The worst on the links between switches, at `TAIL_QUANTILE` of the hashes; 0 with no hash."""
    draws: int = 0
    """0 where a closed form serves."""
    is_window_limited: bool = False
    """The bytes in flight over a long link set the rate."""

    def _in_tier(self, tier: int) -> Floats:
        """Return the times of the outer columns, or of the inner ones with -1 for other tiers."""
        sample = self.sample
        if tier == SCALE_OUT:
            return self.busy_us[: sample.outer_rows]
        return np.where(sample.inner.tier == tier, self.busy_us[sample.outer_rows :], -1)

    @cached_property
    def worst_us(self) -> list[float]:
        """By tier."""
        return [float(self._in_tier(tier).max(initial=0)) for tier in (SCALE_UP, HOST, SCALE_OUT)]

    def busiest(self, tier: int) -> int:
        """Return a tier's busiest edge; of equals, the first; and -1 if it has none."""
        is_busiest = self._in_tier(tier) >= self.worst_us[tier] * NEARLY_ALL
        if not is_busiest.any():
            return -1
        if tier == SCALE_OUT:
            return int(self.sample.fabric.graph.outer_edges[is_busiest.argmax()])
        return self.sample.first_inner_edge(is_busiest)

    def is_limited_by_trunks(self, network: NetworkRouter, margin: float) -> bool:
        """Whether a link between switches is busier than all the others, by a factor."""
        sample = self.sample
        if not sample.outer_rows:
            return False
        is_trunk = np.append(
            network.is_trunk[: sample.outer_rows], np.zeros(len(sample.rows), bool)
        )
        is_trunk[sample.columns_of(network.inner_trunks)] = True
        on_trunks, elsewhere = (self.busy_us[own].max(initial=0) for own in (is_trunk, ~is_trunk))
        return bool(on_trunks > margin * elsewhere)

    def by_edge(self) -> Floats:
        """Return `busy_us` for each edge of the graph."""
        return self.sample.by_edge(self.busy_us)


def _trunk_columns(network: NetworkRouter, sample: EdgeSample) -> Ints:
    """Return the columns of the links between switches."""
    columns = np.flatnonzero(network.is_trunk[: sample.outer_rows])
    if len(network.inner_trunks):
        return np.append(columns, sample.columns_of(network.inner_trunks))
    return columns


class _Rival(NamedTuple):
    busy_us: Floats
    job: OfferedLoad


def contend(own: OfferedLoad, others: Sequence[OfferedLoad] = ()) -> Contention:
    """Return how long the links hold a job up, when some others start with it.

    Definition: a network cable is shared equally by the flows on it, and a flow that ends frees
    its share. Any other link is shared equally by jobs. With ECMP, the job waits for its worst
    cable, which differs from one hash to the next.
    Method: one job on a healthy tree has a closed form. Otherwise the flows of all jobs are hashed
    together, in seeded draws.
    Cost: linear in the edges of a sample; for draws, see `HashedTrunks`.
    """
    context, long = own.context, own.context.long_links.rows
    is_hashed = context.fabric.design.traffic.routing == "ecmp" and own.flow_size
    sample = reduce(EdgeSample.joined, (job.loads.sample for job in (own, *others)))
    if not (others or is_hashed or len(long)):
        return Contention(sample, own.even_us(sample, by_direction=False)[0])
    busy = own.even_us(sample)
    if others:
        by_flow = np.arange(sample.size) < sample.outer_rows
        rivals = [_Rival(job.even_us(sample.on(job.context.fabric)), job) for job in others]
        busy = _share(busy, own, rivals, by_flow)
    tail_us, draws = 0.0, 0
    if is_hashed:
        trunks = _trunk_columns(own.network, sample)
        used = own.loads.by_column(sample)[:, trunks] > 0
        if used.any():
            met = [job for job in others if job.loads.by_column(sample)[:, trunks][used].any()]
            busy[:, trunks], tail_us, draws = _hash(own, met, sample, busy)
    is_limited = bool(len(long) and own.window_us.max() > busy.max())
    busy[:, long] = np.maximum(busy[:, long], own.window_us)
    return Contention(sample, np.maximum(*busy), tail_us, draws, is_limited)


def _share(
    busy_us: Floats, own: OfferedLoad, rivals: Sequence[_Rival], by_flow: Bools | bool
) -> Floats:
    """Return when a job's flows end on each link, or cable, that it would keep so busy alone.

    end = busy + sum over rivals of min(wait, use · end)

    `wait` is the time for as many bytes of each of a rival's flows as one of the job's has, or
    for all if they are fewer. `use` is the share of the link that the rival's own pace fills.
    """
    waits, uses = [], []
    for rival_us, job in rivals:
        # Any size that no job reaches stands for an endless one, since 0 · inf is no number.
        whole = rival_us * min(job.size_bytes / own.size_bytes, 1e30)
        matched = busy_us
        if own.flow_size and job.flow_size:
            matched = np.where(by_flow, rival_us * own.flow_size / job.flow_size, busy_us)
        waits.append(np.minimum(whole, matched))
        uses.append(rival_us / job.pace_us)
    end: Floats = np.minimum(busy_us + sum(waits), busy_us / np.maximum(1 - sum(uses), 1e-30))
    # That is exact for one rival, and too late for several, of which only some are paced.
    for _ in range(min(len(rivals) - 1, 8)):
        end = busy_us + sum(np.minimum(w, u * end) for w, u in zip(waits, uses, strict=True))
    return end


def _hash(
    own: OfferedLoad, others: Sequence[OfferedLoad], sample: EdgeSample, even_us: Floats
) -> tuple[Floats, float, int]:
    """Return the trunks' times under ECMP, the worst of them in the tail, and the draws made."""
    fabric, network = own.context.fabric, own.network
    trunks = remember("hashed trunks", network, lambda: HashedTrunks(fabric, network), keep=2)
    rows = _trunk_columns(network, sample)
    busy, tail_us = even_us[:, rows], 0.0
    if trunks.is_healthy_tree:
        alone_us = own.context.fill_us(sample, own.loads.by_column(sample))[:, rows]
        sent = own.schedule.sampled.by_column(sample)[:, rows]
        mean, tail = trunks.worst_ratios(sent, own.flow_size)
        busy, tail_us = np.maximum(busy, alone_us * mean), float((alone_us * tail).max())
        if not others:
            return busy, tail_us, 0

    def draw_us(job: OfferedLoad, seed: int) -> Floats:
        """Return, by draw and cable, the time for which a job's flows fill it, at any size."""

        def draw() -> Floats:
            per_byte_us = job.context.fill_us(sample.on(job.context.fabric), np.ones(even_us.shape))
            carried = trunks.draw_loads(
                job.loads.by_column(sample)[:, rows], job.schedule.outer, seed
            )
            return carried * (per_byte_us[:, rows] * trunks.count).ravel()[trunks.cable]

        return remember("draws", (job.schedule, trunks, seed), draw, keep=4)

    rivals = [_Rival(draw_us(job, seed), job) for seed, job in enumerate(others, 1)]
    ends = _share(draw_us(own, 0), own, rivals, True)
    at_ports_us = even_us[:, network.column].max()
    worst = np.maximum(ends.max(axis=1), max(at_ports_us, even_us[:, rows].max()))
    if worst.max() > at_ports_us:
        usual = np.zeros(busy.size)
        np.maximum.at(usual, trunks.cable, ends.mean(axis=0))
        busy = np.maximum(busy, usual.reshape(busy.shape) * worst.mean() / usual.max())
    return busy, max(tail_us, float(np.quantile(worst, TAIL_QUANTILE))), trunks.draws
