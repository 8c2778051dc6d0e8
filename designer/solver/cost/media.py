"""Buys the media of links as they are sold: modules, cables, breakouts and retimers."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from designer.fabric.fabric import Fabric
from designer.fabric.physical import signals
from designer.fabric.physical.media_choice import Build
from designer.graph.arrays import Bools, Floats
from designer.model.parts import Medium
from designer.solver.cost.bill import Bill, Offer

RETIMER = "retimer"


@dataclass(frozen=True)
class Purchase:
    """What a link needs of one item: so many for each module at either end, and for each cable."""

    offer: Offer
    per_module: tuple[float, float] = (0, 0)
    per_link: float = 0


def buy_media(fabric: Fabric, bill: Bill, is_bought: Bools) -> Floats:
    """Add the media of the marked links to the bill, and return every link's price."""
    runs = fabric.runs
    amounts = (runs.modules[0], runs.modules[1], fabric.links.count)
    totals = np.array([np.bincount(runs.build, a * is_bought, len(runs.builds)) for a in amounts]).T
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
        name, category = (
            f"{medium.name or medium_id}{words}",
            "optics" if medium.optical else "copper",
        )
        is_estimate = signals.figure_is_estimate(medium, "price_usd")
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
        legs, trunk, leg = (
            per[wide] / per[1 - wide],
            _rate(Gbps * per[wide]),
            _rate(Gbps * per[1 - wide]),
        )
        unit_usd = build.module_usd(wide) + legs * build.module_usd(1 - wide)
        words = f", {trunk.upper()} to {legs:g} × {leg.upper()} breakout"
        yield Purchase(offer(f"-{trunk}-to-{legs:g}x{leg}", words, unit_usd), (1 - wide, wide))


def _rate(Gbps: float) -> str:
    return f"{Gbps:.0f}g"
