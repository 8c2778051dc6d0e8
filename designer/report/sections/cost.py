"""What the design costs to buy and to own, and its bill of materials."""

from dataclasses import replace

from designer.model.quantities import dollars
from designer.present import prose
from designer.present.cost import bill_table, totals_table
from designer.present.document import Block, Figure, Figures, Paragraph, Section
from designer.report.plots import ranked_bars
from designer.report.subject import Subject
from designer.solver.cost import Cost
from designer.solver.cost.bill import CATEGORIES

_TITLE = "Cost and bill of materials"
_MAX_ITEMS = 30


def cost_section(subject: Subject) -> Section:
    cost = subject.solution.cost
    if not cost.items:
        return Section(_TITLE, [Paragraph("There is nothing to buy.")])
    blocks: list[Block] = [prose.explained(cost.explanation)]
    if cost.capex_usd:
        blocks.append(_charts(cost))
    bill = bill_table(sorted(cost.items, key=lambda item: -item.total_usd))
    return Section(_TITLE, [*blocks, totals_table(cost), replace(bill, max_rows=_MAX_ITEMS)])


def capital_chart(cost: Cost, max_bars: int = len(CATEGORIES)) -> list[Figure]:
    """Chart where the capital goes, if any does."""
    usd = {CATEGORIES[key]: own for key, own in cost.capex_usd_by_category.items()}
    return _bars("Where the money goes", "Capital cost by category", usd, cost.estimated, max_bars)


def _charts(cost: Cost) -> Figures:
    usd = {key.capitalize(): own for key, own in cost.tco_usd_by_category.items()}
    owning = _bars("Cost of ownership", f"Over {cost.years:g} years", usd, True, len(usd))
    return Figures(capital_chart(cost) + owning)


def _bars(
    title: str, caption: str, usd: dict[str, float], estimated: bool, max_bars: int
) -> list[Figure]:
    return ranked_bars(title, caption, usd, lambda own: str(dollars(own, estimated)), max_bars)
