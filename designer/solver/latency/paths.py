"""Describes a path: its terms hop by hop, what software would see, and how sure both are."""

import math
from dataclasses import dataclass, field

import numpy as np

from designer.fabric.fabric import Fabric
from designer.fabric.netlist import NONE
from designer.graph.arrays import Ints
from designer.model import defaults
from designer.model.base import TIERS, Tier
from designer.model.parts import LinkType
from designer.model.quantities import latency
from designer.model.results import NOT_IN_JSON
from designer.model.units import counted
from designer.solver.stand_ins import stand_in_notes

_STAYS_ON = ("scale-up links", "scale-up and host links", "links of any tier")


@dataclass(frozen=True)
class Step:
    """One term of a path's latency: an end, a link or a component passed through."""

    what: str
    """`endpoint`, `link` or `through`."""
    id: str
    ns: float


@dataclass(frozen=True)
class WorstPath:
    """The slowest GPU pair's quickest path: hardware only, at zero load."""

    worst_ns: float | None = None
    path: tuple[str, ...] | None = None
    hops: int | None = None
    tier: Tier | None = None
    steps: tuple[Step, ...] = ()
    software_ns: float | None = None
    """An estimate of what software sees."""
    estimated: bool = False
    explanation: tuple[str, ...] = ()
    path_components: tuple[int, ...] = field(default=(), metadata=NOT_IN_JSON)
    path_links: tuple[int, ...] = field(default=(), metadata=NOT_IN_JSON)


@dataclass(frozen=True)
class Latency(WorstPath):
    """The worst path of all, with the worst among the pairs that each tier joins."""

    tiers: dict[Tier, WorstPath] = field(default_factory=dict)


def describe_path(fabric: Fabric, tier: int, nodes: Ints, edges: Ints) -> WorstPath:
    """Describe a path of the forwarding graph by the cables and components that it really takes."""
    graph = fabric.graph
    links, components, pays = [], [int(nodes[0])], []
    for edge in edges.tolist():
        # Of a circuit's links, only the one that names it pays its type's delay.
        unpaid = graph.link[edge]
        for link, component in graph.walk(edge, components[-1]):
            pays.append(link == unpaid)
            unpaid = NONE if link == unpaid else unpaid
            links.append(link)
            components.append(component)
    runs, parts = fabric.runs.like_of(np.array(links, np.int64)), fabric.components.part[components]
    link_ns = np.where(pays, fabric.run_latency_ns[runs], fabric.runs.classes.delay_ns[runs])
    first_ns, last_ns = fabric.part_endpoint_ns[parts[[0, -1]]].tolist()
    steps = [Step("endpoint", fabric.component_id(nodes[0]), first_ns)]
    terms = links, link_ns.tolist(), components[1:], fabric.part_through_ns[parts[1:]].tolist()
    for link, ns, component, through_ns in zip(*terms, strict=True):
        steps.append(Step("link", fabric.link_name(link), ns))
        steps.append(Step("through", fabric.component_id(component), through_ns))
    steps[-1] = Step("endpoint", steps[-1].id, last_ns)
    total_ns = math.fsum(step.ns for step in steps)
    link_types = (fabric.link_types[number] for number in graph.take(edges).runs_as.tolist())
    overhead_ns = max(map(software_overhead_ns, link_types), default=defaults.LAUNCH_NS)
    unsure = _estimated_specs(fabric, parts.tolist(), runs.tolist())
    return WorstPath(
        worst_ns=total_ns,
        path=tuple(step.id for step in steps[::2]),
        hops=len(edges),
        tier=TIERS[tier],
        steps=tuple(steps),
        software_ns=total_ns + overhead_ns,
        estimated=bool(unsure),
        explanation=(*_explain(tier, steps, unsure), *stand_in_notes(fabric, nodes)),
        path_components=tuple(components),
        path_links=tuple(links),
    )


def software_overhead_ns(link_type: LinkType) -> float:
    """Return what software adds to the hardware's time on a path over a link type.

    Definition: max(LAUNCH_NS, its software latency - the hardware's time through one switch).
    Every transfer has to be started, so a figure that counts only hardware gains nothing.
    """
    hop_ns = defaults.stated_or(link_type.latency_ns, defaults.LINK_LATENCY_NS)
    hardware_ns = 2 * (defaults.ENDPOINT_NS + hop_ns) + defaults.THROUGH_NS["switch"]
    stated_ns = link_type.software_latency_ns or 0.0
    if link_type.tier == "scale-out":
        hardware_ns += 2 * (defaults.THROUGH_NS["nic"] + defaults.LINK_LATENCY_NS)
        stated_ns = defaults.stated_or(link_type.software_latency_ns, defaults.NETWORK_SOFTWARE_NS)
    return max(defaults.LAUNCH_NS, stated_ns - hardware_ns)


def _estimated_specs(fabric: Fabric, parts: list[int], runs: list[int]) -> list[str]:
    """Name the specs on a path that are estimates or defaults. `runs` are classes."""
    classes, examples = fabric.runs.classes, fabric.runs.examples
    keys = ["endpoint_ns", *["latency_ns"] * (len(parts) - 2), "endpoint_ns"]
    unsure = [
        f"{key} of {fabric.part_ids[part]}"
        for part, key in zip(parts, keys, strict=True)
        if fabric.parts[part].is_estimate(key)
    ]
    for run in dict.fromkeys(runs):
        link_type, medium = examples.runs_as[run], classes.medium[run]
        if fabric.link_types[link_type].is_estimate("latency_ns"):
            unsure.append(f"latency_ns of {fabric.link_type_ids[link_type]}")
        if classes.length_m[run] and classes.length_is_default[run]:
            unsure.append("link lengths")
        if medium != NONE:
            used = ("latency_ns", "ns_per_m") if classes.length_m[run] else ("latency_ns",)
            entry, name = fabric.runs.media[medium], fabric.runs.medium_ids[medium]
            unsure += [f"{key} of {name}" for key in used if entry.is_estimate(key)]
        elif classes.length_m[run]:
            unsure.append("the signal speed of links with no medium")
    return list(dict.fromkeys(unsure))


def _explain(tier: int, steps: list[Step], unsure: list[str]) -> tuple[str, ...]:
    def total(what: str) -> str:
        return str(latency(sum(step.ns for step in steps if step.what == what), bool(unsure)))

    hops = len(steps) // 2
    passed = f", {total('through')} in {counted(hops - 1, 'part')} on the way" if hops > 1 else ""
    sentences = (
        f"The quickest path from {steps[0].id} to {steps[-1].id} on {_STAYS_ON[tier]} takes "
        f"{total('endpoint')} in the two GPUs{passed} and {total('link')} on "
        f"{counted(hops, 'link')}.",
        "This is hardware only, one way and at zero load. What software sees is an estimate.",
    )
    return (*sentences, f"Estimates or defaults: {', '.join(unsure)}.") if unsure else sentences
