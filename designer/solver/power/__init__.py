"""Power, from the lanes to the facility."""

import numpy as np

from designer.fabric.fabric import Fabric
from designer.fabric.signals import end_power_w
from designer.model import defaults
from designer.solver.power.result import Power


def solve_power(fabric: Fabric) -> Power:
    """Return peak power, with a tenth for fans and supplies of 94%."""
    links, runs = fabric.links, fabric.runs
    pJ = [defaults.stated_or(t.pJ_per_bit, defaults.PJ_PER_BIT) for t in fabric.link_types]
    lane_w = np.array(list(map(defaults.lane_Gbps, fabric.link_types))) * pJ / 1000
    cables = links.count * ~links.failed
    end_w = lane_w[links.runs_as] * links.lanes * cables
    own_w = np.bincount(links.a, end_w, fabric.size) + np.bincount(links.b, end_w, fabric.size)
    core_w = fabric.part_figure("core_power_w")
    part_w = np.where(np.isnan(core_w), fabric.part_figure("power_w", 0), core_w + own_w)
    part_w *= ~fabric.components.failed
    media_w = 0.0
    for number, medium in enumerate(runs.media):
        own = runs.medium == number
        for GBps in np.unique(links.bandwidth_GBps[own]):
            ends = 2 * cables[own & (links.bandwidth_GBps == GBps)].sum()
            media_w += float(ends * end_power_w(medium, 8 * GBps))
    by_type = np.bincount(links.type, 2 * end_w, len(fabric.link_types)).tolist()
    wall_w = float(part_w.sum() + media_w) / 0.9 / 0.94
    return Power(
        float(2 * end_w.sum()), media_w, float(part_w.sum()), wall_w, wall_w * 1.4,
        {name: w for name, w in zip(fabric.link_type_ids, by_type, strict=True) if w},
        True, ("Wall power adds fans and supply loss.",), part_w, own_w, 2 * end_w,
    )  # fmt: skip
