"""Plans a collective on all the links, and again without those that get in its way.

A tuned library can always ignore a link. That matters where one changes more than the routes:
which GPUs count as a node, which ports pair up, or whether a switch may reduce.
"""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from designer.fabric.netlist import NONE
from designer.fabric.tiers import SCALE_OUT
from designer.graph.arrays import Floats, Ints
from designer.graph.hashing import Hashes, hash_rows, refine_colours
from designer.model.cache import caching
from designer.model.errors import InputError
from designer.solver.collectives.contention import OfferedLoad
from designer.solver.collectives.context import RoutingContext
from designer.solver.collectives.gating import Gating
from designer.solver.collectives.odd_links import MAX_SEARCHED_LINKS, count_carrying, find_odd_links
from designer.solver.collectives.plan import CollectivePlan
from designer.solver.collectives.ranks import Groups

# Plans without some edges, and whether their hosts relay for each other.
_PlansWithout = Callable[[Ints, bool], list[CollectivePlan]]

MAX_TRIALS = 8
# Relays make one island of the whole design, which is slow to balance.
_MAX_RELAYED_LINKS = 100
_SIZES_BYTES = 2.0 ** np.array([10, 20, 25, 30])
_GAIN = 1.01
_NEARLY_BUSIEST = 0.9
_LONG = 10
_EACH_REASON = 3


@caching()
def plan_quickest(
    context: RoutingContext,
    collective: str,
    groups: Groups,
    algorithm: str | None = None,
    protocol: str | None = None,
    tenants: Sequence[OfferedLoad] = (),
    gating: Gating | None = None,
) -> CollectivePlan:
    """Return a plan whose alternatives are those that are quicker at some size."""
    asked = collective, groups, algorithm, protocol, tenants, gating

    def plans_on(own: RoutingContext) -> Iterator[CollectivePlan]:
        yield CollectivePlan(own, *asked)
        if own.has_detours:
            yield CollectivePlan(own.on_shortest_paths, *asked)

    def plans_without(edges: Ints, relays: bool = False) -> list[CollectivePlan]:
        if context.fabric.design.traffic.routing != "adaptive":
            # Only adaptive switches can shun a link between them.
            edges = np.setdiff1d(edges, context.network_trunks)
        if not len(edges) and not relays:
            return []
        own = context.without(edges) if len(edges) else context
        try:
            return [plan for plan in plans_on(own.relaying if relays else own) if plan.candidates]
        except InputError:  # What was asked for needs these links, or needs separate nodes.
            return []

    odd = context.once(find_odd_links)
    try:
        plans = list(plans_on(context))
        shortest = plans[-1]
    except InputError:
        if not (plans := [plan for edges in odd for plan in plans_without(edges)]):
            raise
        shortest = CollectivePlan(context.on_shortest_paths, collective, groups, gating=gating)
    if not plans[0].candidates:
        return plans[0]
    plans += _quicker([plan for edges in odd for plan in plans_without(edges)], plans)
    comm = plans[0].communicator
    # On scale-up links alone, balancing has already found the best routes.
    if (comm.nodes > 1 or comm.inner_step_shares[0]) and context.once(_is_worth_searching):
        if context.once(_is_worth_relaying):
            _try_relays(plans, plans_without)
        _search(plans, plans_without, context.once(_colour_links))
    for plan in plans:
        plan.shortest = None if plan is shortest else shortest
    plans[0].alternatives = plans[1:]
    return plans[0]


def _quicker(
    others: list[CollectivePlan], plans: list[CollectivePlan], sizes: Floats = _SIZES_BYTES
) -> list[CollectivePlan]:
    if not others:
        return []
    best = np.min([plan.times_us(sizes) for plan in plans], axis=0)
    return [plan for plan in others if (_GAIN * plan.times_us(sizes) < best).any()]


def _try_relays(plans: list[CollectivePlan], without: _PlansWithout) -> None:
    """Add the plans that gain bandwidth by hosts that relay, and so go round a thin plane."""
    idle = [plan.context.ignored for plan in plans if plan.communicator.nodes > 1]
    for edges in {own.tobytes(): own for own in idle}.values():
        plans += _quicker(without(edges, True), plans, _SIZES_BYTES[-1:])


