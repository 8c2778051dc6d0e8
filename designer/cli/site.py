"""Options that describe the site, shared by `place` and `hall`."""

from typing import Annotated

import typer

from designer.model.design import Design
from designer.model.edits import Edit, Put, apply_edit
from designer.model.errors import InputError

RackKwOption = Annotated[float | None, typer.Option("--rack-kw", help="The power limit of a rack.")]
RackUnitsOption = Annotated[int | None, typer.Option("--rack-units", help="The room in a rack.")]

# Each option's place under `site`, and what turns it into that key's unit.
_OPTIONS: dict[str, tuple[tuple[str, str], int]] = {
    "rack_kw": (("rack", "max_power_w"), 1000),
    "rack_units": (("rack", "rack_units"), 1),
    "mw": (("hall", "max_power_w"), 1_000_000),
    "facility_mw": (("hall", "max_facility_power_w"), 1_000_000),
    "positions": (("hall", "rack_positions"), 1),
    "air_mw": (("hall", "max_air_heat_w"), 1_000_000),
    "liquid_mw": (("hall", "max_liquid_heat_w"), 1_000_000),
}


def with_site(design: Design, **options: float | None) -> Design:
    """Return the design with each option that is given written into its site."""
    for name, value in options.items():
        if value is not None:
            keys, factor = _OPTIONS[name]
            try:
                design = apply_edit(design, Edit("Site", (Put(("site", *keys), value * factor),)))
            except InputError:
                option = f"--{name.replace('_', '-')}"
                raise InputError(
                    f"{value:g} is out of range.", "Use an ordinary positive number.", option
                ) from None
    return design
