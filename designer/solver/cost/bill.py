"""Collects the lines of a bill of materials, with the price list applied."""

from dataclasses import dataclass, replace
from math import ceil

from designer.model.economics import Economics, Price

_NOISE = 1e-9
_UNLISTED = Price.model_construct()
# The category of each kind of part is the kind itself.
SPARE_SUFFIX = ", spare"
CATEGORIES = {
    "system": "Quoted systems",
    "gpu": "GPUs",
    "switch": "Switches",
    "cpu": "CPUs",
    "nic": "NICs",
    "memory": "Memory",
    "other": "Other parts",
    "copper": "Copper and retimers",
    "optics": "Optics",
    "margin": "Builder's margin",
    "racks": "Racks",
    "cooling": "Coolant units",
    "spares": "Spares",
    "licences": "Software licences",
}


@dataclass(frozen=True)
class Item:
    """One line of the bill of materials. A price list names it by its id."""

    id: str
    name: str
    category: str
    quantity: int
    unit_usd: float
    total_usd: float
    estimated: bool
    supplier: str | None = None
    lead_time_weeks: float | None = None
    export_flags: str | None = None
    part_number: str | None = None


@dataclass(frozen=True)
class Offer:
    """Something that can be bought, at the catalog's or the design's own price."""

    id: str
    name: str
    category: str
    unit_usd: float | None
    estimated: bool
    part_number: str | None = None
    aliases: tuple[str, ...] = ()
    """Other names under which a price list may give it, after its id and its part number."""


class Bill:
    """The lines so far. Buying one thing twice adds to its line."""

    def __init__(self, economics: Economics) -> None:
        self._prices = economics.prices
        self._quantities: dict[Offer, float] = {}

    def listed_usd(self, item_id: str) -> float | None:
        """Return the price list's price for an item, if it has one."""
        return self._prices.get(item_id, _UNLISTED).price_usd

    def listing(self, offer: Offer) -> Price | None:
        """Return the price list's line for an offer: the first with a price, else any."""
        if not self._prices:
            return None
        names = (offer.id, offer.part_number, *offer.aliases)
        lines = [self._prices[name] for name in names if name is not None and name in self._prices]
        return min(lines, key=lambda line: line.price_usd is None, default=None)

    def is_priced_by_list(self, offer: Offer) -> bool:
        return (self.listing(offer) or _UNLISTED).price_usd is not None

    def unit_usd(self, offer: Offer) -> float:
        listed = (self.listing(offer) or _UNLISTED).price_usd
        return float(offer.unit_usd or 0 if listed is None else listed)

    def buy(self, offer: Offer, quantity: float) -> None:
        if quantity > 0:
            self._quantities[offer] = self._quantities.get(offer, 0) + quantity

    def exchange(self, old: Offer, new: Offer, quantity: float) -> None:
        """Buy some of what is already bought under another offer."""
        self.buy(new, quantity)
        left = self._quantities.pop(old, 0) - quantity
        self.buy(old, left if left > _NOISE * quantity else 0)

    def paid_for_each(self, offer: Offer) -> float:
        """Return the price of one in use, with its share of any that is bought and half used."""
        used = self._quantities.get(offer)
        return self.unit_usd(offer) * (_whole(used) / used if used else 1)

    def unpriced(self) -> list[str]:
        """Return the ids of what is bought with no price at all."""
        offers = (offer for offer in self._quantities if offer.unit_usd is None)
        return [offer.id for offer in offers if not self.is_priced_by_list(offer)]

    def items(self, spare_shares: dict[str, float]) -> tuple[Item, ...]:
        """Return the lines by category, dearest first, with spares bought in whole units."""
        items = [self.item(offer, _whole(used)) for offer, used in self._quantities.items()]
        items += [
            _spares(i, spare_shares[i.category]) for i in items if spare_shares.get(i.category)
        ]
        order = list(CATEGORIES)
        return tuple(sorted(items, key=lambda i: (order.index(i.category), -i.total_usd, i.id)))

    def item(self, offer: Offer, quantity: int) -> Item:
        """Return the line for so many of an offer."""
        listed, unit_usd = self.listing(offer) or _UNLISTED, self.unit_usd(offer)
        return Item(
            id=offer.id,
            name=offer.name,
            category=offer.category,
            quantity=quantity,
            unit_usd=unit_usd,
            total_usd=unit_usd * quantity,
            estimated=offer.estimated and listed.price_usd is None,
            supplier=listed.supplier,
            lead_time_weeks=listed.lead_time_weeks,
            export_flags=listed.export_flags,
            part_number=offer.part_number,
        )


def _whole(quantity: float) -> int:
    """Round up, but not over the noise that a sum of shares leaves."""
    return ceil(quantity * (1 - _NOISE))


def _spares(item: Item, share: float) -> Item:
    quantity = _whole(item.quantity * share)
    return replace(
        item,
        name=item.name + SPARE_SUFFIX,
        category="spares",
        quantity=quantity,
        total_usd=quantity * item.unit_usd,
    )
