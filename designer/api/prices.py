"""`prices`: stores a price list in a design."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from designer.api.files import DesignSource, FilePath, as_design, save_if_asked
from designer.api.result import Result
from designer.formats.price_list import apply_price_list
from designer.model.design import Design
from designer.model.inputs import guarding_inputs
from designer.model.quantities import share_of_cost
from designer.model.results import NOT_IN_JSON
from designer.present import prose
from designer.present.cost import capital_cost
from designer.present.document import Block
from designer.solver.cost import Cost, solve_cost
from designer.solver.limits import expand_to_list
from designer.solver.power import solve_power


@dataclass(frozen=True, eq=False, repr=False)
class PricedDesign(Result):
    """A design with a price list stored in it, and a row for each item of its bill."""

    file: str | None
    cost: Cost
    remarks: tuple[str, ...]
    """Lines of the price list that were not used, or that look like a slip."""
    design: Design = field(metadata=NOT_IN_JSON)

    def _records(self) -> Iterable[object]:
        return self.cost.items

    def _summary(self) -> str:
        estimated = share_of_cost(self.cost.estimated_usd, self.cost.capex_usd, estimated=True)
        return f"{capital_cost(self.cost)} of capital cost, of which {estimated} is still estimated"

    def _blocks(self) -> Iterable[Block]:
        yield prose.written(self.file, self._summary())

    def _notes(self) -> Iterable[str]:
        return self.remarks


@guarding_inputs()
def prices(
    design: DesignSource, price_list: FilePath, *, output: FilePath | None = None
) -> PricedDesign:
    """Store a CSV or XLSX price list in a design, in place of the catalog's estimates."""
    design, remarks = apply_price_list(as_design(design), Path(price_list))
    fabric = expand_to_list(design)
    cost = solve_cost(fabric, solve_power(fabric))
    return PricedDesign(save_if_asked(design, output), cost, remarks, design)
