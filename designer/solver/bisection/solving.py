"""Bisects one graph, by the cheapest methods that settle it."""

import math
from dataclasses import replace
from functools import cached_property

import numpy as np

from designer.graph.arrays import Bools, Floats, Ints
from designer.graph.orbits import find_orbits
from designer.model.cache import remember
from designer.solver.bisection import enumeration, search
from designer.solver.bisection.branching import BRANCHING_PROOF, branch_and_bound
from designer.solver.bisection.brute_force import LISTED_NODES, MAX_SPARE_NODES, best_of_all_sides
from designer.solver.bisection.graph import CutGraph, Interval
from designer.solver.bisection.hierarchy import Hierarchy, find_hierarchy, hops_from
from designer.solver.bisection.hub_flow import HUB_PROOF, contract_nodes, hub_flow_bound
from designer.solver.bisection.multicommodity import (
    PAIR_PROOF,
    PairRouting,
    routing_bound_estimate,
    routing_work,
)
from designer.solver.bisection.reduction import merge_twins, reduced
from designer.solver.bisection.spectral import SPECTRAL_PROOF, spectral_bound, spectral_work
from designer.solver.bisection.tree_dp import (
    TREE_PROOF,
    Grouping,
    as_layers,
    as_tree,
    tree_dp_bound,
)

ALWAYS_EXACT_UNITS = 16
CLOSABLE_UNITS = 32
_TRIED_ALL = "Every split was tried."

# Work is counted in sums, of about a nanosecond each. One step allows each method this many.
_STEP = 1_500_000
# What a graph of up to CLOSABLE_UNITS gets instead, since its answer can be made exact.
_CLOSING_STEP = 70_000_000
# What a method gets where small layers or symmetry let it cover the whole graph.
_REGULAR_STEP = 20_000_000
# What a method gets at any effort where it is the only proof of a regular design.
_ALWAYS_ALLOWED = 2_000_000_000
_MIN_ROUTING_STEPS = 30
_WORTH_FINDING_SYMMETRY = 5 * _STEP
# A floor above this share of the cut is not worth a method that suits other kinds of graph.
_FAR_OFF = 0.95
# Above this share, as on a tree with a few cables lost, closing the gap is not worth seconds.
_NEAR_ENOUGH = 0.97
_STEPS_BEFORE_BRANCHING = 100
_QUICK_NODES = 20
_MAX_EDGES_TO_BRANCH = 2000
# More cannot be waited for, and would no longer fit the counters.
_MAX_STEPS = 10**9
_MAX_KEPT = 256


def bisect(graph: CutGraph, is_inside: Bools, steps: int) -> Interval:
    """Return a balanced cut of a connected graph, and a floor under all of them.

    `is_inside` marks the units and the free nodes that belong to one; it guides the search only.
    Method: merge what can be merged without loss, then alternate cuts and floors, cheapest first,
    until they meet or the steps are spent.
    Cost: near linear for trees of switches, healthy or not; exponential up to 32 units.
    """
    key = graph.key() + np.packbits(is_inside).tobytes() + b"%d" % steps
    return remember(
        "cuts", key, lambda: _Bisector(graph, is_inside, min(steps, _MAX_STEPS)).run(), _MAX_KEPT
    )


