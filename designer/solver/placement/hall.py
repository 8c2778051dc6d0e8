"""What a design asks of its hall."""

from designer.fabric.fabric import Fabric
from designer.model.quantities import Quantity, number, watts
from designer.solver.power import Power

# By key of `site.hall`: its title, and its quantity.
HALL_LIMITS: dict[str, tuple[str, Quantity]] = {
    "max_power_w": ("wall power", watts),
    "max_facility_power_w": ("facility power", watts),
    "rack_positions": ("rack positions", number),
    "max_air_heat_w": ("air cooling", watts),
    "max_liquid_heat_w": ("liquid cooling", watts),
}


def hall_use(fabric: Fabric, power: Power) -> dict[str, float]:
    """Return what the design uses at peak, for each of `HALL_LIMITS`."""
    used = (
        power.wall_w,
        power.facility_w,
        fabric.floor.size,
        power.air_heat_w,
        power.liquid_heat_w,
    )
    return dict(zip(HALL_LIMITS, used, strict=True))
