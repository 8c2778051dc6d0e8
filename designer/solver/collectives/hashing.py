"""Where ECMP puts flows: in closed form on a healthy tree, and by seeded draws on any network."""

import math
from functools import cached_property

import numpy as np

from designer.fabric.fabric import Fabric
from designer.graph.arrays import Floats, Ints, distinct, first_rows, joint_labels
from designer.graph.ecmp import MAX_FOLLOWED_FLOWS, MIN_DRAWS, hash_flows
from designer.solver.collectives.flows import Flows
from designer.solver.collectives.routes.network import NetworkRouter

TAIL_QUANTILE = 0.95
MAX_DRAWS = 256
_CELLS_DRAWN = 1 << 20
# Beyond this or MAX_FOLLOWED_FLOWS, flows are not followed one by one. They are then so many, or
# the network is so large, that each cable's count may be drawn by itself.
MAX_SEARCHED_CELLS = 1 << 26
_MANY_FLOWS = 1e4


class HashedTrunks:
    """The links between switches, as a hash sees them: so many cables, whatever their speed.

    Arrays of loads are by direction and trunk.
    """

    def __init__(self, fabric: Fabric, network: NetworkRouter) -> None:
        self._graph, self._switches = network.switch_graph, network.switches
        self._queue_pairs = fabric.design.traffic.queue_pairs
        self._tail = np.stack([self._graph.a, self._graph.b])
        self._head = self._tail[::-1]
        classes, like = network.table.classes, network.table.like[network.is_trunk]
        self._rate_GBps, self.count = classes.bandwidth_GBps.take(like), classes.count.take(like)

    @cached_property
    def cable(self) -> Ints:
        """For each direction of each cable, its place in a flattened array of loads."""
        return np.repeat(np.arange(self._tail.size), np.tile(self.count, 2))

    @cached_property
    def draws(self) -> int:
        """A larger network gets fewer, since its worst cable varies less."""
        return int(np.clip(_CELLS_DRAWN // len(self.cable), MIN_DRAWS, MAX_DRAWS))

    @cached_property
    def is_healthy_tree(self) -> bool:
        """Whether the switches of each level have as many uplinks, all of one rate."""
        a, b = self._tail
        level = self._graph.level
        if (level[a] == level[b]).any():
            return False
        lower = np.where(level[a] < level[b], a, b)
        uplinks, level = np.bincount(lower, self.count)[lower], level[lower].astype(np.intp)
        first = first_rows(level).take(level)
        return all((own == own.take(first)).all() for own in (uplinks, self._rate_GBps))

    def worst_ratios(self, loads: Floats, flow_size: float) -> tuple[Floats, Floats]:
        """Return the fullest cable over the mean one, as expected and in the tail."""
        flows, choices = self._contests(loads, flow_size)
        used, ratios = flows > 0, np.ones((2, *loads.shape))
        flows, choices, cables = flows[used], choices[used], int((self.count * used).sum())
        case = joint_labels(flows, choices)
        first = first_rows(case)
        cases = list(zip(flows[first].tolist(), choices[first].tolist(), strict=True))
        for ratio, worst in zip(ratios, (worst_load, tail_load), strict=True):
            found = [worst(many, among, cables) * among / many for many, among in cases]
            ratio[used] = np.array(found).take(case)
        return ratios[0], np.maximum(*ratios)

    def draw_loads(self, loads: Floats, routed: Flows | None, seed: int) -> Floats:
        """Return, by draw and `cable`, what it carries. Traffic of unknown flows spreads evenly."""
        mean = (loads / self.count).ravel()[self.cable]
        if routed is None or not routed.flow_size or not mean.any():
            return np.broadcast_to(mean, (self.draws, len(mean)))
        rng = np.random.default_rng(seed)
        if routed.connections is not None:
            sources, targets, connections = routed.connections
            flows = np.maximum(1, connections.round()).astype(np.int64) * self._queue_pairs
            if (
                0 < flows.sum() * self.draws <= MAX_FOLLOWED_FLOWS
                and len(distinct(targets)[0]) * len(mean) <= MAX_SEARCHED_CELLS
            ):
                tail, head = (self._switches[own.ravel()] for own in (self._tail, self._head))
                arcs = tail[self.cable], head[self.cable]
                ends = np.repeat(sources, flows), np.repeat(targets, flows)
                amounts = np.repeat(connections / flows, flows)
                carried = hash_flows(arcs, ends, amounts, self.draws, rng)
                scaled: Floats = carried * (self.draws * mean.sum() / carried.sum())
                return scaled
        flows, choices = (
            own.ravel()[self.cable] for own in self._contests(loads, routed.flow_size)
        )
        landed = rng.binomial(flows, 1 / choices, (self.draws, len(mean)))
        drawn: Floats = landed * (mean * choices / np.maximum(flows, 1))
        return drawn

    def _contests(self, loads: Floats, flow_size: float) -> tuple[Ints, Ints]:
        """Return how many flows may land on each cable, and among how many cables they choose."""
        tail, head, used = self._tail, self._head, loads > 1e-9 * flow_size
        cables = (self.count * used).ravel()
        size, is_leaf = self._graph.size, self._graph.level == 0
        onward = np.bincount(tail.ravel(), cables, size).take(tail)
        inward = np.bincount(head.ravel(), cables, size).take(head)
        # Flows choose among a leaf's uplinks on the way up, and land on its links on the way down.
        at_leaf, choices = is_leaf.take(tail), np.minimum(onward, inward)
        np.copyto(choices, inward, where=at_leaf[::-1])
        np.copyto(choices, onward, where=at_leaf)
        each = loads / self.count / flow_size * self._queue_pairs
        flows = np.maximum(1, np.ceil((each * choices).round(6))) * used
        return flows.astype(np.int64), np.maximum(choices, 1).astype(np.int64)


def worst_load(flows: int, choices: int, cables: int) -> float:
    """Return the expected most flows on any of `cables`, when `flows` hash over `choices`."""
    mean = flows / choices
    if choices == 1 or mean > _MANY_FLOWS:
        return mean + math.sqrt(2 * mean * (1 - 1 / choices) * math.log(cables))
    least, chances = _chances_above(flows, choices, cables)
    return float(least + chances.sum())


def tail_load(flows: int, choices: int, cables: int) -> float:
    """As `worst_load`, but the count that `TAIL_QUANTILE` of the hashes do not exceed."""
    if choices == 1 or flows / choices > _MANY_FLOWS:
        return worst_load(flows, choices, round(cables / (1 - TAIL_QUANTILE)))
    least, chances = _chances_above(flows, choices, cables)
    return float(least + (chances > 1 - TAIL_QUANTILE).sum())


def _chances_above(flows: int, choices: int, cables: int) -> tuple[int, Floats]:
    """Return a count, and the chance that some cable exceeds it and each count after it."""
    from scipy.special import bdtr

    mean = flows / choices
    spread = 10 * math.sqrt(mean) + 20
    counts = np.arange(max(0, int(mean - spread)), min(flows, int(mean + spread)))
    return int(counts[0]), 1 - bdtr(counts, flows, 1 / choices) ** cables
