"""Ranks the upgrades of a design by gain per dollar."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from designer.editing.link_choice import shared_types
from designer.fabric.expand import expand
from designer.fabric.fabric import Fabric
from designer.fabric.tiers import SCALE_OUT, SCALE_UP
from designer.model.errors import InputError, place_text
from designer.model.parts import Part
from designer.model.units import counted
from designer.studies.sweep.axes import Axis, Variant
from designer.studies.sweep.outcome import Outcome, variant_text
from designer.studies.sweep.points import SweepPoint
from designer.studies.sweep.runner import Runner
from designer.studies.sweep.variants import check_key, parameter_names

# A smaller gain is far inside the error of the estimates.
_MIN_GAIN_PERCENT = 0.5
_MAX_WIDENINGS = 20
_BEST_TRAFFIC: Variant = {
    "peer_dma": True,
    "gpudirect_rdma": True,
    "through_root_complex": False,
    "pxn": True,
    "routing": "adaptive",
    "sharp": True,
}


def rank_upgrades(runner: Runner, axes: Sequence[Axis]) -> Outcome:
    """Try one change at a time, and keep those that gain speed and break no further rule.

    The changes are the values of `axes`; with none, all that `candidates` can think of. Added cost
    is the difference in capital cost, as for a machine that is yet to be bought.
    """
    design = runner.study.design
    for axis in axes:
        check_key(design, axis.key)
    changes = [{axis.key: value} for axis in axes for value in axis.values] or list(
        candidates(expand(design))
    )
    base, *points = runner.solve([{}, *changes])
    if not _speed(base):
        cause = f"the design has no time to improve on. {base.message}".strip()
        raise InputError(cause, "Link at least two GPUs, and choose a workload that can run.")
    sound = [p for p in points if _speed(p) and set(p.broken) <= set(base.broken)]
    gains = [_with_gain(point, base) for point in sound]
    gains = [p for p in gains if (p.figures["gain_percent"] or 0) >= _MIN_GAIN_PERCENT]
    gains.sort(key=lambda p: (-(p.figures["gain_percent_per_million_usd"] or np.inf), -_speed(p)))
    idle, unsound = len(sound) - len(gains), len(points) - len(sound)
    sentences = [
        f"{counted(len(points), 'change')} tried: {len(gains):,} with a gain, {idle:,} with none, "
        f"and {unsound:,} against a rule or impossible to build."
    ]
    sentences += [f"The best for its cost is {variant_text(point.variant)}." for point in gains[:1]]
    return Outcome(runner.study, [base, *gains], sentences)


def _speed(point: SweepPoint) -> float:
    time_s = point.figures.get("time_s")
    return point.figures.get("tokens_per_s") or (1 / time_s if time_s else 0.0)


def _with_gain(point: SweepPoint, base: SweepPoint) -> SweepPoint:
    gain = 100 * (_speed(point) / _speed(base) - 1)
    added = (point.figures["capex_usd"] or 0) - (base.figures["capex_usd"] or 0)
    figures = {
        "gain_percent": gain,
        "added_usd": added,
        "gain_percent_per_million_usd": gain / added * 1e6 if added > 0 else None,
    }
    return replace(point, figures=point.figures | figures, estimated=[*point.estimated, *figures])


def candidates(fabric: Fabric) -> Iterator[Variant]:
    """Yield other parts, wider bundles, a stronger network and better settings."""
    yield from _other_parts(fabric)
    yield from _wider_bundles(fabric)
    design, traffic = fabric.design, fabric.design.traffic
    names = parameter_names(design)
    if design.template is not None:
        stated = design.template.parameters
        for taper in (name for name in names if name.endswith("oversubscription")):
            if (ratio := float(stated.get(taper, 1))) > 1:
                for less in dict.fromkeys([max(1, ratio / 2), 1]):
                    yield {taper: less}
        if "nics_per_node" in names and fabric.tiers.islands > 1:
            yield from _stronger_networks(fabric)
    for key, value in _BEST_TRAFFIC.items():
        if getattr(traffic, key) != value:
            yield {f"traffic.{key}": value}


def _stronger_networks(fabric: Fabric) -> Iterator[Variant]:
    links, island = fabric.links, fabric.tiers.island
    ports = (
        links.carries
        & (links.tier == SCALE_OUT)
        & ((island[links.a] == 0) != (island[links.b] == 0))
    )
    if ports.any():
        yield {"nics_per_node": 2 * int(links.count[ports].sum())}
        yield {"nic_gbps": round(2 * 8 * float(links.bandwidth_GBps[ports].max()))}


def _other_parts(fabric: Fabric) -> Iterator[Variant]:
    catalog = fabric.catalog
    on_sale = {i: part for i in catalog.ids("parts") if not (part := catalog.part(i)).hypothetical}
    used = [
        fabric.part_ids[p] for p in np.unique(fabric.components.part[fabric.components.carries])
    ]

    def meet(a: str, b: str, tier: str | None = None) -> bool:
        shared = shared_types(catalog.part(a), catalog.pools(a), catalog.part(b), catalog.pools(b))
        return any(tier in (None, link_type.tier) for link_type in shared.values())

    for old in (i for i in used if catalog.part(i).kind in ("gpu", "switch", "nic", "cpu")):
        part = catalog.part(old)
        hubs = _scale_up_switches(fabric, old) if part.kind == "gpu" else []
        for new in (i for i, other in on_sale.items() if i != old and _may_improve(part, other)):
            if part.kind != "gpu" and not meet(old, new):
                continue
            if all(meet(new, hub, "scale-up") for hub in hubs):
                yield {f"part:{old}": new}
                continue
            # A GPU of another generation needs that generation's switches.
            for switch in (
                i for i, p in on_sale.items() if p.kind == "switch" and meet(new, i, "scale-up")
            ):
                yield {f"part:{old}": new, **{f"part:{hub}": switch for hub in hubs}}


def _may_improve(old: Part, new: Part) -> bool:
    """What costs much less is rarely faster, and another maker's GPU is another machine."""
    if new.kind != old.kind or (old.kind == "gpu" and new.vendor != old.vendor):
        return False
    return bool(new.price_usd) and (new.price_usd or 0) >= (old.price_usd or 0) / 2


def _scale_up_switches(fabric: Fabric, gpu_id: str) -> list[str]:
    links, part = fabric.links, fabric.components.part
    ends = np.stack([part[links.a], part[links.b]])[:, links.tier == SCALE_UP]
    neighbours = np.unique(ends[:, (ends == fabric.part_ids.index(gpu_id)).any(axis=0)])
    return [fabric.part_ids[p] for p in neighbours if fabric.parts[p].kind == "switch"]


def _wider_bundles(fabric: Fabric) -> Iterator[Variant]:
    """Yield one more link in each of the declarations that make the most bundles."""
    declared = fabric.netlist.links.declared[fabric.links.row][fabric.links.carries]
    specs, bundles = np.unique(declared, return_counts=True)
    for spec in specs[np.argsort(-bundles, kind="stable")][:_MAX_WIDENINGS].tolist():
        path = fabric.netlist.specs.link_origins[spec].path
        yield {place_text((*path, "count")): fabric.netlist.specs.links[spec].count + 1}
