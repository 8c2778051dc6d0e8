"""The flows of air and coolant that enclosures state, and the power that it takes to move them."""

from collections.abc import Callable

import numpy as np

from designer.fabric.fabric import Fabric
from designer.graph.arrays import Floats
from designer.model.placement import Enclosure
from designer.solver.power.boxes import SUPPLY_EFFICIENCY

CFM_PER_KW, L_PER_MIN_PER_KW = 108.0, 1.5
AIR_FAN_SHARE, LIQUID_FAN_SHARE = 0.10, 0.02
# The flows, per kW given to the air, that the usual share covers: those of published servers.
USUAL_CFM_PER_KW = (100, 130)
# 200 kPa ÷ an efficiency of 0.5.
PUMP_W_PER_L_PER_MIN = 200_000 / 60_000 / 0.5

Spec = Callable[[Enclosure], float | None]


def stated_cfm(enclosure: Enclosure) -> float | None:
    return enclosure.airflow_cfm or (enclosure.fans.airflow_cfm if enclosure.fans else None)


def stated_L_per_min(enclosure: Enclosure) -> float | None:
    pumps = enclosure.pumps
    return enclosure.coolant_L_per_min or (pumps.coolant_L_per_min if pumps else None)


def share_out(fabric: Fabric, read: Spec, heat_w: Floats) -> Floats:
    """Return each box's own amount, or else its share of its rack's by heat; else NaN."""
    if not fabric.enclosures.states(read):
        return np.full(len(heat_w), np.nan)
    stated = fabric.enclosures.read_spec(read)
    source = fabric.enclosures.provider(lambda enclosure: read(enclosure) is not None) + 1
    shares: Floats = stated * heat_w / np.maximum(np.bincount(source, heat_w)[source], 1e-30)
    return shares


def _rated_fans_w(enclosure: Enclosure) -> float | None:
    if (fans := enclosure.fans) is None:
        return None
    return fans.power_w * ((stated_cfm(enclosure) or 0) / fans.airflow_cfm) ** 3


def _rated_pumps_w(enclosure: Enclosure) -> float | None:
    if (pumps := enclosure.pumps) is None:
        return None
    return pumps.power_w * ((stated_L_per_min(enclosure) or 0) / pumps.coolant_L_per_min) ** 3


def _first_stated(*choices: Floats) -> Floats:
    chosen = choices[0]
    for other in choices[1:]:
        chosen = np.where(np.isnan(chosen), other, chosen)
    return chosen


def fans_w(fabric: Fabric, load_w: Floats, liquid_w: Floats) -> Floats:
    """Return what each box's fans draw at peak, where its parts and media draw `load_w`.

    Rated fans draw P₀ × (flow ÷ flow₀)³. Others draw their stated share of the supplies' output,
    or else the usual one, scaled by as much as their flow lies outside the usual range.
    """
    usual_share = np.where(liquid_w > load_w / 2, LIQUID_FAN_SHARE, AIR_FAN_SHARE)
    stated_share = fabric.enclosures.read_spec(lambda enclosure: enclosure.fan_share)
    usual_w = load_w * usual_share / (1 - usual_share)
    air_w = load_w - liquid_w + usual_w
    cfm = share_out(fabric, stated_cfm, air_w)
    least, most = (air_w / SUPPLY_EFFICIENCY * per_kW / 1000 for per_kW in USUAL_CFM_PER_KW)
    drawn_w = _first_stated(
        share_out(fabric, _rated_fans_w, air_w),
        load_w * stated_share / (1 - stated_share),
        usual_w * cfm / np.maximum(np.clip(cfm, least, most), 1e-9),
        usual_w,
    )
    return np.where(fabric.enclosures.is_complete, 0.0, drawn_w)


def usual_pumps_w(liquid_w: Floats) -> Floats:
    """Return what pumps draw for each box at the usual flow, which the usual PUE allows for."""
    return liquid_w * (PUMP_W_PER_L_PER_MIN * L_PER_MIN_PER_KW / 1000)


def pumps_w(fabric: Fabric, liquid_w: Floats) -> Floats:
    """Return what pumps draw for each box: P₀ × (flow ÷ flow₀)³, or else in step with flow."""
    return _first_stated(
        share_out(fabric, _rated_pumps_w, liquid_w),
        PUMP_W_PER_L_PER_MIN * share_out(fabric, stated_L_per_min, liquid_w),
        usual_pumps_w(liquid_w),
    )
