"""Where things physically are: boards, chassis, racks and the hall."""

from typing import Literal

from designer.model.base import Positive, Record


class Enclosure(Record):
    """The box that a block is."""

    kind: Literal["board", "chassis", "rack"] = "chassis"
    cooling: Literal["air", "liquid"] = "air"
    rack_units: Positive | None = None
    airflow_cfm: Positive | None = None
    coolant_L_per_min: Positive | None = None


class Placement(Record):
    """Where the components of a block sit inside it."""


class Site(Record):
    """The hall that the design stands in."""
