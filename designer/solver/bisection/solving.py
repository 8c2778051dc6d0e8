"""Bisects one graph, by the cheapest methods that settle it."""

import math
from dataclasses import replace
from functools import cached_property
from itertools import chain

import numpy as np

from designer.graph.arrays import Bools, Content, Floats, Ints, digest
from designer.graph.orbits import find_orbits
from designer.model.cache import remember
from designer.solver.bisection import enumeration, search
from designer.solver.bisection.branching import BRANCHING_PROOF, branch_and_bound
from designer.solver.bisection.brute_force import (
    LISTED_NODES,
    MAX_SPARE_NODES,
    best_of_all_sides,
    brute_force_work,
)
from designer.solver.bisection.graph import CutGraph, Interval
from designer.solver.bisection.hierarchy import Hierarchy, find_hierarchy, hops_from
from designer.solver.bisection.hub_flow import HUB_PROOF, contract_nodes, hub_flow_bound
from designer.solver.bisection.multicommodity import (
    PAIR_PROOF,
    PairRouting,
    routing_bound_estimate,
    routing_work,
)
from designer.solver.bisection.reduction import merge_twins, reduce_graph
from designer.solver.bisection.spectral import SPECTRAL_PROOF, spectral_bound, spectral_work
from designer.solver.bisection.tree_dp import (
    TREE_PROOF,
    Grouping,
    as_layers,
    as_tree,
    tree_dp_bound,
)

_TRIED_ALL = "Every split was tried."

# Work is counted in sums, of about a nanosecond each. One step of effort lets a method do:
_WORK_PER_STEP = 1_500_000
_ENUMERATION_WORK_PER_STEP = 70_000_000  # if it enumerates a small graph, which makes it exact;
_FULL_PROOF_WORK_PER_STEP = 20_000_000  # if small layers or symmetry let it cover the whole graph.
# At any effort, the one method that proves a regular design (a tree, a full mesh) may do this.
_BASE_PROOF_WORK = 2_000_000_000
# At any effort, the multicommodity bound may do this: it is all that a torus has.
_BASE_ROUTING_WORK = 30 * _WORK_PER_STEP
# Routing from every unit for less than this is quicker than looking for symmetry.
_MIN_WORK_FOR_SYMMETRY = 5 * _WORK_PER_STEP

# Sizes of the graph after merging.
_MAX_TINY_NODES = 20  # Enumerated at once: 2^20 / 5 sums.
_MAX_ALWAYS_EXACT_UNITS = 16  # Enumerated at any effort above 0, whatever the work.
_MAX_SMALL_UNITS = 32  # "Small": worth seconds of enumeration or branching.
_MIN_DENSITY = 1 / 8  # Edges / nodes², above which the spectral bound is tried early.

# Lower bound / cut. Below the first, a layered graph also gets the methods for general graphs.
# Above the second, as on a tree with a few cables lost, closing the gap is not worth seconds.
_WIDE_GAP_RATIO = 0.95
_NARROW_GAP_RATIO = 0.97

# Branch and bound.
_MAX_BRANCHING_EDGES = 2000
_MAX_SPARSE_EDGES_PER_NODE = 5  # A small graph this sparse starts branching at once;
_ROOT_STEPS_PER_EDGE = 3  # any other first pays this for the linear programme at the root.
_BRANCH_EDGES_PER_STEP = 5000  # A step buys this / edges nodes of the search tree.
_MAX_STEPS_BEFORE_BRANCHING = 100  # All that the heuristics get where branching will finish.

# More cannot be waited for, and would no longer fit the counters.
_MAX_STEPS = 10**9
_MAX_KEPT = 256
_MAX_EDGES_TO_DIGEST = 100_000


