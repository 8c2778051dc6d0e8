"""Buys the media of links as they are sold."""

from operator import mul

import numpy as np

from designer.fabric.fabric import Fabric
from designer.fabric.physical.cable_runs import RunClasses
from designer.fabric.ports import is_listable
from designer.graph.arrays import Bools, Content, Floats, Ints
from designer.model.cache import remember
from designer.solver.cables import cable_count
from designer.solver.cost.articles import Article, Purchase, purchases
from designer.solver.cost.bill import Bill
from designer.solver.cost.fittings import fit_cables


def buy_media(
    fabric: Fabric, bill: Bill, share: Bools | Floats | None = None
) -> tuple[Floats, Floats | None]:
    """Add the links' media to the bill: all, or a share of each link's.

    Returns the price of a link of each class of runs, and what listed articles add to each link.
    """
    runs, own = fabric.runs, fabric.runs.classes
    bought: Ints | Floats = runs.class_sizes
    if share is not None:
        rows = np.flatnonzero(share)
        bought = np.bincount(runs.like[rows], share[rows], len(own.build))
    amounts = np.array([*own.modules, own.links.count, metres_beyond_stock(own)])
    totals = np.array([np.bincount(own.build, a, len(own.builds)) for a in amounts * bought]).T
    wanted = remember(
        "purchases",
        Content(own.builds, fabric.design.economics.prices),
        lambda: [list(purchases(build, bill)) for build in own.builds],
    )
    for listed, total in zip(wanted, totals.tolist(), strict=True):
        for purchase in listed:
            bill.buy(purchase.offer, sum(map(mul, total, purchase.rates)))
    rates = [[0.0] * len(amounts) for _ in wanted]
    for listed, rate in zip(wanted, rates, strict=True):
        for purchase in listed:
            each_usd = bill.paid_for_each(purchase.offer)
            rate[:] = (
                usd + each * each_usd for usd, each in zip(rate, purchase.rates, strict=True)
            )
    run_usd = (np.reshape(rates, (-1, len(amounts))).T.take(own.build, axis=1) * amounts).sum(
        axis=0
    )
    if not (_lists_articles(fabric, wanted) and is_listable(fabric, cable_count(fabric))):
        return run_usd, None
    share = np.ones(len(fabric.links.a)) if share is None else share
    return run_usd, _buy_listed_articles(fabric, bill, share)


def metres_beyond_stock(runs: RunClasses) -> Floats:
    """Return by how much a bundle's cables together exceed the longest in stock, by class."""
    each_m = np.maximum(runs.length_m - runs.read_spec(lambda own: own.longest_stock_m), 0)
    total_m: Floats = each_m * runs.links.count
    return total_m


def has_own_line(article: Article, bill: Bill) -> bool:
    """Say whether the price list names an article apart from the item that it is billed as."""
    listing = bill.listing(article.offer)
    if listing is None or article.billed_as is None:
        return False
    return listing is not bill.listing(article.billed_as)


def _lists_articles(fabric: Fabric, wanted: list[list[Purchase]]) -> bool:
    """Say whether the price list may name single articles, which takes every cable to find."""
    if not fabric.design.economics.prices:
        return False
    stems = [f"{purchase.offer.id}-" for own in wanted for purchase in own]
    stems += [own.part_number for medium in fabric.runs.media for own in medium.products or ()]
    return any(name.startswith(tuple(stems)) for name in fabric.design.economics.prices)


def _buy_listed_articles(fabric: Fabric, bill: Bill, share: Bools | Floats) -> Floats:
    """Give each article that the price list names its own line; return what that adds by link."""
    fittings = fit_cables(fabric)
    more_usd = np.zeros(len(fittings.articles) + 1)
    counts = fittings.count(share)
    for number, (own, count) in enumerate(zip(fittings.articles, counts, strict=True)):
        if own.billed_as is not None and has_own_line(own, bill):
            bill.exchange(own.billed_as, own.offer, float(count))
            more_usd[number] = bill.unit_usd(own.offer) - bill.unit_usd(own.billed_as)
    by_cable = (more_usd[fittings.article] * fittings.is_first).sum(axis=0)
    return np.bincount(fittings.cables.link, by_cable, len(share)).astype(float)
