"""The bill of materials and its totals."""

from collections.abc import Iterable

from designer.model.quantities import Cell, dollars, number, share_of_cost
from designer.model.units import number_text
from designer.present.document import Row, Table
from designer.solver.cost import Cost
from designer.solver.cost.bill import CATEGORIES, Item


def capital_cost(cost: Cost) -> Cell:
    return dollars(cost.capex_usd, cost.estimated)


def bill_table(items: Iterable[Item]) -> Table:
    headings = ("Item", "Name", "Category", "Quantity", "Each", "Total", "Notes")
    return Table("Bill of materials", headings, list(map(_item_row, items)), spare=(2, 1, 6))


def _item_row(item: Item) -> Row:
    weeks = item.lead_time_weeks
    lead_time = None if weeks is None else f"{number_text(weeks)} weeks"
    return (
        item.id,
        item.name,
        CATEGORIES[item.category],
        number(item.quantity),
        dollars(item.unit_usd, item.estimated),
        dollars(item.total_usd, item.estimated),
        "; ".join(filter(None, (item.supplier, lead_time, item.export_flags))),
    )


def totals_table(cost: Cost) -> Table:
    """Return the capital cost by category and in all, and the cost of ownership."""
    estimated = {item.category for item in cost.items if item.estimated}
    totals = [
        (CATEGORIES[category], dollars(usd, category in estimated))
        for category, usd in cost.capex_usd_by_category.items()
    ]
    totals += [
        ("Capital cost", capital_cost(cost)),
        ("Of which interconnect", dollars(cost.interconnect_usd, cost.estimated)),
        ("Of which estimated", dollars(cost.estimated_usd, estimated=True)),
        (f"Ownership for {number_text(cost.years)} years", dollars(cost.tco_usd, estimated=True)),
    ]
    rows: list[Row] = [
        (
            title,
            amount,
            share_of_cost(amount.value or 0, cost.capex_usd, cost.estimated or amount.estimated),
        )
        for title, amount in totals
    ]
    rows.append(("Per GPU-hour", dollars(cost.usd_per_gpu_hour, estimated=True), ""))
    return Table("Totals", ("Total", "Amount", "Share of capital cost"), rows)
