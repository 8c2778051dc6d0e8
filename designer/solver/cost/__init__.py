"""What a design costs to buy and to own."""

import numpy as np

from designer.fabric.fabric import Fabric
from designer.fabric.signals import link_price_usd
from designer.solver.cost.result import Cost
from designer.solver.power.result import Power


def solve_cost(fabric: Fabric, power: Power) -> Cost:
    """Return the sum of parts and media, and that plus energy and support."""
    links, runs, rates = fabric.links, fabric.runs, fabric.design.economics
    parts, media = fabric.part_figure("price_usd", 0), np.zeros(len(links.a))
    for number, medium in enumerate(runs.media):
        for GBps in np.unique(links.bandwidth_GBps[runs.medium == number]):
            own = (runs.medium == number) & (links.bandwidth_GBps == GBps)
            media[own] = links.count[own] * link_price_usd(medium, 8 * GBps)
    capex = float(parts.sum() + media.sum())
    yearly = capex * rates.support_share_per_year
    yearly += power.facility_w * 8.76 * rates.electricity_usd_per_kWh
    return Cost(capex, capex + yearly * rates.years, True, (), parts, media)
