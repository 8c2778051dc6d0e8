"""Times lengths and media, power, heat, cost and their rules, with placement on.

Run as `python -m tests.benchmarks.physical`. Times are the best CPU time of several runs.
"""

import sys
import time
from types import SimpleNamespace

import designer
from designer.fabric.expand import expand
from designer.model.edits import apply_edit
from designer.model.storage import design_to_text
from designer.rules.checking import all_rules
from designer.solver.cost import solve_cost
from designer.solver.placement.racks import place_racks
from designer.solver.power import solve_power
from designer.solver.thermal import solve_thermal

CASES = (
    ("dgx-h100", {}),
    ("gb200-nvl72", {}),
    ("cluster", {"nodes": 128}),
    ("cluster", {"nodes": 2048}),
    ("cluster", {"nodes": 16384, "radix": 128}),
)
RULE_MODULES = {f"designer.rules.{name}" for name in ("signals", "heat", "rooms", "racks")}


def timed(work):
    start = time.process_time()
    result = work()
    return result, 1000 * (time.process_time() - start)


def stages_ms(design):
    fabric = expand(design)
    rules = [rule for rule in all_rules().values() if rule.check.__module__ in RULE_MODULES]
    _, runs_ms = timed(lambda: fabric.runs)
    power, power_ms = timed(lambda: solve_power(fabric))
    thermal, thermal_ms = timed(lambda: solve_thermal(fabric, power))
    cost, cost_ms = timed(lambda: solve_cost(fabric, power))
    figures = SimpleNamespace(power=power, thermal=thermal, cost=cost)
    issues, rules_ms = timed(lambda: [i for rule in rules for i in rule.check(fabric, figures)])
    assert not issues, issues[0].message
    return runs_ms, power_ms, thermal_ms, cost_ms, rules_ms


def measure(name, parameters):
    design, placing_ms = designer.load(name, **parameters), 0
    fabric = expand(design)
    if parameters:
        edit, placing_ms = timed(lambda: place_racks(fabric))
        design = apply_edit(design, edit)
    gpus = len(fabric.gpus)
    stages = min((stages_ms(design) for _ in range(10 if gpus < 2000 else 2)), key=sum)
    cells = " | ".join(f"{ms:,.1f}" for ms in (*stages, sum(stages), placing_ms))
    print(f"| {gpus:,} | {cells} | {len(design_to_text(design).encode()) / 1000:.0f} |")


if __name__ == "__main__":
    print("| GPUs | Runs | Power | Heat | Cost | Rules | All, ms | Placing, ms | File, KB |")
    print("|---|---|---|---|---|---|---|---|---|")
    for case in CASES[: int(sys.argv[1]) if sys.argv[1:] else None]:
        measure(*case)
