"""Prices the parts, the media as they are sold and builders' margins, or a quote for them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from designer.fabric.fabric import Fabric
from designer.fabric.netlist import NONE, REMOVED
from designer.fabric.physical.enclosures import with_descendants
from designer.fabric.physical.sorting import LinkLabels
from designer.graph.arrays import Bools, Floats, Ints
from designer.graph.spreading import Compact
from designer.model import defaults
from designer.model.design import Scope
from designer.solver.cost.bill import Bill, Offer
from designer.solver.cost.media import buy_media


@dataclass(frozen=True, eq=False)
class HardwareCost(Compact):
    """What each component, link and block instance costs, worked out when first read.

    The outermost quote replaces all inside its block, and is shared among those things in
    proportion to their own prices.
    """

    part_usd: Floats
    part: Ints
    around: Ints
    """For each component: its part, and the block instance that it is in."""
    run_usd: Floats
    """For each class of runs."""
    links: LinkLabels
    owner: Ints
    listed_usd: Floats | None
    """For each link: what articles with prices of their own add, if there are any."""
    parent: Ints
    """This and the rest have a row for each block instance."""
    margin_usd: Floats
    quote_usd: Floats
    quoted_by: Ints
    """The outermost quoted instance that is or holds it, or NONE."""

    @property
    def has_quotes(self) -> bool:
        return bool((self.quoted_by != NONE).any())

    @cached_property
    def component_usd(self) -> Floats:
        return self._shared(self.part_usd.take(self.part), self.around)

    @cached_property
    def link_usd(self) -> Floats:
        return self._shared(self._plain_link_usd(), self.owner)

    @cached_property
    def instance_usd(self) -> Floats:
        """With all that is in it."""
        own_usd = self._shared(self._own_usd, np.arange(len(self.parent)))
        is_top = self.quoted_by == np.arange(len(self.parent))
        is_empty = is_top & (with_descendants(self.parent, self._own_usd) == 0)
        return with_descendants(self.parent, np.where(is_empty, self.quote_usd, own_usd))

    def _plain_link_usd(self) -> Floats:
        usd = self.run_usd.take(self.links.like)
        return usd if self.listed_usd is None else usd + self.listed_usd

    def shared_total_usd(self, is_counted: Bools) -> float:
        """Return the price of all the links and of the components of some parts."""
        own_usd = self._links_usd + self._parts_usd(self.part_usd * is_counted)
        return float(self._shared(own_usd, np.arange(len(own_usd))).sum())

    def _parts_usd(self, part_usd: Floats) -> Floats:
        return np.bincount(self.around, part_usd.take(self.part), len(self.parent)).astype(float)

    @cached_property
    def _links_usd(self) -> Floats:
        return np.bincount(self.owner, self._plain_link_usd(), len(self.parent)).astype(float)

    @cached_property
    def _own_usd(self) -> Floats:
        """By instance, before any quote."""
        return self.margin_usd + self._parts_usd(self.part_usd) + self._links_usd

    def _shared(self, usd: Floats, instance: Ints) -> Floats:
        """Scale the prices of things in some instances, so that they add up to their quotes."""
        if not self.has_quotes:
            return usd
        scale = self.quote_usd / np.maximum(with_descendants(self.parent, self._own_usd), 1e-30)
        return usd * np.where(self.quoted_by == NONE, 1, scale[self.quoted_by]).take(instance)


def usd_by_run_class(hardware: HardwareCost, class_sizes: Ints) -> Floats:
    """Return what all the links of each class of runs cost together."""
    if hardware.has_quotes or hardware.listed_usd is not None:
        return np.bincount(hardware.links.like, hardware.link_usd, len(class_sizes)).astype(float)
    return hardware.run_usd * class_sizes


def interconnect_usd(fabric: Fabric, hardware: HardwareCost) -> float:
    """Return the price of the switches, the NICs and the media."""
    is_join = np.array([defaults.kind_of(part) in ("switch", "nic") for part in fabric.parts], bool)
    if hardware.has_quotes:
        return hardware.shared_total_usd(is_join)
    parts_usd = (hardware.part_usd * _count_parts(fabric))[is_join]
    return float(parts_usd.sum() + usd_by_run_class(hardware, fabric.runs.class_sizes).sum())


def buy_hardware(fabric: Fabric, bill: Bill, within: Bools | None = None) -> HardwareCost:
    """Add the hardware to the bill: all of it, or that of the block instances marked `within`."""
    instances = fabric.netlist.instances
    around, owner = fabric.components.instance, fabric.links.owner
    exists = instances.state != REMOVED
    quotes, margins = block_offers(fabric, bill)
    is_quoted = np.array([offer is not None for offer in quotes])[instances.scope]
    quotes_around = outermost(fabric, is_quoted) if is_quoted.any() else np.full(len(exists), NONE)
    is_open, is_top_quote = quotes_around == NONE, quotes_around == np.arange(len(exists))
    is_wanted = exists if within is None else exists & within
    is_bought = is_open if within is None else is_open & within
    is_all = is_bought.all()
    part_usd = _buy_parts(fabric, bill, None if is_all else is_bought.take(around))
    run_usd, listed_usd = buy_media(fabric, bill, None if is_all else is_bought.take(owner))
    margin_usd = _buy_for_instances(fabric, bill, margins, is_wanted & is_open) * exists
    quote_usd = _buy_for_instances(fabric, bill, quotes, is_wanted & is_top_quote) * exists
    return HardwareCost(
        part_usd=part_usd,
        part=fabric.components.part,
        around=around,
        run_usd=run_usd,
        links=fabric.runs.sorting.labels,
        owner=owner,
        listed_usd=listed_usd,
        parent=instances.parent,
        margin_usd=margin_usd,
        quote_usd=quote_usd,
        quoted_by=quotes_around,
    )


def outermost(fabric: Fabric, is_wanted: Bools) -> Ints:
    """Return for each instance the outermost wanted one that is or holds it, or NONE."""
    nearest = fabric.enclosing(is_wanted)
    parent = fabric.netlist.instances.parent
    has_outer = (parent != NONE) & (nearest[parent] != NONE)
    return fabric.enclosing(is_wanted & ~has_outer)


def _count_parts(fabric: Fabric) -> Floats:
    own = fabric.components
    return np.bincount(own.part[own.example], own.class_sizes, len(fabric.parts)).astype(float)


def _buy_parts(fabric: Fabric, bill: Bill, is_bought: Bools | None) -> Floats:
    """Buy the marked components, or all, and return each part's price."""
    of_each, size = fabric.components.part, len(fabric.parts)
    counts = (
        _count_parts(fabric)
        if is_bought is None
        else np.bincount(of_each[is_bought], minlength=size)
    )
    unit_usd = []
    for part_id, part, count in zip(fabric.part_ids, fabric.parts, counts.tolist(), strict=True):
        name, is_estimate = part.name or part_id, part.is_estimate("price_usd")
        offer = Offer(
            part_id, name, defaults.kind_of(part), part.price_usd, is_estimate, part.part_number
        )
        bill.buy(offer, count)
        unit_usd.append(bill.unit_usd(offer))
    return np.array(unit_usd, float)