def bisect(graph: CutGraph, is_inside: Bools, steps: int) -> Interval:
    """Return a balanced cut of a connected graph, and a lower bound on all of them.

    `is_inside` marks the units and the free nodes that belong to one; it guides the search only.
    Method: merge what can be merged without loss, then alternate cuts and bounds, cheapest first,
    until they meet or the steps are spent.
    Cost: near linear for trees of switches, healthy or not; exponential up to 32 units.
    """

    def solve() -> Interval:
        return _Bisector(graph, is_inside, min(steps, _MAX_STEPS)).run()

    arrays = graph.gpus, graph.a, graph.b, graph.capacity, is_inside
    if len(graph.a) > _MAX_EDGES_TO_DIGEST:
        return remember("large cut", Content(*arrays, steps), solve)
    return remember("cuts", (digest(*arrays), steps), solve, _MAX_KEPT)


class _Bisector:
    def __init__(self, graph: CutGraph, is_inside: Bools, steps: int) -> None:
        self._whole, self._is_inside, self._steps = graph, is_inside, steps
        self._layered, self._layered_place = merge_twins(graph)
        self._graph, self._place = reduce_graph(self._layered)
        self._found = Interval(np.zeros(self._graph.size, bool))
        self._routing: PairRouting | None = None
        self._work = steps * _WORK_PER_STEP

    def run(self) -> Interval:
        """Climb the ladder until cut and bound meet. docs/bisection.md has a row for each rung."""
        for method in (
            self._enumerate_tiny_graph,
            # Layers of switches.
            self._cut_along_hierarchy,
            self._bound_by_hub_flow,
            self._solve_tree_by_dp,
            self._bound_by_dp_on_switch_counts,
            self._bound_by_dp_on_switch_subsets,
            # Any graph, in polynomial time.
            self._bound_dense_graph_by_spectrum,
            self._bound_by_multicommodity_flow,
            self._bound_by_spectrum,
            # As far as the effort allows.
            self._enumerate_splits,
            self._search_for_cuts,
            self._enumerate_with_spares,
            self._improve_multicommodity_flow,
            self._branch_and_bound,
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
        if np.count_nonzero(self._is_inside) == len(self._whole.units):
            # Twins are then equally far from the units.
            return find_hierarchy(self._layered, hops_from(self._layered, self._layered.gpus > 0))
        height = np.zeros(self._layered.size, np.int64)
        np.maximum.at(height, self._layered_place, self._whole_height)
        return find_hierarchy(self._layered, height)

    @property
    def _is_small(self) -> bool:
        return len(self._graph.units) <= _MAX_SMALL_UNITS

    @property
    def _heuristic_work(self) -> int:
        """What each method that may never finish gets; little, where branching will finish."""
        will_branch = self._is_small and len(self._graph.a) <= _MAX_BRANCHING_EDGES
        steps = min(self._steps, _MAX_STEPS_BEFORE_BRANCHING) if will_branch else self._steps
        return steps * _WORK_PER_STEP

    def _offer_lower_bound(self, bound: float, proof: str) -> None:
        self._found.offer_lower_bound(self._graph, bound, proof)

    def _try_scores(self, scores: Floats) -> None:
        self._found.offer_cut(self._graph, search.cut_by_scores(self._graph, scores))

    def _enumerate_tiny_graph(self) -> None:
        """Exact: two units take one maximum flow, and a tiny graph takes brute force."""
        graph, found = self._graph, self._found
        if len(graph.units) == 2:
            self._try_scores(graph.gpus[graph.units].astype(float))
            self._offer_lower_bound(found.cut, _TRIED_ALL)
        elif graph.size <= _MAX_TINY_NODES:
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
        """Cut: keep leaves and pods whole, taking those with the least uplink per GPU first."""
        self._try_scores(self._hierarchy.weakest_first(self._layered))

    def _bound_by_hub_flow(self) -> None:
        """Bound, tight on a non-blocking tree; and a cut round the units that send least."""
        hierarchy = self._hierarchy
        if hierarchy.is_layered:
            bound, sent = hub_flow_bound(self._layered, hierarchy)
            self._offer_lower_bound(bound, HUB_PROOF)
            if not self._found.closed:
                self._try_scores(sent)

    def _solve_tree_by_dp(self) -> None:
        """Exact where merging has left a plain tree, as it does of a healthy tapered one."""
        grouping = as_tree(self._graph)
        if grouping and grouping.work(self._graph) <= _BASE_PROOF_WORK + self._work:
            self._run_dp(self._graph, grouping)

    def _bound_by_dp_on_switch_counts(self) -> None:
        """Bound and cut for uneven layers, by how many switches of a group are on each side."""
        allowed = self._work + (_BASE_PROOF_WORK if self._has_wide_gap else 0)
        if allowed == 0 or not self._hierarchy.is_layered:
            return
        # Counting nodes says most about a group when they are alike, as they are before merging.
        hierarchy = find_hierarchy(self._whole, self._whole_height)
        grouping = as_layers(self._whole, hierarchy)
        if grouping is None or grouping.work(self._whole) > allowed:
            return
        if graph := contract_nodes(self._whole.contract(np.arange(self._whole.size)), hierarchy):
            self._run_dp(graph, grouping)

    def _bound_by_dp_on_switch_subsets(self) -> None:
        """The same by which switches are, which is tighter but exponential in a group's size."""
        if self._steps == 0 or not self._hierarchy.is_layered:
            return
        grouping = as_layers(self._layered, self._hierarchy, names_nodes=True)
        is_narrow = self._found.lower_bound >= _NARROW_GAP_RATIO * self._found.cut
        step = _WORK_PER_STEP if is_narrow else _FULL_PROOF_WORK_PER_STEP
        if grouping is None or grouping.work(self._layered) > self._steps * step:
            return
        if graph := contract_nodes(self._layered, self._hierarchy):
            self._run_dp(graph, grouping)

    def _run_dp(self, graph: CutGraph, grouping: Grouping) -> None:
        bound, chosen = tree_dp_bound(graph, grouping)
        self._offer_lower_bound(bound, TREE_PROOF)
        self._try_scores(np.where(chosen, 0.0, 1.0))

    @property
    def _has_wide_gap(self) -> bool:
        return self._found.lower_bound < _WIDE_GAP_RATIO * self._found.cut

    @property
    def _is_dense(self) -> bool:
        return len(self._graph.a) > _MIN_DENSITY * self._graph.size**2

    @cached_property
    def _spectral_bound(self) -> float:
        return spectral_bound(self._graph)

    def _bound_dense_graph_by_spectrum(self) -> None:
        """Bound, tight on a full mesh, where routing every pair would be slow."""
        if self._is_dense and spectral_work(self._graph) <= _BASE_PROOF_WORK + self._work:
            self._offer_lower_bound(self._spectral_bound, SPECTRAL_PROOF)

    def _bound_by_spectrum(self) -> None:
        """Bound for expanders, such as random graphs."""
        if self._has_wide_gap and spectral_work(self._graph) <= self._work:
            self._offer_lower_bound(self._spectral_bound, SPECTRAL_PROOF)

    def _bound_by_multicommodity_flow(self) -> None:
        """Bound, tight on even tori and hypercubes; and cuts across the busiest edge."""
        if self._hierarchy.is_layered and not self._has_wide_gap:
            return
        graph, orbits = self._graph, None
        allowed = _BASE_ROUTING_WORK + self._work
        if routing_work(graph, len(graph.units)) > _MIN_WORK_FOR_SYMMETRY:
            orbits = find_orbits(graph.gpus, graph.a, graph.b, graph.capacity)
            sources = len(np.unique(orbits.node[graph.units]))
            work = routing_work(graph, sources)
            if 2 * sources <= len(graph.units) and work <= self._steps * _FULL_PROOF_WORK_PER_STEP:
                allowed = max(allowed, work)  # A sample proves only its share of the bound.
            if work > spectral_work(graph):
                self._bound_by_spectrum()
                if self._found.lower_bound >= routing_bound_estimate(graph):
                    return
        self._routing = PairRouting(graph, allowed, orbits)
        self._offer_lower_bound(self._routing.lower_bound, PAIR_PROOF)
        planes = search.scores_across_edges(graph, self._routing.busiest_edge)
        through_holes = search.scores_opposite_damage(graph)
        for scores in chain(planes, search.scores_from_walls(graph), through_holes):
            if self._found.closed:
                break
            self._try_scores(scores)

    def _enumerate_splits(self) -> None:
        """Exact: try every split in the cheapest of three ways, if any is within the effort."""
        if self._steps == 0:
            return
        graph, found = self._graph, self._found
        allowed = self._steps * (_ENUMERATION_WORK_PER_STEP if self._is_small else _WORK_PER_STEP)
        by_nodes = by_switches = by_flows = math.inf
        if graph.size <= LISTED_NODES:
            by_nodes = brute_force_work(graph.size)
        if enumeration.can_sort_units(graph):
            by_switches = enumeration.switch_sides_work(graph)
        splits = enumeration.splits_to_try(graph)
        if splits is not None:
            by_flows = enumeration.splits_work(graph, splits)
        least = min(by_nodes, by_switches, by_flows)
        if least > allowed and len(graph.units) > _MAX_ALWAYS_EXACT_UNITS:
            return
        if least == by_nodes:
            self._try_all_sides()
        elif least == by_switches:
            self._try_scores(enumeration.best_of_switch_sides(graph, found.cut))
        elif splits is not None:
            found.offer_cut(graph, enumeration.best_of_splits(graph, splits))
        self._offer_lower_bound(found.cut, _TRIED_ALL)

    def _enumerate_with_spares(self) -> None:
        """Exact just past brute force's size. The search's cut rules out most of the work."""
        work = self._steps * _ENUMERATION_WORK_PER_STEP
        has_few_spares = 0 < self._graph.size - LISTED_NODES <= MAX_SPARE_NODES
        if self._is_small and has_few_spares and work >= brute_force_work(LISTED_NODES):
            self._try_all_sides(work)

    def _search_for_cuts(self) -> None:
        """Cut: simulated bifurcation and then swaps, from one seed after another."""
        graph, found = self._graph, self._found
        rounds = self._heuristic_work // search.annealing_work(graph)
        if self._hierarchy.is_layered and not self._has_wide_gap:
            rounds //= 4  # Following the layers has nearly always found the best cut already.
        for seed in range(max(rounds, min(self._steps, 1))):
            side = search.cut_by_scores(graph, search.score_by_annealing(graph, seed))
            found.offer_cut(graph, search.swap_units(graph, side))
            if found.closed:
                return

    def _improve_multicommodity_flow(self) -> None:
        """Bound: move the flow off its busiest edges, a Frank-Wolfe step at a time."""
        routing, found = self._routing, self._found
        if routing is None:
            return
        for _ in range(self._heuristic_work // routing.work):
            routing.improve()
            self._offer_lower_bound(routing.lower_bound, PAIR_PROOF)
            if found.closed:
                return

    def _branch_and_bound(self) -> None:
        """Exact if the integer programme finishes; else its bound and its best cut."""
        graph, found = self._graph, self._found
        is_quick = self._is_small and len(graph.a) <= _MAX_SPARSE_EDGES_PER_NODE * graph.size
        spare_steps = self._steps if is_quick else self._steps - _ROOT_STEPS_PER_EDGE * len(graph.a)
        if spare_steps <= 0 or len(graph.a) > _MAX_BRANCHING_EDGES:
            return
        nodes = spare_steps * _BRANCH_EDGES_PER_STEP // len(graph.a)
        bound, scores = branch_and_bound(graph, found.cut, nodes)
        self._offer_lower_bound(bound, BRANCHING_PROOF)
        if scores is not None:
            self._try_scores(scores)
