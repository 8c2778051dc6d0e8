"""Bisection bandwidth of each tier: a real cut, and a proved lower bound on every cut."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from designer.fabric.fabric import Fabric
from designer.fabric.netlist import NONE
from designer.fabric.tiers import SCALE_OUT, SCALE_UP
from designer.graph.arrays import Bools, Ints
from designer.model.base import TIERS, Tier
from designer.model.cache import remember
from designer.model.progress import report_progress
from designer.model.quantities import bandwidth
from designer.model.results import NOT_IN_JSON
from designer.model.units import counted
from designer.solver.bisection.graph import TOLERANCE
from designer.solver.bisection.problems import (
    Problem,
    problem_across,
    problem_inside,
    problem_of_groups,
)
from designer.solver.bisection.solving import bisect
from designer.solver.scopes import UNIT_NOUNS, distinct_scopes, tiers_present
from designer.solver.stand_ins import stand_in_notes

_LINKS_COUNTED = ("scale-up links", "scale-up and host links", "links of every tier")


@dataclass(frozen=True, eq=False)
class Cut:
    """One tier's bisection: a real cut, and a proved lower bound on every cut."""

    GBps: float | None = None
    lower_GBps: float | None = None
    exact: bool | None = None
    tier: Tier | None = None
    side: Sequence[str] | None = None
    """The GPUs on one side."""
    per_gpu_GBps: float | None = None
    oversubscription: float | None = None
    vendor_aggregate_GBps: float | None = None
    """All GPU ports of the tier, both directions added, as vendors quote it."""
    estimated: bool = False
    explanation: tuple[str, ...] = ()
    """How it was computed, a sentence an item."""
    cut_links: Ints = field(default_factory=lambda: np.empty(0, np.int64), metadata=NOT_IN_JSON)
    side_components: Ints = field(
        default_factory=lambda: np.empty(0, np.int64), metadata=NOT_IN_JSON
    )


@dataclass(frozen=True, eq=False)
class Bisection(Cut):
    """The outermost tier's cut, with those of all tiers that are present."""

    tiers: dict[Tier, Cut] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class _Split:
    """The cut of one piece."""

    problem: Problem
    side: Bools
    """Marks the nodes of the smaller side."""
    half: int
    GBps: float
    lower_GBps: float
    proof: str


def solve_bisection(fabric: Fabric) -> Bisection:
    """Return the bisection of every tier that is present; the headline is the outermost.

    Definition: keep the GPUs of each unit together, split the units so that the GPU counts are as
    equal as that allows, put every other component on the side that makes the cut smaller, and
    take the least one-way capacity of any such cut. Of several domains or islands, the one with
    the least cut per GPU of its smaller side is reported.
    Method and cost: see `solving.bisect`, which runs once for each distinct domain or island.
    """
    cuts = {TIERS[tier]: _describe_cut(fabric, tier) for tier in tiers_present(fabric)}
    if not cuts:
        return Bisection(explanation=("With fewer than two GPUs there is no bisection.",))
    headline = [*cuts.values()][-1]
    return Bisection(**vars(headline), tiers=cuts)


def bisection_GBps(fabric: Fabric, steps: int | None = None) -> dict[Tier, tuple[float, float]]:
    """Return only each tier's cut and lower bound, innermost first, for repeated calls.

    `steps` overrides the design's effort; with 0 only the quick methods run.
    """
    steps = fabric.design.effort.bisection_steps if steps is None else steps
    weakest = {tier: _find_weakest(fabric, tier, steps) for tier in tiers_present(fabric)}
    return {TIERS[tier]: (split.GBps, bound) for tier, (split, bound) in weakest.items()}


def _find_weakest(fabric: Fabric, tier: int, steps: int) -> tuple[_Split, float]:
    """Return the split with the least cut per GPU, and a lower bound that holds for every piece."""
    if _is_broken(fabric, tier):
        return _split_groups(problem_of_groups(fabric)), 0.0
    if tier == SCALE_OUT:
        return _weakest_of(tier, [problem_across(fabric)], steps)

    def solve_inside() -> tuple[_Split, float]:
        inner = fabric.graph.inner
        scopes = distinct_scopes(
            fabric, fabric.pieces, tier, lambda rows: inner.take(rows).capacity_GBps
        )
        return _weakest_of(tier, [problem_inside(fabric, tier, own) for own in scopes], steps)

    return remember(f"weakest {TIERS[tier]} cut", (fabric.pieces, steps), solve_inside)