def block_offers(fabric: Fabric, bill: Bill) -> tuple[list[Offer | None], list[Offer | None]]:
    """Return each block's quote and its builder's margin, where it has them."""
    quotes: list[Offer | None] = []
    margins: list[Offer | None] = []
    for scope, block in zip(fabric.netlist.specs.scopes, fabric.blocks, strict=True):
        quote = block_offer(fabric, scope)
        item_id, name = quote.id, quote.name
        has_quote = block.price_usd is not None or bill.is_priced_by_list(quote)
        quotes.append(quote if has_quote else None)
        margin_usd = block.enclosure.builder_margin_usd if block.enclosure else None
        margin = Offer(f"{item_id}-margin", f"Builder's margin, {name}", "margin", margin_usd, True)
        margins.append(margin if margin_usd or bill.is_priced_by_list(margin) else None)
    return quotes, margins


def boxes_without_margin(fabric: Fabric) -> Ints:
    """Return the outermost chassis and boards that have no margin or quote, on them or around."""
    instances = fabric.netlist.instances
    boxes = [block.enclosure for block in fabric.blocks]
    is_box = np.array([own is not None and own.kind != "rack" for own in boxes])[instances.scope]
    if not is_box.any():
        return np.flatnonzero(is_box)
    offers = block_offers(fabric, Bill(fabric.design.economics))
    is_stated = [
        bool(quote or margin) or (box is not None and box.builder_margin_usd is not None)
        for box, quote, margin in zip(boxes, *offers, strict=True)
    ]
    is_covered = fabric.enclosing(np.array(is_stated)[instances.scope]) != NONE
    is_outermost = outermost(fabric, is_box) == np.arange(len(is_box))
    return np.flatnonzero(is_outermost & ~is_covered & (instances.state != REMOVED))


def block_offer(fabric: Fabric, scope: Scope) -> Offer:
    """Return a block as one thing to buy, at its quote if it has one."""
    block, name = fabric.design.block(scope), scope or fabric.design.name or "The design"
    item_id = block_item_id(fabric, scope)
    return Offer(item_id, name, "system", block.price_usd, False, block.part_number)


def block_item_id(fabric: Fabric, scope: Scope) -> str:
    """Return the id under which a price list quotes a block. A part keeps an id that they share."""
    name = scope or "design"
    return f"{name}-block" if name in (*fabric.part_ids, *fabric.runs.medium_ids) else name


def _buy_for_instances(
    fabric: Fabric, bill: Bill, offers: list[Offer | None], is_bought: Bools
) -> Floats:
    """Buy each block's offer for its marked instances, and return every instance's price."""
    scope = fabric.netlist.instances.scope
    if not any(offers):
        return np.zeros(len(scope))
    counts = np.bincount(scope, is_bought, len(offers)).tolist()
    for offer, count in zip(offers, counts, strict=True):
        if offer is not None:
            bill.buy(offer, count)
    return np.array([bill.unit_usd(offer) if offer else 0.0 for offer in offers])[scope]
