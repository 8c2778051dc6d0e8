"""The order: the bill of materials as procurement places it."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import ceil

import numpy as np

from designer.fabric.fabric import Fabric
from designer.fabric.netlist import NONE, REMOVED
from designer.fabric.ports import is_listable, split_bundles
from designer.graph.arrays import Bools, Ints
from designer.model.base import NETWORKS
from designer.solver.cables import cabled_links
from designer.solver.cost import Cost
from designer.solver.cost.articles import RETIMER, Article, extra_metre_offer
from designer.solver.cost.bill import Bill, Item, Offer
from designer.solver.cost.fittings import buying_network, fit_cables
from designer.solver.cost.hardware import block_offer, buy_hardware, outermost
from designer.solver.cost.media import has_own_line, metres_beyond_stock
from designer.solver.placement.frames import is_rack_scale

ORDER_CATEGORIES = {
    "system": "System",
    "gpu": "GPU",
    "cpu": "CPU",
    "memory": "Memory",
    "nic": "NIC",
    "switch": "Switch",
    "other": "Equipment",
    "module": "Module",
    "cable": "Cable",
    "margin": "Builder's margin",
    "racks": "Rack",
    "cooling": "Cooling",
    "licences": "Licence",
    "spares": "Spare",
}


@dataclass(frozen=True)
class OrderLine:
    """So many of one thing, for one network or for none."""

    item: str
    name: str
    part_number: str | None
    network: str | None
    category: str
    quantity: int
    length_m: float | None
    unit_usd: float
    total_usd: float
    estimated: bool
    supplier: str | None = None
    lead_time_weeks: float | None = None
    export_flags: str | None = None


def make_order(fabric: Fabric, cost: Cost) -> tuple[OrderLine, ...]:
    """Return the lines to order, by network and category. They add up to the capital cost.

    Definition: a system is one line with all that is in it. What is left of each item of the bill
    is divided among the networks, and for media among cages and stock lengths.
    Cost: O(C log C) for C cables.
    """
    rates, system = fabric.design.economics, _systems(fabric)
    inside = Bill(rates)
    buy_hardware(fabric, inside, system != NONE)
    built_in = {(item.id, item.name, item.category): item for item in inside.items({})}
    is_top = system == np.arange(len(system))
    lines = list(_system_lines(fabric, cost, is_top, list(built_in.values())))
    uses = _part_uses(fabric, cost, (system == NONE)[fabric.components.instance])
    is_on_site = (system == NONE)[fabric.links.owner]
    for item_id, line in _media_uses(fabric, is_on_site):
        (lines if item_id is None else uses[item_id]).append(line)
    for line in _extra_metre_uses(fabric, is_on_site):
        uses[line.item].append(line)
    for item in cost.items:
        within = built_in.get((item.id, item.name, item.category))
        if quantity := item.quantity - (within.quantity if within else 0):
            lines += _divide(item, quantity, uses.get(item.id) or [_line(item)])
    networks, categories = (None, *NETWORKS), list(ORDER_CATEGORIES)
    return tuple(
        sorted(
            lines,
            key=lambda own: (
                networks.index(own.network),
                categories.index(own.category),
                own.item.rpartition("-")[0] if own.length_m else own.item,
                own.length_m or 0,
            ),
        )
    )


def usd_by_network(order: tuple[OrderLine, ...]) -> dict[str, float]:
    """Return each network's subtotal. Systems, racks and cooling are under `none`."""
    totals: dict[str, float] = defaultdict(float)
    for line in order:
        totals[line.network or "none"] += line.total_usd
    return dict(totals)


def mark_built_in(fabric: Fabric) -> Bools:
    """Mark the links that come in a system which is ordered whole."""
    marked: Bools = (_systems(fabric) != NONE)[fabric.links.owner]
    return marked


def _systems(fabric: Fabric) -> Ints:
    """Return for each block instance the outermost around it that is sold whole, or NONE."""
    bill, scopes = Bill(fabric.design.economics), fabric.netlist.specs.scopes
    scope, enclosures = fabric.netlist.instances.scope, fabric.enclosures
    is_whole = np.zeros(len(scopes), bool)
    for number, first in zip(*np.unique(scope, return_index=True), strict=True):
        block, quote = fabric.blocks[number], block_offer(fabric, scopes[number])
        if block.price_usd is not None or bill.is_priced_by_list(quote):
            is_whole[number] = True
        elif enclosures.is_frame[first]:
            is_whole[number] = block.part_number is not None or is_rack_scale(fabric, int(first))
        else:
            is_box = block.host or (block.enclosure and block.enclosure.kind == "chassis")
            # A server that is the whole design may have had a switch drawn beside it.
            is_alone = first > 0 or (enclosures.component == NONE).all()
            is_whole[number] = bool(is_box or block.part_number) and is_alone
    return outermost(fabric, is_whole[scope])