def _weakest_of(tier: int, problems: list[Problem], steps: int) -> tuple[_Split, float]:
    splits = _split_all(tier, problems, steps)
    least = min(split.GBps / split.half for split in splits) * (1 + TOLERANCE)
    weakest = min((s for s in splits if s.GBps / s.half <= least), key=lambda split: split.half)
    bound = weakest.half * min(split.lower_GBps / split.half for split in splits)
    return weakest, weakest.GBps if bound >= weakest.GBps * (1 - 3 * TOLERANCE) else bound


def _split_all(tier: int, problems: list[Problem], steps: int) -> list[_Split]:
    """Split every piece, spending effort only on those that could be the weakest."""
    if len(problems) == 1:
        return [_split(problems[0], steps)]
    splits: list[_Split] = []
    for problem in problems:
        report_progress(f"bisection: {TIERS[tier]}", len(splits) / len(problems))
        splits.append(_split(problem, steps=0))
    least = min(split.GBps / split.half for split in splits)
    for index in np.argsort([split.GBps / split.half for split in splits], kind="stable").tolist():
        split = splits[index]
        if steps and split.lower_GBps < min(split.GBps, least * split.half * (1 + TOLERANCE)):
            splits[index] = split = _split(problems[index], steps)
            least = min(least, split.GBps / split.half)
    return splits


def _is_broken(fabric: Fabric, tier: int) -> bool:
    return tier == SCALE_OUT and fabric.tiers.groups > 1


def _split(problem: Problem, steps: int) -> _Split:
    graph = problem.graph
    found = bisect(graph, problem.is_inside, steps)
    side = found.side if graph.gpus[found.side].sum() == graph.half else ~found.side
    cut = _round_noise(found.cut)
    bound = cut if found.closed else _round_noise(found.lower_bound)
    return _Split(problem, side, graph.half, cut, bound, found.proof)


def _round_noise(GBps: float) -> float:
    """Drop the noise that the order of a sum leaves, so that equal designs give equal results."""
    return float(f"{GBps:.13g}")


def _split_groups(problem: Problem) -> _Split:
    """Part whole groups, which no link joins, as evenly as taking the largest first does."""
    sizes = problem.graph.gpus[:-1]
    is_taken, totals = np.zeros(len(sizes), bool), [0, 0]
    for index in np.argsort(-sizes, kind="stable").tolist():
        is_taken[index] = taken = totals[1] < totals[0]
        totals[taken] += int(sizes[index])
    side = np.append(is_taken if totals[1] <= totals[0] else ~is_taken, False)
    return _Split(problem, side, min(totals), 0.0, 0.0, "")


class _Crossing(NamedTuple):
    """The edges of a cut."""

    links: Ints
    class_sizes: Ints
    is_held_back: bool
    """Some NIC's port counts for less than its rate."""


def _find_crossing(fabric: Fabric, split: _Split) -> _Crossing:
    graph, problem = fabric.graph, split.problem
    crosses = split.side.take(problem.graph.a) != split.side.take(problem.graph.b)
    if not split.GBps:
        crosses[:] = False
    inner = problem.inner[crosses[: len(problem.inner)]]
    outer = problem.outer[crosses[len(problem.inner) :]]
    edges, is_held_back = graph.edges_of_inner(inner), False
    if len(outer):
        edges = np.concatenate([edges, graph.outer_edges.take(outer)])
        passable_GBps, capacity_GBps = graph.outer_passable_GBps, graph.outer.capacity_GBps
        is_held_back = (
            passable_GBps is not capacity_GBps and (passable_GBps < capacity_GBps)[outer].any()
        )
    links = np.sort(graph.link.take(edges), kind="stable")
    if graph.circuits:
        links = np.unique(links)
    sizes = np.bincount(graph.like.take(edges), minlength=len(graph.classes.count))
    return _Crossing(links, sizes, is_held_back)


