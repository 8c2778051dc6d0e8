"""What is worth knowing about some selected components or links."""

import numpy as np

from designer.fabric.fabric import Fabric
from designer.fabric.ports import lanes_used
from designer.graph.arrays import Ints
from designer.gui.document import Document
from designer.model.base import TIERS
from designer.model.defaults import lanes_of
from designer.model.quantities import Cell, bandwidth, celsius, dollars, latency, share, watts
from designer.model.units import number_text
from designer.present.document import Table


def _ports(fabric: Fabric, component: int) -> dict[str, Cell | str]:
    used = lanes_used(fabric)[component]
    facts: dict[str, Cell | str] = {}
    for pool, lanes in zip(fabric.pools[fabric.components.part[component]], used, strict=False):
        width = lanes_of(pool.types[0])
        facts[f"Ports of {pool.name}"] = (
            f"{number_text(lanes / width)} of {number_text(pool.lanes / width)} used"
        )
    return facts


def component_facts(document: Document, rows: Ints) -> Table:
    fabric = document.fabric
    power, thermal, cost = map(document.results.fresh, ("power", "thermal", "cost"))
    if len(rows) == 1:
        facts = _ports(fabric, int(rows[0]))
    else:
        facts = {"Parts": f"{len(rows):,}", "GPUs": f"{fabric.is_kind('gpu')[rows].sum():,}"}
    if power is not None:
        facts["Power"] = watts(power.component_w[rows].sum(), power.estimated)
        facts["Of which lanes"] = watts(power.component_lane_w[rows].sum(), power.estimated)
    if thermal is not None and np.isfinite(thermal.component_c[rows]).any():
        hottest = celsius(np.nanmax(thermal.component_c[rows]), thermal.estimated)
        facts["Temperature" if len(rows) == 1 else "Hottest"] = hottest
    if cost is not None:
        facts["Price"] = dollars(cost.component_usd[rows].sum(), cost.estimated)
    return Table("", ("", ""), list(facts.items()))


def link_facts(document: Document, rows: Ints) -> Table:
    fabric, links = document.fabric, document.fabric.links
    power, cost = map(document.results.fresh, ("power", "cost"))
    GBps = (links.bandwidth_GBps[rows] * links.count[rows]).sum()
    facts: dict[str, Cell | str] = {"Bandwidth, one way": bandwidth(GBps)}
    if len(rows) == 1:
        link, runs = int(rows[0]), fabric.runs
        facts["Tier"] = TIERS[links.tier[link]]
        facts["Runs as"] = fabric.link_type_ids[links.runs_as[link]]
        facts["Latency"] = latency(fabric.link_latency_ns[link])
        if runs.medium[link] >= 0:
            facts["Runs over"] = runs.medium_ids[runs.medium[link]]
    if power is not None:
        facts["Lane power"] = watts(power.link_lane_w[rows].sum(), power.estimated)
    if cost is not None:
        facts["Price"] = dollars(cost.link_usd[rows].sum(), cost.estimated)
    if document.results.link_load is not None and document.results.link_load.share is not None:
        facts["Load"] = share(document.results.link_load.share[rows].max(), estimated=True)
    return Table("", ("", ""), list(facts.items()))
