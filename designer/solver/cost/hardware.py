"""Prices the parts, the media as they are sold and builders' margins, or a quote for them."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from designer.fabric.fabric import Fabric
from designer.fabric.netlist import NONE, REMOVED
from designer.fabric.physical import signals
from designer.fabric.physical.enclosures import with_descendants
from designer.fabric.physical.media_choice import Build
from designer.graph.arrays import Bools, Floats, Ints
from designer.model import defaults
from designer.model.design import Scope
from designer.model.parts import Medium
from designer.solver.cost.bill import Bill, Offer

RETIMER = "retimer"


@dataclass(frozen=True, eq=False)
class HardwareCost:
    """What each component, link and block instance costs."""

    component_usd: Floats
    link_usd: Floats
    instance_usd: Floats
    """With all that is in it."""


def buy_hardware(fabric: Fabric, bill: Bill) -> HardwareCost:
    """Add the hardware to the bill.

    The outermost quote replaces all inside its block, and is shared among those things in
    proportion to their own prices.
    """
    instances = fabric.netlist.instances
    around, owner = fabric.components.instance, fabric.links.owner
    exists = instances.state != REMOVED
    quotes, margins = _block_offers(fabric, bill)
    is_quoted = np.array([offer is not None for offer in quotes])[instances.scope]
    quotes_around = _outermost(fabric, is_quoted) if is_quoted.any() else np.full(len(exists), NONE)
    is_open, is_top_quote = quotes_around == NONE, quotes_around == np.arange(len(exists))
    component_usd = _buy_parts(fabric, bill, is_open[around])
    link_usd = buy_media(fabric, bill, is_open[owner])
    margin_usd = _buy_for_instances(fabric, bill, margins, exists & is_open) * exists
    quote_usd = _buy_for_instances(fabric, bill, quotes, exists & is_top_quote) * exists
    own_usd = margin_usd + np.bincount(around, component_usd, len(exists))
    own_usd += np.bincount(owner, link_usd, len(exists))
    if is_quoted.any():
        sum_usd = with_descendants(fabric, own_usd)
        scale = np.where(is_open, 1, (quote_usd / np.maximum(sum_usd, 1e-30))[quotes_around])
        component_usd, link_usd = component_usd * scale[around], link_usd * scale[owner]
        own_usd = np.where(is_top_quote & (sum_usd == 0), quote_usd, own_usd * scale)
    return HardwareCost(component_usd, link_usd, with_descendants(fabric, own_usd))


def _outermost(fabric: Fabric, is_wanted: Bools) -> Ints:
    """Return for each instance the outermost wanted one that is or holds it, or NONE."""
    nearest = fabric.enclosing(is_wanted)
    parent = fabric.netlist.instances.parent
    has_outer = (parent != NONE) & (nearest[parent] != NONE)
    return fabric.enclosing(is_wanted & ~has_outer)


def _buy_parts(fabric: Fabric, bill: Bill, is_bought: Bools) -> Floats:
    counts = np.bincount(fabric.components.part, is_bought, len(fabric.parts)).tolist()
    unit_usd = []
    for part_id, part, count in zip(fabric.part_ids, fabric.parts, counts, strict=True):
        name, is_estimate = part.name or part_id, part.is_estimate("price_usd")
        offer = Offer(part_id, name, defaults.kind_of(part), part.price_usd, is_estimate)
        bill.buy(offer, count)
        unit_usd.append(bill.unit_usd(offer))
    return np.array(unit_usd, float)[fabric.components.part]


def _block_offers(fabric: Fabric, bill: Bill) -> tuple[list[Offer | None], list[Offer | None]]:
    """Return each block's quote and its builder's margin, where it has them."""
    quotes: list[Offer | None] = []
    margins: list[Offer | None] = []
    for scope, block in zip(fabric.netlist.specs.scopes, fabric.blocks, strict=True):
        item_id, name = block_item_id(fabric, scope), scope or fabric.design.name or "The design"
        has_quote = block.price_usd is not None or bill.listed_usd(item_id) is not None
        quotes.append(Offer(item_id, name, "system", block.price_usd, False) if has_quote else None)
        margin_usd = block.enclosure.builder_margin_usd if block.enclosure else None
        margin = Offer(f"{item_id}-margin", f"Builder's margin, {name}", "margin", margin_usd, True)
        margins.append(None if margin_usd is None else margin)
    return quotes, margins


def block_item_id(fabric: Fabric, scope: Scope) -> str:
    """Return the id under which a price list quotes a block. A part keeps an id that they share."""
    name = scope or "design"
    return f"{name}-block" if name in (*fabric.part_ids, *fabric.runs.medium_ids) else name


def _buy_for_instances(
    fabric: Fabric, bill: Bill, offers: list[Offer | None], is_bought: Bools
) -> Floats:
    """Buy each block's offer for its marked instances, and return every instance's price."""
    scope = fabric.netlist.instances.scope
    counts = np.bincount(scope, is_bought, len(offers)).tolist()
    for offer, count in zip(offers, counts, strict=True):
        if offer is not None:
            bill.buy(offer, count)
    return np.array([bill.unit_usd(offer) if offer else 0.0 for offer in offers])[scope]


@dataclass(frozen=True)
class Purchase:
    """What a link needs of one item: so many for each module at either end, and for each cable."""

    offer: Offer
    per_module: tuple[float, float] = (0, 0)
    per_link: float = 0


def buy_media(fabric: Fabric, bill: Bill, share: Bools | Floats) -> Floats:
    """Add a share of each link's media to the bill, and return every link's price."""
    runs = fabric.runs
    amounts = (runs.modules[0], runs.modules[1], fabric.links.count)
    totals = np.array([np.bincount(runs.build, a * share, len(runs.builds)) for a in amounts]).T
    wanted = [list(purchases(build, bill)) for build in runs.builds]
    for own, total in zip(wanted, totals, strict=True):
        for purchase in own:
            bill.buy(purchase.offer, float(total @ (*purchase.per_module, purchase.per_link)))
    rates = np.zeros((3, len(runs.builds)))
    for number, own in enumerate(wanted):
        for purchase in own:
            each_usd = bill.paid_for_each(purchase.offer)
            rates[:, number] += np.array([*purchase.per_module, purchase.per_link]) * each_usd
    link_usd = np.zeros(len(runs.build))
    for rate, amount in zip(rates, amounts, strict=True):
        if rate.any():
            link_usd += rate[runs.build] * amount
    return link_usd


def purchases(build: Build, bill: Bill) -> Iterator[Purchase]:
    """Yield what is bought for a kind of link."""
    if build.medium is not None and build.medium_id is not None:
        yield from _medium_purchases(build, build.medium_id, build.medium, bill)
    demand = build.demand
    if demand.retimers:
        item_id = f"{RETIMER}-{demand.lanes}x{_rate(demand.Gbps / demand.lanes)}"
        price = signals.retimer_price_usd(demand.link_type, demand.lanes)
        is_estimate = demand.link_type.is_estimate("retimer_price_usd")
        offer = Offer(item_id, f"Retimer, {demand.lanes} lanes", "copper", price, is_estimate)
        yield Purchase(offer, per_link=demand.retimers)


def _medium_purchases(
    build: Build, medium_id: str, medium: Medium, bill: Bill
) -> Iterator[Purchase]:
    def offer(suffix: str, words: str, unit_usd: float | None) -> Offer:
        name = f"{medium.name or medium_id}{words}"
        category = "optics" if medium.optical else "copper"
        is_estimate = signals.spec_is_estimate(medium, "price_usd")
        return Offer(medium_id + suffix, name, category, unit_usd, is_estimate)

    Gbps, per = build.demand.Gbps, build.links_per_module
    is_listed = bill.listed_usd(medium_id) is not None
    if is_listed or medium.price_usd is not None or not medium.price_usd_by_port_Gbps:
        # A trace is part of its board, and no line of a bill unless it has a price.
        if is_listed or medium.form != "trace" or medium.price_usd:
            yield Purchase(offer("", "", medium.price_usd), per_link=1)
    elif medium.form in ("modules", "co-packaged"):
        for end in (0, 1):
            rate, ports = (
                _rate(Gbps * per[end]),
                f" ({per[end]} × {_rate(Gbps).upper()})" if per[end] > 1 else "",
            )
            suffix = f"-{per[end]}x{_rate(Gbps)}" if per[end] > 1 else f"-{rate}"
            module = offer(suffix, f", {rate.upper()} module{ports}", build.module_usd(end))
            yield Purchase(module, (1 - end, end))
    elif per[0] == per[1]:
        rate = _rate(Gbps * per[0])
        yield Purchase(offer(f"-{rate}", f", {rate.upper()}", 2 * build.module_usd(0)), (0.5, 0.5))
    else:
        wide = int(per[1] > per[0])
        legs = per[wide] / per[1 - wide]
        trunk, leg = _rate(Gbps * per[wide]), _rate(Gbps * per[1 - wide])
        unit_usd = build.module_usd(wide) + legs * build.module_usd(1 - wide)
        words = f", {trunk.upper()} to {legs:g} × {leg.upper()} breakout"
        yield Purchase(offer(f"-{trunk}-to-{legs:g}x{leg}", words, unit_usd), (1 - wide, wide))


def _rate(Gbps: float) -> str:
    return f"{Gbps:.0f}g"