def _describe_cut(fabric: Fabric, tier: int) -> Cut:
    split, bound = _find_weakest(fabric, tier, fabric.design.effort.bisection_steps)
    problem, crossing = split.problem, _find_crossing(fabric, split)
    ports_GBps, ends = _ports(fabric, tier, problem)
    offered_GBps = ports_GBps * split.half / len(problem.gpus)
    types = set(fabric.graph.classes.runs_as[crossing.class_sizes > 0].tolist())
    stand_ins = stand_in_notes(fabric, ends, "ports")
    has_estimate = any(fabric.link_types[index].is_estimate("bandwidth_GBps") for index in types)
    estimated = has_estimate or bool(stand_ins)
    return Cut(
        GBps=split.GBps,
        lower_GBps=bound,
        exact=bound == split.GBps,
        tier=TIERS[tier],
        side=fabric.component_ids(problem.gpus[split.side.take(problem.gpu_node)]),
        per_gpu_GBps=_round_noise(split.GBps / split.half),
        oversubscription=_round_noise(offered_GBps / split.GBps) if split.GBps else None,
        vendor_aggregate_GBps=_round_noise(2 * ports_GBps),
        estimated=estimated,
        explanation=(*_explain(fabric, tier, split, bound, crossing, estimated), *stand_ins),
        cut_links=crossing.links,
        side_components=problem.components[split.side.take(problem.node)],
    )


def _ports(fabric: Fabric, tier: int, problem: Problem) -> tuple[float, Ints]:
    """Return what all units together can send into a tier, and parts like all that it joins."""
    if tier == SCALE_OUT:
        outer, uplinks, island = fabric.graph.outer, fabric.uplinks, fabric.tiers.island
        is_offered = island.take(uplinks.near) != NONE
        # An edge that ends in the island where it starts leads nowhere.
        ports = np.flatnonzero(uplinks.member == uplinks.far_member)
        rows = outer.take(uplinks.row[ports])
        is_offered[ports] &= island[rows.a] != island[rows.b]
        GBps = uplinks.capacity_GBps[is_offered].sum()
        examples = fabric.graph.examples
        own = examples.carries & (examples.tier == SCALE_OUT)
        return float(GBps), np.append(examples.a[own], examples.b[own])
    edges = fabric.graph.inner.take(problem.inner)
    edges = edges.take(edges.tier == tier)
    if tier == SCALE_UP:
        is_gpu = fabric.is_kind("gpu")
        ends_in_units = is_gpu.take(edges.a).astype(float) + is_gpu.take(edges.b)
    else:
        a, b = fabric.tiers.domain.take(edges.a), fabric.tiers.domain.take(edges.b)
        ends_in_units = (a != b) * ((a != NONE).astype(float) + (b != NONE))
    return float((edges.capacity_GBps * ends_in_units).sum()), np.append(edges.a, edges.b)


def _explain(
    fabric: Fabric, tier: int, split: _Split, bound: float, crossing: _Crossing, estimated: bool
) -> tuple[str, ...]:
    if _is_broken(fabric, tier):
        return (f"The GPUs form {fabric.tiers.groups:,} groups with no path between them.",)
    gpus = split.problem.gpus
    units = counted(len(split.problem.graph.units), UNIT_NOUNS[tier])
    sentences = []
    if len(gpus) < len(fabric.gpus):
        sentences.append(
            f"No {UNIT_NOUNS[tier + 1]} was found with less cut per GPU than that of "
            f"{fabric.component_id(gpus[0])}."
        )
    cables = counted(int(fabric.graph.classes.count @ crossing.class_sizes), "link")
    sentences += [
        f"{units} are split into {split.half:,} and {len(gpus) - split.half:,} GPUs, counting "
        f"{_LINKS_COUNTED[tier]}, with every other part on the side that makes the cut smaller.",
        f"The cut crosses {cables}: {bandwidth(split.GBps, estimated)} one way, at nominal rates.",
    ]
    if crossing.is_held_back:
        sentences.append("A NIC does not relay, so a port counts for no more than its host links.")
    if bound == split.GBps:
        return (*sentences, f"No cut is smaller. {split.proof}")
    proof = f" {split.proof}" if bound >= split.lower_GBps * (1 - TOLERANCE) else ""
    return (
        *sentences,
        f"A smaller cut may exist, but none below {bandwidth(bound, estimated)}.{proof}",
        "Raise effort.bisection_steps to search further.",
    )