class _Bisector:
    def __init__(self, graph: CutGraph, is_inside: Bools, steps: int) -> None:
        self._whole, self._is_inside, self._steps = graph, is_inside, steps
        self._layered, self._layered_place = merge_twins(graph)
        self._graph, self._place = reduced(self._layered)
        self._found = Interval(np.zeros(self._graph.size, bool))
        self._routing: PairRouting | None = None

    def run(self) -> Interval:
        for method in (
            self._enumerate_if_tiny,
            self._cut_along_hierarchy,
            self._route_to_hubs,
            self._work_up_tree,
            self._work_up_layers,
            self._work_up_small_layers,
            self._bound_if_dense,
            self._route_pairs,
            self._bound_by_spectrum,
            self._enumerate,
            self._search,
            self._enumerate_with_spares,
            self._spread_routes,
            self._branch,
        ):
            method()
            if self._found.closed:
                break
        return replace(self._found, side=self._found.side[self._place[self._layered_place]])

    @cached_property
    def _whole_height(self) -> Ints:
        return hops_from(self._whole, self._is_inside)

    @cached_property
    def _hierarchy(self) -> Hierarchy:
        height = np.zeros(self._layered.size, np.int64)
        np.maximum.at(height, self._layered_place, self._whole_height)
        return find_hierarchy(self._layered, height)

    @property
    def _is_closable(self) -> bool:
        return len(self._graph.units) <= CLOSABLE_UNITS

    @property
    def _heuristic_work(self) -> int:
        """What each method that may never finish gets; little, where branching will finish."""
        will_branch = self._is_closable and len(self._graph.a) <= _MAX_EDGES_TO_BRANCH
        return _STEP * (min(self._steps, _STEPS_BEFORE_BRANCHING) if will_branch else self._steps)

    def _offer_lower_bound(self, floor: float, proof: str) -> None:
        self._found.offer_lower_bound(self._graph, floor, proof)

    def _try_scores(self, scores: Floats) -> None:
        self._found.offer_cut(self._graph, search.cut_by_scores(self._graph, scores))

    def _enumerate_if_tiny(self) -> None:
        graph, found = self._graph, self._found
        if len(graph.units) == 2:
            self._try_scores(graph.gpus[graph.units].astype(float))
            self._offer_lower_bound(found.cut, _TRIED_ALL)
        elif graph.size <= _QUICK_NODES:
            self._try_all_sides()

    def _try_all_sides(self, work: float = math.inf) -> None:
        graph, found, ceiling = self._graph, self._found, np.inf
        # A cut far below the last ceiling may have been picked out by rounding, so look again.
        while ceiling == np.inf or found.cut < ceiling / 1000:
            ceiling = min(found.cut, float(graph.capacity.sum()))
            side = best_of_all_sides(graph, ceiling, work)
            if side is None:
                return
            found.offer_cut(graph, side)
        self._offer_lower_bound(found.cut, _TRIED_ALL)

    def _cut_along_hierarchy(self) -> None:
        self._try_scores(self._hierarchy.weakest_first(self._layered))

    def _route_to_hubs(self) -> None:
        hierarchy = self._hierarchy
        if hierarchy.is_layered:
            floor, sent = hub_flow_bound(self._layered, hierarchy)
            self._offer_lower_bound(floor, HUB_PROOF)
            if not self._found.closed:
                self._try_scores(sent)

    def _work_up_tree(self) -> None:
        grouping = as_tree(self._graph)
        if grouping and grouping.work(self._graph) <= _ALWAYS_ALLOWED + self._steps * _STEP:
            self._work_up(self._graph, grouping)

    def _work_up_layers(self) -> None:
        allowed = self._steps * _STEP + _ALWAYS_ALLOWED * self._is_far_off
        if allowed == 0 or not self._hierarchy.is_layered:
            return
        # Counting nodes says most about a group when they are alike, as they are before merging.
        hierarchy = find_hierarchy(self._whole, self._whole_height)
        grouping = as_layers(self._whole, hierarchy)
        if grouping is None or grouping.work(self._whole) > allowed:
            return
        if graph := contract_nodes(self._whole, hierarchy):
            self._work_up(graph, grouping)

    def _work_up_small_layers(self) -> None:
        if self._steps == 0 or not self._hierarchy.is_layered:
            return
        grouping = as_layers(self._layered, self._hierarchy, names_nodes=True)
        step = _REGULAR_STEP if self._found.floor < _NEAR_ENOUGH * self._found.cut else _STEP
        if grouping is None or grouping.work(self._layered) > self._steps * step:
            return
        if graph := contract_nodes(self._layered, self._hierarchy):
            self._work_up(graph, grouping)

    def _work_up(self, graph: CutGraph, grouping: Grouping) -> None:
        floor, chosen = tree_dp_bound(graph, grouping)
        self._offer_lower_bound(floor, TREE_PROOF)
        self._try_scores(np.where(chosen, 0.0, 1.0))

    @property
    def _is_far_off(self) -> bool:
        return self._found.floor < _FAR_OFF * self._found.cut

    @property
    def _is_dense(self) -> bool:
        return 8 * len(self._graph.a) > self._graph.size**2

    @cached_property
    def _spectral_bound(self) -> float:
        return spectral_bound(self._graph)

    def _bound_if_dense(self) -> None:
        if self._is_dense and spectral_work(self._graph) <= _ALWAYS_ALLOWED + self._steps * _STEP:
            self._offer_lower_bound(self._spectral_bound, SPECTRAL_PROOF)

    def _bound_by_spectrum(self) -> None:
        if self._is_far_off and spectral_work(self._graph) <= self._steps * _STEP:
            self._offer_lower_bound(self._spectral_bound, SPECTRAL_PROOF)

    def _route_pairs(self) -> None:
        if self._hierarchy.is_layered and not self._is_far_off:
            return
        graph, orbits = self._graph, None
        allowed = (_MIN_ROUTING_STEPS + self._steps) * _STEP
        if routing_work(graph, len(graph.units)) > _WORTH_FINDING_SYMMETRY:
            orbits = find_orbits(graph.gpus, graph.a, graph.b, graph.capacity)
            sources = len(np.unique(orbits.node[graph.units]))
            work = routing_work(graph, sources)
            if 2 * sources <= len(graph.units) and work <= self._steps * _REGULAR_STEP:
                allowed = max(allowed, work)  # A sample proves only its own share of the floor.
            if work > spectral_work(graph):
                self._bound_by_spectrum()
                if self._found.floor >= routing_bound_estimate(graph):
                    return
        self._routing = PairRouting(graph, allowed, orbits)
        self._offer_lower_bound(self._routing.floor, PAIR_PROOF)
        for scores in search.scores_across_edges(graph, self._routing.busiest_edge):
            if self._found.closed:
                break
            self._try_scores(scores)

    def _enumerate(self) -> None:
        """Try every split in the cheapest way, if any is within the effort."""
        if self._steps == 0:
            return
        graph, found = self._graph, self._found
        units, free = len(graph.units), min(graph.size - len(graph.units), 60)
        allowed = self._steps * (_CLOSING_STEP if self._is_closable else _STEP)
        by_nodes = by_switches = by_flows = math.inf
        if graph.size <= LISTED_NODES:
            by_nodes = 2**graph.size / 5
        if enumeration.can_sort_units(graph):
            by_switches = 2**free * 8 * graph.size
        splits = enumeration.splits_to_try(graph)
        if splits is not None:
            by_flows = len(splits) * 300 * len(graph.a)
        least = min(by_nodes, by_switches, by_flows)
        if least > allowed and units > ALWAYS_EXACT_UNITS:
            return
        if least == by_nodes:
            self._try_all_sides()
        elif least == by_switches:
            self._try_scores(enumeration.best_of_switch_sides(graph, found.cut))
        elif splits is not None:
            found.offer_cut(graph, enumeration.best_of_splits(graph, splits))
        self._offer_lower_bound(found.cut, _TRIED_ALL)

    def _enumerate_with_spares(self) -> None:
        """This follows the search, since a good cut rules out most sides of the spare nodes."""
        work = self._steps * _CLOSING_STEP
        has_few_spares = 0 < self._graph.size - LISTED_NODES <= MAX_SPARE_NODES
        if self._is_closable and has_few_spares and work >= 2**LISTED_NODES / 5:
            self._try_all_sides(work)

    def _search(self) -> None:
        graph, found = self._graph, self._found
        rounds = self._heuristic_work // search.annealing_work(graph)
        if self._hierarchy.is_layered and not self._is_far_off:
            rounds //= 4  # Following the layers has nearly always found the best cut already.
        for seed in range(max(rounds, min(self._steps, 1))):
            side = search.cut_by_scores(graph, search.annealed_scores(graph, seed))
            found.offer_cut(graph, search.swapped(graph, side))
            if found.closed:
                return

    def _spread_routes(self) -> None:
        routing, found = self._routing, self._found
        if routing is None:
            return
        for _ in range(self._heuristic_work // routing.work):
            routing.improve()
            self._offer_lower_bound(routing.floor, PAIR_PROOF)
            if found.closed:
                return

    def _branch(self) -> None:
        graph, found = self._graph, self._found
        # Large or dense graphs spend seconds before the first branch, so they wait for more effort.
        is_quick = self._is_closable and len(graph.a) <= 5 * graph.size
        spare_steps = self._steps if is_quick else self._steps - 3 * len(graph.a)
        if spare_steps <= 0 or len(graph.a) > _MAX_EDGES_TO_BRANCH:
            return
        floor, scores = branch_and_bound(graph, found.cut, spare_steps * 5000 // len(graph.a))
        self._offer_lower_bound(floor, BRANCHING_PROOF)
        if scores is not None:
            self._try_scores(scores)
