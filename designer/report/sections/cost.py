"""What the design costs to buy and to own, and its bill of materials."""

from designer.model import quantities, units
from designer.model.quantities import Cell
from designer.present import prose
from designer.present.document import Block, Figure, Figures, Paragraph, Row, Section, Table
from designer.report.plots import ranked_bars
from designer.report.subject import Subject
from designer.solver.cost.result import CATEGORIES, ITEM_HEADINGS, Cost, Item

_TITLE = "Cost and bill of materials"
_MAX_ITEMS = 30


def cost_section(subject: Subject) -> Section:
    cost = subject.solution.cost
    if not cost.items:
        return Section(_TITLE, [Paragraph("There is nothing to buy.")])
    # The solver's first sentence lists the categories, which the chart shows better.
    total = f"{'about ' * cost.estimated}{units.short_money_text(cost.capex_usd)}"
    blocks: list[Block] = [
        prose.explained([f"The capital cost is {total}.", *cost.explanation[1:]])
    ]
    blocks += [_charts(cost)] if cost.capex_usd else []
    items = sorted(cost.items, key=lambda item: -item.total_usd)
    bill = Table("Bill of materials", ITEM_HEADINGS, list(map(_row, items)), _MAX_ITEMS)
    return Section(_TITLE, [*blocks, _totals(cost), bill])


def capital_chart(cost: Cost, max_bars: int = len(CATEGORIES)) -> list[Figure]:
    """Chart where the capital goes, if any does."""
    usd = {CATEGORIES[key]: own for key, own in cost.capex_usd_by_category.items()}
    caption = "Capital cost by category" + ", estimated" * cost.estimated
    return ranked_bars("Where the money goes", caption, usd, units.short_money_text, max_bars)


def _charts(cost: Cost) -> Figures:
    usd = {key.capitalize(): own for key, own in cost.tco_usd_by_category.items()}
    caption = f"Over {cost.years:g} years" + ", estimated" * cost.estimated
    owning = ranked_bars("Cost of ownership", caption, usd, units.short_money_text, len(usd))
    return Figures(capital_chart(cost) + owning)


def _totals(cost: Cost) -> Table:
    totals = {
        "Capital cost": cost.capex_usd,
        "Of which interconnect": cost.interconnect_usd,
        "Of which estimated": cost.estimated_usd,
        f"Ownership for {cost.years:g} years": cost.tco_usd,
    }
    rows = [
        (title, quantities.dollars(usd, cost.estimated), quantities.part_of(usd, cost.capex_usd))
        for title, usd in totals.items()
    ]
    rows.append(
        ("Each GPU-hour", quantities.dollars(cost.usd_per_gpu_hour, cost.estimated), Cell(""))
    )
    return Table("Totals", ("Total", "Amount", "Share of capital cost"), rows)


def _row(item: Item) -> Row:
    item_id, name, category, *_, notes = item.cells()
    prices = (quantities.dollars(usd, item.estimated) for usd in (item.unit_usd, item.total_usd))
    return item_id, name, category, quantities.number(item.quantity), *prices, notes
