"""How long each link holds a job up, given the routing mode and the other jobs on it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import NamedTuple

import numpy as np

from designer.fabric.tiers import HOST, SCALE_OUT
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

    def wire_us(self, sample: EdgeSample, loads: Floats) -> Floats:
        """Return the time for which some loads fill the links."""
        like = np.append(sample.fabric.graph.outer.like, sample.inner.like)
        busy, long = loads / (1000 * self.context.usable_GBps).take(like), self.context.long_links
        busy[:, long.rows] *= long.slowdown
        return busy

    @cached_property
    def us_per_load(self) -> Floats:
        """By run of the network's links, if none is long."""
        runs = self.network.runs
        share = np.where(runs.is_trunk, self._trunk_efficiency, 1)
        return 1 / (1000 * self.context.usable_GBps[runs.like] * share)

    @property
    def _trunk_efficiency(self) -> float:
        return 1.0 if self.schedule.outer is None else self.network.trunk_efficiency

    def inner_us(self, sample: EdgeSample) -> Floats:
        """Return the inner columns of `even_us`."""
        busy = self.loads.inner_on(sample) / (1000 * self.context.usable_GBps).take(
            sample.inner.like
        )
        if self.schedule.outer is not None:
            if len(trunks := self.network.inner_trunks):
                busy[:, sample.columns_of(trunks) - sample.outer_rows] /= self._trunk_efficiency
            staging = sample.staging
            in_memory_us = staging.busy_us(self.schedule.outer.sampled.inner_on(sample))
            busy[:, staging.rows] = np.maximum(busy[:, staging.rows], in_memory_us)
        return busy

    def even_us(self, sample: EdgeSample) -> Floats:
        """Return its times alone, and spread as well as the routing mode ever does."""
        busy, long = self.loads.by_column(sample), self.context.long_links
        busy[:, : sample.outer_rows] *= np.repeat(self.us_per_load, self.network.runs.sizes)
        busy[:, long.rows] *= long.slowdown
        busy[:, sample.outer_rows :] = self.inner_us(sample)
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
    network: NetworkRouter
    inner_us: Floats
    """By inner edge of the sample, in its busier direction."""
    outer: Floats | None
    """By direction and outer edge. With a hash, the most is the mean, over hashes, of the worst."""
    outer_unit_us: Floats
    """By run of the network's links: the time for one unit of `outer`."""
    tail_us: float = 0.0
    """The worst on the links between switches, at `TAIL_QUANTILE` of the hashes; 0 with no hash."""
    draws: int = 0
    """0 where a closed form serves."""
    is_window_limited: bool = False
    """The bytes in flight over a long link set the rate."""

    @cached_property
    def _run_us(self) -> Floats:
        """The most in each run of the network's links."""
        if self.outer is None:
            return np.zeros(len(self.outer_unit_us))
        most = np.maximum.reduceat(self.outer, self.network.runs.starts, axis=1).max(axis=0)
        found: Floats = most * self.outer_unit_us
        return found

    @cached_property
    def worst_us(self) -> list[float]:
        """By tier."""
        on_host = self.sample.inner.tier == HOST
        times = self.inner_us[~on_host], self.inner_us[on_host], self._run_us
        return [float(own.max(initial=0)) for own in times]

    def busiest(self, tier: int) -> int:
        """Return a tier's busiest edge; of equals, the first; and -1 if it has none."""
        sample, runs, least_us = self.sample, self.network.runs, self.worst_us[tier] * NEARLY_ALL
        if tier != SCALE_OUT:
            is_busiest = (sample.inner.tier == tier) & (self.inner_us >= least_us)
            return sample.first_inner_edge(is_busiest) if is_busiest.any() else -1
        if not sample.outer_rows:
            return -1
        run = np.argmax(self._run_us >= least_us)
        row = runs.starts[run]
        if self.outer is not None:
            most = self.outer[:, row : row + runs.sizes[run]].max(axis=0)
            row += np.argmax(most * self.outer_unit_us[run] >= least_us)
        return int(sample.fabric.graph.outer_edges[row])

    def is_limited_by_trunks(self, margin: float) -> bool:
        """Whether a link between switches is busier than all the others, by a factor."""
        network, sample = self.network, self.sample
        if not network.is_trunk.any():
            return False
        times = np.append(self._run_us, self.inner_us)
        is_trunk = np.append(network.runs.is_trunk, np.zeros(len(sample.rows), bool))
        if len(network.inner_trunks):
            is_trunk[sample.columns_of(network.inner_trunks) - sample.size] = True
        return bool(times[is_trunk].max(initial=0) > margin * times[~is_trunk].max(initial=0))

    def by_edge(self) -> Floats:
        """Return the time on each edge of the graph, in its busier direction."""
        outer_us = np.repeat(self.outer_unit_us, self.network.runs.sizes)
        outer_us *= 0 if self.outer is None else self.outer.max(axis=0)
        return self.sample.by_edge(np.append(outer_us, self.inner_us))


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
        inner_us = own.inner_us(sample).max(axis=0)
        return Contention(sample, own.network, inner_us, own.loads.outer, own.us_per_load)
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
    outer_us, inner_us = np.split(busy.max(axis=0, keepdims=True), [sample.outer_rows], axis=1)
    times = inner_us[0], outer_us, np.ones(len(own.us_per_load))
    return Contention(sample, own.network, *times, tail_us, draws, is_limited)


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
        alone_us = own.wire_us(sample, own.loads.by_column(sample))[:, rows]
        sent = own.schedule.sampled.by_column(sample)[:, rows]
        mean, tail = trunks.worst_ratios(sent, own.flow_size)
        busy, tail_us = np.maximum(busy, alone_us * mean), float((alone_us * tail).max())
        if not others:
            return busy, tail_us, 0

    def draw_us(job: OfferedLoad, seed: int) -> Floats:
        """Return, by draw and cable, the time for which a job's flows fill it, at any size."""

        def draw() -> Floats:
            per_byte_us = job.wire_us(sample.on(job.context.fabric), np.ones(even_us.shape))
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
