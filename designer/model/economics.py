"""What money is counted with."""

from typing import Annotated, Literal

from pydantic import Field

from designer.model.base import Flag, Fraction, Id, NonNegative, Positive, Record

HOURS_PER_YEAR = 8760

Spared = Literal["gpu", "switch", "cpu", "nic", "memory", "other", "copper", "optics"]


class Price(Record):
    """One line of a price list."""

    price_usd: NonNegative | None = Field(None, description="For one; for a medium, one link.")
    supplier: str | None = None
    lead_time_weeks: NonNegative | None = None
    export_flags: str | None = Field(None, description="Such as an export control number.")


class Licence(Record):
    """Software that is paid for."""

    name: Id
    price_usd: NonNegative
    per: Literal["gpu", "host", "switch", "design"] = "gpu"
    yearly: Flag = Field(False, description="A running cost; else it is bought once, as capital.")


class Economics(Record):
    """Prices and rates. Only cost may depend on these."""

    years: Positive = Field(5, description="Of ownership and straight-line depreciation.")
    electricity_usd_per_kWh: NonNegative = 0.10
    support_share_per_year: Fraction = Field(0.07, description="Of the capital cost.")
    residual_share: Fraction = Field(0, description="Of the capital cost, recovered at the end.")
    utilisation: Annotated[float, Field(strict=True, ge=0.001, le=1)] = Field(
        1, description="The share of hours in use, at typical power; the rest are idle."
    )
    coolant_unit_capacity_w: Positive = Field(
        1_000_000, description="The heat that one coolant distribution unit takes."
    )
    spares: dict[Spared, Fraction] = Field(default={}, description="The share bought extra.")
    licences: tuple[Licence, ...] = ()
    prices: dict[Id, Price] = Field(
        default={}, description="By item of the bill of materials; these replace the catalog's."
    )
