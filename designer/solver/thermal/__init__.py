"""Temperatures at peak power."""

import numpy as np

from designer.fabric.fabric import Fabric
from designer.solver.power.result import Power
from designer.solver.thermal.result import Thermal


def solve_thermal(fabric: Fabric, power: Power) -> Thermal:
    """Return inlet temperature plus resistance times power for each part."""
    resistance = fabric.part_figure("air_resistance_K_per_W")
    rise = np.where(np.isnan(resistance), 48, resistance * power.component_w)
    celsius = np.where(power.component_w > 0, fabric.design.site.inlet_air_c + rise, np.nan)
    limit = fabric.part_figure("max_temperature_c", 85)
    if np.isnan(celsius).all():
        return Thermal(None, None, None, False, (), celsius, limit)
    top = int(np.nanargmax(celsius))
    margin = float(np.nanmin(limit - celsius))
    return Thermal(float(celsius[top]), fabric.component_id(top), margin, True, (), celsius, limit)
