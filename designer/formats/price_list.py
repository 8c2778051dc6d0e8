"""Sets a price list against a design, and writes the bill of materials as one."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path

from designer.fabric.expand import expand
from designer.fabric.fabric import Fabric
from designer.formats.price_rows import PriceRow, read_price_rows
from designer.formats.price_sheet import FAR_RATIO
from designer.formats.tables import csv_text, fold_heading
from designer.model.design import Design
from designer.model.economics import Price
from designer.model.edits import Edit, Put, apply_edit
from designer.model.errors import InputError, nearest
from designer.model.units import listed, money_text
from designer.solver.cost import COOLANT_UNIT_ID, RACK, Cost, solve_cost
from designer.solver.cost.bill import CATEGORIES
from designer.solver.cost.hardware import RETIMER, block_item_id
from designer.solver.power import solve_power

_MAX_REMARKS = 10
BILL_COLUMNS = (
    "item", "name", "category", "quantity", "price_usd", "total_usd", "estimated", "supplier",
    "lead_time_weeks", "export_flags",
)  # fmt: skip


@dataclass
class PriceMatch:
    """A price list set against a design."""

    billed: dict[str, float | None]
    """The ids on the design's bill, with the price that each has there."""
    prices: dict[str, Price] = field(default_factory=dict)
    """By the id of an item, a part, a medium or a block."""
    unknown: list[str] = field(default_factory=list)
    """Lines that name nothing known."""
    estimates: list[str] = field(default_factory=list)
    """Items whose line is marked as estimated, and whose price is so not taken."""
    unpriced: list[str] = field(default_factory=list)

    def take(self, line: PriceRow, item: str) -> None:
        """Add the line for an item."""
        price = line.price(self.billed.get(item))
        if line.is_estimate:
            self.estimates.append(item)
        elif not line.has_price:
            self.unpriced.append(item)
        if price != Price() and self.prices.setdefault(item, price) != price:
            raise line.row.error(f'"{item}" is listed twice, differently.', "Keep one line for it.")

    def remarks(self) -> list[str]:
        """Say which lines were not used, and which prices look like a slip."""
        remarks = []
        for name in self.unknown[:_MAX_REMARKS]:
            near = nearest(name, self.billed)
            remarks.append(
                f'"{name}" is no item here, and is left out.'
                + (f' Is it "{near}"?' if near else "")
            )
        if len(self.unknown) > _MAX_REMARKS:
            remarks.append(f"{len(self.unknown) - _MAX_REMARKS:,} more lines name no item here.")
        if estimates := list(dict.fromkeys(self.estimates)):
            remarks.append(f'The price of {listed(estimates)} is left out: "estimated" is yes.')
        if unpriced := list(dict.fromkeys(self.unpriced)):
            remarks.append(f"The list gives no price for {listed(unpriced)}.")
        for item, price in self.prices.items():
            new_usd, old_usd = price.price_usd, self.billed.get(item)
            if new_usd and old_usd and not 1 / FAR_RATIO < new_usd / old_usd < FAR_RATIO:
                change = f"from {money_text(old_usd)} to {money_text(new_usd)}"
                remarks.append(f'"{item}" goes {change}. Check the unit of its price.')
        return remarks

    def edit(self) -> Edit:
        """Return the edit that stores the prices in the design, over any that it has."""
        steps = (Put(("economics", "prices", item), price) for item, price in self.prices.items())
        return Edit("Apply the price list", tuple(steps))


def match_price_list(design: Design, path: Path) -> PriceMatch:
    """Read a price list, and find what each line is for: by id or name, in any letter case."""
    lines, fabric = read_price_rows(path), expand(design)
    cost = solve_cost(fabric, solve_power(fabric))
    item_named = _item_finder(fabric, cost)
    match = PriceMatch({item.id: item.unit_usd for item in cost.items})
    try:
        for line in lines:
            if item := next(filter(None, map(item_named, line.names)), None):
                match.take(line, item)
            elif line.has_price:
                match.unknown.append(
                    next((n for n in line.names if not n.isdigit()), line.names[0])
                )
    except InputError as error:
        raise error.in_file(path) from None
    return match


def apply_price_list(design: Design, path: Path) -> tuple[Design, tuple[str, ...]]:
    """Return the design with a price list stored in it, and remarks on the list."""
    match = match_price_list(design, path)
    return apply_edit(design, match.edit()), tuple(f"{path}: {text}" for text in match.remarks())


def _item_finder(fabric: Fabric, cost: Cost) -> Callable[[str], str | None]:
    """Return a function from a name as people write it to the id of an item."""
    catalog = fabric.catalog
    ids = dict.fromkeys(
        (
            *(item.id for item in cost.items),
            *(block_item_id(fabric, scope) for scope in fabric.netlist.specs.scopes),
            RACK.id,
            COOLANT_UNIT_ID,
            *catalog.ids("parts"),
            *catalog.ids("media"),
        )
    )
    names = [*((item, item) for item in ids), *((item.name, item.id) for item in cost.items)]
    for part_id, part in zip(fabric.part_ids, fabric.parts, strict=True):
        name = part.name or part_id
        names += [(name, part_id), (f"{part.vendor or ''} {name}", part_id)]
    by_folded = {fold_heading(name): item for name, item in reversed(names)}
    by_folded.pop("", None)
    # A module that the design does not use yet may come into use when a rack is moved.
    stems = "|".join(map(re.escape, (RETIMER, *catalog.ids("media"))))
    is_module = re.compile(rf"({stems})-([0-9]+x)?[0-9]+g(-to-[0-9.]+x[0-9]+g)?").fullmatch

    def item_named(name: str) -> str | None:
        return name if name in ids or is_module(name) else by_folded.get(fold_heading(name))

    return item_named


def bill_rows(cost: Cost) -> Iterable[tuple[object, ...]]:
    """Yield the bill of materials under `BILL_COLUMNS`."""
    for i in cost.items:
        yield (
            *(i.id, i.name, CATEGORIES[i.category], i.quantity, i.unit_usd, i.total_usd),
            *("yes" if i.estimated else "no", i.supplier, i.lead_time_weeks, i.export_flags),
        )


def bill_csv(cost: Cost) -> str:
    """Return the bill of materials as CSV, which reads back as a price list."""
    return csv_text(BILL_COLUMNS, bill_rows(cost))
