"""What a design costs to buy, by category, and to own."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from designer.fabric.fabric import Fabric
from designer.fabric.netlist import NONE
from designer.graph.arrays import Floats
from designer.model.economics import HOURS_PER_YEAR, Licence
from designer.model.quantities import dollars, share_of_cost, watts
from designer.model.results import NOT_IN_JSON
from designer.model.units import listed, number_text, power_text
from designer.solver.cost.bill import CATEGORIES, Bill, Item, Offer
from designer.solver.cost.hardware import HardwareCost, block_offer, buy_hardware, interconnect_usd
from designer.solver.power import Power
from designer.solver.stand_ins import stand_in_notes

RACK = Offer("rack-cabinet", "Rack cabinet", "racks", 5000.0, True)
COOLANT_UNIT_ID = "coolant-unit"
_COOLANT_UNIT_USD_PER_W = 0.15


@dataclass(frozen=True, eq=False)
class Cost:
    """What the design costs to buy and to own. What has failed is still bought."""

    capex_usd: float
    tco_usd: float
    years: float
    capex_usd_by_category: dict[str, float]
    tco_usd_by_category: dict[str, float]
    """Depreciation, energy, support and licences, over all the years."""
    usd_per_gpu_hour: float | None
    interconnect_usd: float
    """Switches, NICs and media."""
    interconnect_share: float | None
    estimated_usd: float
    """How much of the capital cost is still our estimate."""
    estimated_share: float | None
    estimated: bool
    explanation: tuple[str, ...]
    items: tuple[Item, ...] = field(metadata=NOT_IN_JSON)
    """The bill of materials. Its totals add up to the capital cost."""
    hardware: HardwareCost = field(metadata=NOT_IN_JSON)
    wall_w_by_source: dict[str, float] = field(metadata=NOT_IN_JSON)
    """What the energy rests on: see `Power`."""

    @property
    def component_usd(self) -> Floats:
        """Inside a quoted block, its share of the quote."""
        return self.hardware.component_usd

    @property
    def link_usd(self) -> Floats:
        return self.hardware.link_usd

    @property
    def instance_usd(self) -> Floats:
        """Each block instance, with all that is in it; racks, spares and licences are in none."""
        return self.hardware.instance_usd


def solve_cost(fabric: Fabric, power: Power) -> Cost:
    """Return what the design costs to buy and to own.

    Definition: capital cost is the parts and media, or a block's quote, plus the extras that the
    design states: builders' margins, racks that it places, coolant units, spares and
    licences. Ownership adds energy, support and yearly licences, less what is left at the end.
    Cost: linear in the block instances; with a quote, in the components and links.
    """
    rates = fabric.design.economics
    bill = Bill(rates)
    hardware = buy_hardware(fabric, bill)
    _buy_extras(fabric, power, bill)
    items = bill.items({str(category): share for category, share in rates.spares.items()})
    by_category: dict[str, float] = {}
    for item in items:
        by_category[item.category] = by_category.get(item.category, 0.0) + item.total_usd
    capex_usd = sum(by_category.values(), 0.0)
    ownership = _ownership(fabric, power, capex_usd)
    tco_usd = sum(ownership.values())
    gpu_hours = len(fabric.gpus) * rates.years * HOURS_PER_YEAR * rates.utilisation
    joining_usd = interconnect_usd(fabric, hardware)
    estimated_usd = sum((item.total_usd for item in items if item.estimated), 0.0)
    stand_ins = stand_in_notes(fabric)
    estimated = any(item.estimated for item in items) or bool(stand_ins)
    return Cost(
        capex_usd=capex_usd,
        tco_usd=tco_usd,
        years=rates.years,
        capex_usd_by_category=by_category,
        tco_usd_by_category=ownership,
        usd_per_gpu_hour=tco_usd / gpu_hours if gpu_hours else None,
        interconnect_usd=joining_usd,
        interconnect_share=joining_usd / capex_usd if capex_usd else None,
        estimated_usd=estimated_usd,
        estimated_share=estimated_usd / capex_usd if capex_usd else None,
        estimated=estimated,
        explanation=(
            _capital_sentence(by_category, estimated),
            *_price_sentences(capex_usd, estimated_usd, items, bill),
            _ownership_sentence(fabric, power, ownership),
            *_share_sentences(tco_usd, gpu_hours, joining_usd, capex_usd, estimated),
            *stand_ins,
        ),
        items=items,
        hardware=hardware,
        wall_w_by_source=power.wall_w_by_source,
    )


def _buy_extras(fabric: Fabric, power: Power, bill: Bill) -> None:
    floor, rates = fabric.floor, fabric.design.economics
    # A frame is its own rack. A quote for the whole design covers its racks and coolant units.
    is_open = fabric.design.price_usd is None and not bill.is_priced_by_list(
        block_offer(fabric, None)
    )
    bill.buy(RACK, int((floor.frame == NONE).sum()) * is_open)
    if is_open and _fills_a_hall(fabric):
        capacity_w = rates.coolant_unit_capacity_w
        name = f"Coolant distribution unit, {power_text(capacity_w)}"
        unit = Offer(COOLANT_UNIT_ID, name, "cooling", capacity_w * _COOLANT_UNIT_USD_PER_W, True)
        bill.buy(unit, power.liquid_heat_w / capacity_w)
    for licence in rates.licences:
        if not licence.yearly:
            offer = Offer(licence.name, licence.name, "licences", licence.price_usd, False)
            bill.buy(offer, _seats(fabric, licence))


def _fills_a_hall(fabric: Fabric) -> bool:
    """Say whether a design is several boxes or racks. One machine joins a loop that is there."""
    boxes = fabric.enclosures
    is_framed = boxes.frame != NONE
    return len(set(boxes.frame[is_framed].tolist())) + int((~is_framed & ~boxes.is_loose).sum()) > 1


def _seats(fabric: Fabric, licence: Licence) -> int:
    if licence.per == "design":
        return 1
    return fabric.tiers.hosts if licence.per == "host" else int(fabric.is_kind(licence.per).sum())


def _mean_facility_w(fabric: Fabric, power: Power) -> float:
    busy = fabric.design.economics.utilisation
    typical, idle = power.by_load["typical"], power.by_load["idle"]
    return busy * typical.facility_w + (1 - busy) * idle.facility_w


def _ownership(fabric: Fabric, power: Power, capex_usd: float) -> dict[str, float]:
    rates = fabric.design.economics
    kWh = _mean_facility_w(fabric, power) / 1000 * HOURS_PER_YEAR * rates.years
    yearly_usd = sum(li.price_usd * _seats(fabric, li) for li in rates.licences if li.yearly)
    return {
        "depreciation": capex_usd * (1 - rates.residual_share),
        "energy": kWh * rates.electricity_usd_per_kWh,
        "support": capex_usd * rates.support_share_per_year * rates.years,
        "licences": float(yearly_usd * rates.years),
    }


def _capital_sentence(by_category: dict[str, float], estimated: bool) -> str:
    capex_usd = sum(by_category.values())
    shares = "; ".join(
        f"{CATEGORIES[name]} {share_of_cost(usd, capex_usd, estimated)}"
        for name, usd in by_category.items()
        if usd
    )
    total = f"Capital cost is {dollars(capex_usd, estimated)}"
    return f"{total}: {shares}." if shares else f"{total}."


def _price_sentences(
    capex_usd: float, estimated_usd: float, items: tuple[Item, ...], bill: Bill
) -> Iterator[str]:
    if estimated_usd:
        dearest = max((item for item in items if item.estimated), key=lambda item: item.total_usd)
        yield (
            f"{share_of_cost(estimated_usd, capex_usd, estimated=True)} of the capital cost is "
            f"estimated, most of all for {dearest.id}. A price list replaces estimates."
        )
    if unpriced := bill.unpriced():
        yield f"No price is stated for {listed(unpriced)}, so none is counted."


def _ownership_sentence(fabric: Fabric, power: Power, ownership: dict[str, float]) -> str:
    rates = fabric.design.economics
    usd = {name: dollars(own, estimated=name != "licences") for name, own in ownership.items()}
    licences = f", licences {usd['licences']}" if ownership["licences"] else ""
    return (
        f"Owning it for {number_text(rates.years)} years costs "
        f"{dollars(sum(ownership.values()), estimated=True)}: "
        f"depreciation {usd['depreciation']}, support {usd['support']} at "
        f"{number_text(100 * rates.support_share_per_year)}% a year{licences}, "
        f"and energy {usd['energy']} for a mean of "
        f"{watts(_mean_facility_w(fabric, power), estimated=True)} with cooling, at "
        f"{number_text(100 * rates.electricity_usd_per_kWh)} cents a kWh."
    )


def _share_sentences(
    tco_usd: float, gpu_hours: float, interconnect_usd: float, capex_usd: float, estimated: bool
) -> Iterator[str]:
    if gpu_hours and capex_usd:
        interconnect = share_of_cost(interconnect_usd, capex_usd, estimated)
        yield (
            f"That is {dollars(tco_usd / gpu_hours, estimated=True)} for each GPU-hour in use. "
            f"Switches, NICs and media are {interconnect} of the capital cost."
        )