def _system_lines(
    fabric: Fabric, cost: Cost, is_top: Bools, built_in: list[Item]
) -> Iterator[OrderLine]:
    """Yield a line for each kind of system. One that a patch has changed has its own."""
    instances, bill = fabric.netlist.instances, Bill(fabric.design.economics)
    tops = np.flatnonzero(is_top & (instances.state != REMOVED))
    usd = cost.instance_usd[tops]
    if usd.any():  # They take up any module or cable that was rounded up to a whole one.
        usd = usd * (sum(item.total_usd for item in built_in) / usd.sum())
    node = fabric.design.template.node if fabric.design.template else None
    kinds, counts = np.unique([instances.scope[tops], usd.round(4)], axis=1, return_counts=True)
    for (number, unit_usd), count in zip(kinds.T.tolist(), counts.tolist(), strict=True):
        scope = fabric.netlist.specs.scopes[int(number)]
        offer = block_offer(fabric, scope)
        is_quoted = offer.unit_usd is not None or bill.is_priced_by_list(offer)
        is_estimate = not is_quoted and any(item.estimated for item in built_in)
        name = node.name if node and node.name and node.block == scope else offer.name
        item = bill.item(offer, count)
        yield replace(
            _line(item),
            name=name,
            unit_usd=unit_usd,
            total_usd=unit_usd * count,
            estimated=is_estimate,
        )


def _part_uses(fabric: Fabric, cost: Cost, is_outside: Bools) -> dict[str, list[OrderLine]]:
    """Return, by part, a line for each network that has some outside any system."""
    items = {item.id: item for item in reversed(cost.items)}
    joins = fabric.is_kind("switch") | fabric.is_kind("nic") | fabric.passes_through
    network = np.where(joins | (fabric.component_network > 0), fabric.component_network, NONE)
    table = np.stack([fabric.components.part, network])[:, is_outside]
    kinds, counts = np.unique(table, axis=1, return_counts=True)
    uses: dict[str, list[OrderLine]] = defaultdict(list)
    for (part, own), count in zip(kinds.T.tolist(), counts.tolist(), strict=True):
        line = _line(items[fabric.part_ids[part]])
        name = None if own == NONE else NETWORKS[own]
        uses[line.item].append(replace(line, network=name, quantity=count))
    return uses


def _media_uses(fabric: Fabric, is_outside: Bools) -> Iterator[tuple[str | None, OrderLine]]:
    """Yield a line for each article in each network, with the id of its item on the bill."""
    cabled = cabled_links(fabric)
    cabled = cabled[is_outside[cabled]]
    if not len(cabled) or not is_listable(fabric, int(fabric.links.count[cabled].sum())):
        return
    fittings = fit_cables(fabric, split_bundles(fabric, cabled))
    bill = Bill(fabric.design.economics)
    buyer = buying_network(fabric)
    for number, network in enumerate(NETWORKS):
        counts = fittings.count(buyer == number).tolist()
        for article, count in zip(fittings.articles, counts, strict=True):
            if count:
                line = _line(bill.item(article.offer, round(count)))
                line = replace(
                    line, network=network, category=article.category, length_m=article.length_m
                )
                if article.billed_as is None:
                    name = f"{line.name}, priced with its link"
                    line = replace(line, name=name, unit_usd=0.0, total_usd=0.0)
                yield _billed_id(article, bill), line


def _extra_metre_uses(fabric: Fabric, is_outside: Bools) -> Iterator[OrderLine]:
    """Yield a line for each network's fibre beyond the stock lengths of each medium."""
    runs, bill = fabric.runs, Bill(fabric.design.economics)
    extra_m, buyer = (
        metres_beyond_stock(runs.classes).take(runs.like) * is_outside,
        buying_network(fabric),
    )
    for number, network in enumerate(NETWORKS):
        by_build_m = np.bincount(runs.build, extra_m * (buyer == number), len(runs.builds))
        metres: dict[Offer, float] = defaultdict(float)
        for build, own_m in zip(runs.builds, by_build_m.tolist(), strict=True):
            if own_m and (offer := extra_metre_offer(build, bill)):
                metres[offer] += own_m
        for offer, own_m in metres.items():
            yield replace(_line(bill.item(offer, ceil(own_m))), network=network)


def _billed_id(article: Article, bill: Bill) -> str | None:
    if article.billed_as is None:
        return None
    return article.offer.id if has_own_line(article, bill) else article.billed_as.id


def _line(item: Item) -> OrderLine:
    category = item.category
    if category in ("copper", "optics"):
        category = "other" if item.id.startswith(RETIMER) else "cable"
    stated = {key: value for key, value in vars(item).items() if key not in ("id", "category")}
    return OrderLine(item=item.id, network=None, category=category, length_m=None, **stated)


def _divide(item: Item, quantity: int, uses: list[OrderLine]) -> Iterator[OrderLine]:
    """Share a quantity among an item's uses in proportion, by the largest remainder."""
    shares = np.array([use.quantity for use in uses], float)
    shares *= quantity / shares.sum()
    whole = np.floor(shares + 1e-9).astype(np.int64)
    whole[np.argsort(whole - shares, kind="stable")[: quantity - whole.sum()]] += 1
    priced = _line(item)
    for use, count in zip(uses, whole.tolist(), strict=True):
        if count:
            yield replace(
                priced,
                item=use.item,
                name=use.name,
                part_number=use.part_number,
                network=use.network,
                category="spares" if item.category == "spares" else use.category,
                quantity=count,
                length_m=use.length_m,
                total_usd=count * item.unit_usd,
            )
