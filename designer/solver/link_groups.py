"""What links draw and cost: per lane, per link, per GB/s and per tier, and over other media."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from designer.fabric.fabric import Fabric
from designer.fabric.netlist import NONE
from designer.fabric.physical.builds import REACH_TOLERANCE, Demand, build_of, link_usd, margin_line
from designer.fabric.physical.channels import reach_class
from designer.fabric.physical.signals import spec_is_estimate
from designer.graph.arrays import Bools, distinct
from designer.model import defaults
from designer.model.base import TIERS
from designer.model.catalog import Catalog
from designer.model.defaults import one_lane_w
from designer.model.design import Design
from designer.model.parts import LinkType, Medium
from designer.model.results import NOT_IN_JSON
from designer.solver.cost import Cost
from designer.solver.cost.hardware import usd_by_run_class
from designer.solver.power import Power


@dataclass(frozen=True)
class LinkRow:
    """Some links together. Watts are lanes and media at both ends; bandwidth is one direction."""

    tier: str
    type: str | None
    medium: str | None
    links: int
    lanes: int
    GBps: float
    lane_w: float
    media_w: float
    usd: float
    longest_m: float
    reach_m: float | None
    margin_dB: float | None
    latency_ns: float
    estimated: bool
    hypothetical: bool
    w_per_lane: float
    w_per_link: float
    w_per_GBps: float
    pJ_per_bit: float
    """Per payload bit, sent and received."""
    usd_per_lane: float
    usd_per_link: float
    usd_per_GBps: float
    latency_estimated: bool = field(metadata=NOT_IN_JSON)

    @property
    def watts(self) -> float:
        return self.lane_w + self.media_w


def _link_row(**totals: Any) -> LinkRow:
    """Return a row with its watts and dollars for each unit."""
    watts = totals["lane_w"] + totals["media_w"]
    per = {"lane": totals["lanes"], "link": totals["links"], "GBps": totals["GBps"]}
    return LinkRow(
        **totals,
        **{f"w_per_{unit}": watts / amount for unit, amount in per.items()},
        **{f"usd_per_{unit}": totals["usd"] / amount for unit, amount in per.items()},
        pJ_per_bit=1000 * watts / (2 * 8 * totals["GBps"]),
    )


@dataclass(frozen=True)
class LinkGroups:
    """The working links of a design, grouped in two ways."""

    by_kind: tuple[LinkRow, ...]
    """For each link type and medium."""
    by_tier: tuple[LinkRow, ...]


def group_links(fabric: Fabric, power: Power, cost: Cost) -> LinkGroups:
    """Group a design's links. Cost: linear in the classes of runs, for each group."""
    links, runs, copies = fabric.runs.examples, fabric.runs.classes, fabric.runs.class_sizes
    media, usd = fabric.runs.medium_ids, usd_by_run_class(cost.hardware, copies)

    def row(chosen: Bools, type_id: str | None, medium_id: str | None) -> LinkRow:
        count = (copies * links.count)[chosen]
        builds = [runs.builds[n] for n in distinct(runs.build[chosen])[0]]
        marks = [_marks(build.demand.link_type, build.medium) for build in builds]
        return _link_row(
            tier=TIERS[links.tier[chosen][0]],
            type=type_id,
            medium=medium_id,
            links=int(count.sum()),
            lanes=int(count @ links.lanes[chosen]),
            GBps=float(count @ links.bandwidth_GBps[chosen]),
            lane_w=float(power.run_lane_w[chosen] @ copies[chosen]),
            media_w=float(power.run_media_w[chosen] @ copies[chosen]),
            usd=float(usd[chosen].sum()),
            longest_m=float(runs.length_m[chosen].max()),
            reach_m=_finite(runs.reach_m[chosen].min()) if type_id else None,
            margin_dB=_finite(runs.margin_dB[chosen].min()),
            latency_ns=float(fabric.run_latency_ns[chosen].max()),
            latency_estimated=bool((runs.length_is_default & (runs.length_m > 0))[chosen].any())
            or any(_delay_is_estimate(build.demand.link_type, build.medium) for build in builds),
            estimated=any(estimated for estimated, _ in marks),
            hypothetical=any(hypothetical for _, hypothetical in marks),
        )

    working, choices = ~links.failed, len(media) + 1
    kind = links.type.astype(np.int64) * choices + runs.medium + 1
    by_kind = []
    for key in distinct(kind[working])[0].tolist():
        link_type, medium = key // choices, key % choices - 1
        medium_id = None if medium == NONE else media[medium]
        by_kind.append(row(working & (kind == key), fabric.link_type_ids[link_type], medium_id))
    tiers = np.unique(links.tier[working])
    return LinkGroups(
        tuple(sorted(by_kind, key=lambda own: TIERS.index(own.tier))),
        tuple(row(working & (links.tier == tier), None, None) for tier in tiers),
    )


def compare_media(design: Design, type_id: str, length_m: float) -> tuple[LinkRow, ...]:
    """Return one link of a type over each medium that reaches, real or not, cheapest first."""
    catalog = Catalog(design)
    link_type = catalog.link_type(type_id)
    demand, rows = Demand(link_type, defaults.lanes_of(link_type)), []
    for medium_id in catalog.ids("media"):
        build = build_of(demand, medium_id, catalog.medium(medium_id))
        if length_m <= build.reach_m * REACH_TOLERANCE:
            spare_dB, dB_per_m = margin_line(build)
            margin_dB = spare_dB - dB_per_m * length_m
            needed = reach_class(build, margin_dB)
            hop_ns = defaults.stated_or(link_type.latency_ns, defaults.LINK_LATENCY_NS)
            estimated, hypothetical = _marks(link_type, build.medium)
            row = _link_row(
                tier=link_type.tier or TIERS[-1],
                type=type_id,
                medium=medium_id,
                links=1,
                lanes=demand.lanes,
                GBps=demand.Gbps / 8,
                lane_w=2
                * demand.lanes
                * one_lane_w(link_type)
                * (needed.energy_share if needed else 1),
                media_w=2 * build.module_w(0),
                usd=link_usd(design, build, length_m),
                longest_m=length_m,
                reach_m=_finite(build.reach_m),
                margin_dB=_finite(margin_dB),
                latency_ns=hop_ns + build.fixed_ns + build.ns_per_m * length_m,
                latency_estimated=_delay_is_estimate(link_type, build.medium),
                estimated=estimated,
                hypothetical=hypothetical,
            )
            rows.append(row)
    return tuple(sorted(rows, key=lambda row: (row.usd, row.watts)))


def _marks(link_type: LinkType, medium: Medium | None) -> tuple[bool, bool]:
    """Say whether a link's specs are estimated, and whether it is hypothetical."""
    guessed = medium is not None and any(
        spec_is_estimate(medium, key) for key in ("power_w", "price_usd")
    )
    return (
        guessed or link_type.is_estimate("pJ_per_bit"),
        bool(link_type.hypothetical or (medium and medium.hypothetical)),
    )


def _delay_is_estimate(link_type: LinkType, medium: Medium | None) -> bool:
    in_medium = medium is None or any(map(medium.is_estimate, ("latency_ns", "ns_per_m")))
    return in_medium or link_type.is_estimate("latency_ns")


def _finite(value: float) -> float | None:
    return float(value) if np.isfinite(value) else None