def _search(plans: list[CollectivePlan], without: _PlansWithout, colours: Hashes) -> None:
    """Add the plans that gain by leaving out one link, the likeliest first, and then one more."""
    tried: set[frozenset[int]] = set()
    bases = [min(plans, key=lambda plan: plan.own_time_us(_SIZES_BYTES[-1])), plans[0]]
    while bases:
        base = bases.pop(0)
        for edge in _suspects(base, colours):
            edges = frozenset([*base.context.ignored.tolist(), edge])
            if len(tried) == MAX_TRIALS:
                return
            if edges not in tried:
                tried.add(edges)
                gains = _quicker(without(np.array(sorted(edges)), base.context.relays), plans)
                plans += gains
                if gains:
                    bases = [gains[0], base, *bases]
                    break


def _suspects(plan: CollectivePlan, colours: Hashes) -> list[int]:
    """Return links of different kinds: the busiest, the longest, and NICs' second ports."""
    graph, context = plan.fabric.graph, plan.context
    busy = plan.contention(plan.best_schedule(_SIZES_BYTES[-1])).by_edge()
    delay = context.delay_us.max(axis=0) * (busy > 0)
    outward = graph.carries & (graph.tier == SCALE_OUT)
    ports = np.bincount(np.r_[graph.a[outward], graph.b[outward]], minlength=plan.fabric.size)
    has_several = graph.ends_network & (ports > 1)
    order = np.lexsort((colours, -(busy / busy.max()).round(6)))
    order = order[np.sort(np.unique(colours[order], return_index=True)[1])]
    reasons = (
        (delay == delay.max()) & (delay > _LONG * np.median(delay[busy > 0])),
        busy >= _NEARLY_BUSIEST * busy.max(),
        outward & (has_several[graph.a] | has_several[graph.b]) & (busy > 0),
    )
    return [edge for marked in reasons for edge in order[marked[order]][:_EACH_REASON].tolist()]


def _colour_parts(context: RoutingContext) -> Hashes:
    """Give parts that are wired alike one colour.

    Colours break the search's ties, so parts without traffic, such as panels, have no say in them.
    """
    fabric, graph = context.fabric, context.fabric.graph
    live, colours = graph.carries, hash_rows(fabric.components.kind)
    wired, ends = np.unique(np.r_[graph.a[live], graph.b[live]], return_inverse=True)
    wires = hash_rows(graph.tier[live], graph.capacity_GBps[live])
    a, b = ends.reshape(2, -1)
    colours[wired] = refine_colours(colours[wired], a, b, wires)
    return colours


def _colour_links(context: RoutingContext) -> Hashes:
    graph, colours = context.fabric.graph, context.once(_colour_parts)
    return hash_rows(colours[graph.a] + colours[graph.b], graph.tier, graph.capacity_GBps)


def _is_worth_searching(context: RoutingContext) -> bool:
    """Whether the design is small and adaptive, and its GPUs are not all wired alike."""
    fabric = context.fabric
    if fabric.design.traffic.routing != "adaptive":
        return False
    if count_carrying(fabric) > MAX_SEARCHED_LINKS:
        return False
    return len(np.unique(context.once(_colour_parts)[fabric.gpus])) > 1


def _is_worth_relaying(context: RoutingContext) -> bool:
    """Whether the design is tiny, some node has a choice of ports, and nodes differ in them."""
    graph, tiers = context.fabric.graph, context.fabric.tiers
    if np.count_nonzero(graph.carries) > _MAX_RELAYED_LINKS:
        return False
    outward = graph.carries & (graph.tier == SCALE_OUT)
    island = tiers.island[np.r_[graph.a[outward], graph.b[outward]]]
    rates, is_port = np.tile(graph.capacity_GBps[outward], 2), island != NONE
    if np.bincount(island[is_port]).max(initial=0) < 2:
        return False
    port_GBps = np.bincount(island[is_port], rates[is_port], tiers.islands)
    return bool(np.ptp(port_GBps[tiers.island[context.fabric.gpus]].round(6)) > 0)
