"""The templates' power, price and temperature rise against published figures.

Run as `python -m tests.accuracy.physical` for the tables of docs/accuracy.md.
"""

from dataclasses import dataclass, field

import designer
from designer.model.quantities import mark_estimate
from tests.solver.physical.building import physics


@dataclass(frozen=True)
class System:
    template: str
    max_kw: float
    price_k_usd: float
    is_vendors: bool = True
    """The power is the vendor's own maximum. Every price is an estimate from launches and press."""
    parameters: dict = field(default_factory=dict)

    def figures(self):
        return physics(designer.load(self.template, **self.parameters))


SYSTEMS = (
    System("dgx-1-p100", 3.2, 129),
    System("dgx-1-v100", 3.5, 149),
    System("dgx-2", 10, 399),
    System("dgx-a100", 6.5, 199),
    System("dgx-h100", 10.2, 350),
    System("dgx-h200", 10.2, 350),
    System("dgx-b200", 14.3, 515),
    System("dgx-b300", 14.5, 600),
    System("gb200-nvl72", 120, 3100),
    System("gb300-nvl72", 135, 4000),
    System("rubin-nvl72", 210, 7500, False),
    System("hgx-a100-4", 2.6, 75, False),
    System("hgx-h800", 10.2, 320, False),
    System("h100-nvl256", 355, 13_000, False),
    System("gh200-quad", 3, 170, False),
    System("pcie-server", 4.5, 240, False),
    System("mi300x", 10, 190, False),
    System("mi355x", 14.5, 320, False),
    System("frontier-node", 3, 60, False),
    System("gaudi3", 10.5, 180, False),
    System("cluster", 347, 12_500, False, {"nodes": 32}),
    System("tapered-24k", 34_000, 1_000_000, False),
)
# The vendor's heat over the vendor's flow.
RISES_K = (
    ("dgx-a100", "air_rise_K", 13.6),
    ("dgx-h100", "air_rise_K", 16.2),
    ("dgx-b200", "air_rise_K", 16.2),
    ("dgx-b300", "air_rise_K", 17.0),
    ("gb300-nvl72", "coolant_rise_K", 9.9),
)


def _system_row(system):
    figures = system.figures()
    kw, k_usd = figures.power.wall_w / 1000, figures.cost.capex_usd / 1000
    margin = figures.cost.capex_usd_by_category.get("margin", 0) / 1000
    cells = (
        f"`{system.template}`" + "".join(f", {n} {k}" for k, n in system.parameters.items()),
        mark_estimate(f"{system.max_kw:,g}", not system.is_vendors),
        f"{kw:,.1f} ({kw / system.max_kw - 1:+z.0%})",
        f"{system.price_k_usd:,}",
        f"{k_usd - margin:,.0f} ({(k_usd - margin) / system.price_k_usd - 1:+z.0%})",
        f"{margin:,.0f}",
    )
    return f"| {' | '.join(cells)} |"


if __name__ == "__main__":
    print("| Template | Stated kW | Ours, kW | Price, $k | Parts and media, $k | Margin, $k |")
    print("|---|---|---|---|---|---|")
    print(*map(_system_row, SYSTEMS), sep="\n")
    print("\n| Template | Stream | Stated rise, K | Ours, K |\n|---|---|---|---|")
    for name, key, stated in RISES_K:
        ours = getattr(physics(designer.load(name)).thermal, key)
        stream, error = key.split("_")[0], ours / stated - 1
        print(f"| `{name}` | {stream} | {stated} | {ours:.1f} ({error:+z.0%}) |")
