"""The physical side of parts, links and media: heat, size and signal loss."""

from designer.model.base import NonNegative, Number, Positive, Record


class PartPhysics(Record):
    """A part's thermal and mechanical figures."""

    idle_power_w: NonNegative | None = None
    max_temperature_c: Number | None = None
    air_resistance_K_per_W: NonNegative | None = None
    liquid_resistance_K_per_W: NonNegative | None = None
    rack_units: Positive | None = None
    weight_kg: NonNegative | None = None


class LinkTypePhysics(Record):
    """A link type's signal figures."""


class MediumPhysics(Record):
    """A medium's signal figures, and how its reach, power and price follow the link's rate."""


class CablingPhysics(Record):
    """What lies along one link besides its medium."""
