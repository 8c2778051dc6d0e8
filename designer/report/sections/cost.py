"""What the design costs to buy and to own, and its bill of materials."""

from designer.report import cells
from designer.report.document import Block, Cell, Figure, Figures, Paragraph, Row, Section, Table
from designer.report.plots import bar_chart
from designer.report.subject import Subject
from designer.solver.cost.result import CATEGORIES, ITEM_HEADINGS, Cost, Item

_TITLE = "Cost and bill of materials"
_MOST_ITEMS = 30


def cost_section(subject: Subject) -> Section:
    cost = subject.solution.cost
    if not cost.items:
        return Section(_TITLE, [Paragraph("There is nothing to buy.")])
    blocks: list[Block] = [cells.explained(cost.explanation[1:])]
    blocks += [_charts(cost)] if cost.capex_usd else []
    items = sorted(cost.items, key=lambda item: -item.total_usd)
    bill = Table("Bill of materials", ITEM_HEADINGS, list(map(_row, items)), _MOST_ITEMS)
    return Section(_TITLE, [*blocks, _totals(cost), bill])


def _charts(cost: Cost) -> Figures:
    def chart(title: str, usd: dict[str, float], caption: str) -> list[Figure]:
        bars = [(CATEGORIES.get(key, key.capitalize()), own) for key, own in usd.items() if own > 0]
        bars.sort(key=lambda bar: -bar[1])
        caption += ", estimated." if cost.estimated else "."
        return [Figure(bar_chart(title, bars, cells.short_money_text), caption)] if bars else []

    return Figures(
        chart("To buy", cost.capex_usd_by_category, "Capital cost by category")
        + chart("To own", cost.tco_usd_by_category, f"Cost over {cost.years:g} years")
    )


def _totals(cost: Cost) -> Table:
    totals = {
        "Capital cost": cost.capex_usd,
        "Of which interconnect": cost.interconnect_usd,
        "Of which estimated": cost.estimated_usd,
        f"Ownership for {cost.years:g} years": cost.tco_usd,
    }
    rows = [
        (title, cells.dollars(usd, cost.estimated), cells.part_of(usd, cost.capex_usd))
        for title, usd in totals.items()
    ]
    rows.append(("Each GPU-hour", cells.dollars(cost.usd_per_gpu_hour, cost.estimated), Cell("")))
    return Table("Totals", ("Total", "Amount", "Share of capital cost"), rows)


def _row(item: Item) -> Row:
    item_id, name, category, *_, notes = item.cells()
    prices = (cells.dollars(usd, item.estimated) for usd in (item.unit_usd, item.total_usd))
    return item_id, name, category, cells.number(item.quantity), *prices, notes
