"""What a design asks of its hall."""

from collections.abc import Callable

from designer.fabric.fabric import Fabric
from designer.model.units import number_text, power_text
from designer.solver.power.result import Power

# By key of `site.hall`: its title, and how an amount is written.
HALL_LIMITS: dict[str, tuple[str, Callable[[float | None], str]]] = {
    "max_power_w": ("wall power", power_text),
    "max_facility_power_w": ("facility power", power_text),
    "rack_positions": ("rack positions", number_text),
    "max_air_heat_w": ("air cooling", power_text),
    "max_liquid_heat_w": ("liquid cooling", power_text),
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
