"""The analyses behind a Solution's attributes and the built-in rules."""

from typing import Any

import numpy as np

from designer.fabric.fabric import Fabric, largest_group_alone
from designer.model.registry import Registry
from designer.solver.analysis import Analysis
from designer.solver.bisection import solve_bisection
from designer.solver.collectives import default_collectives
from designer.solver.cost import solve_cost
from designer.solver.counts import count
from designer.solver.failures.ranking import rank_failures
from designer.solver.host_paths import solve_host_paths
from designer.solver.latency import solve_latency
from designer.solver.networks import solve_networks
from designer.solver.power import solve_power
from designer.solver.solution import LargestGroup
from designer.solver.thermal import solve_thermal


def _solve_largest_group(fabric: Fabric) -> LargestGroup:
    """Solve the network of the largest connected group of GPUs."""
    alone = largest_group_alone(fabric)
    lost = np.setdiff1d(fabric.gpus, alone.gpus)
    return LargestGroup(
        gpus=len(alone.gpus),
        gpus_lost=len(lost),
        lost=fabric.component_ids(lost),
        bisection=solve_bisection(alone),
        latency=solve_latency(alone),
        collectives=default_collectives(alone),
    )


def _estimate_workloads(fabric: Fabric) -> dict[str, Any]:
    # Imported here, so that a design without workloads does not wait for it.
    from designer.solver.workloads import estimate_saved

    return estimate_saved(fabric)


_POWER = ("wiring", "specs", "placement", "site.pue", "site.typical_load")
_LATENCY = ("graph", "timing_specs", "delays")
_BISECTION = ("graph", "bandwidth_estimates", "effort")
_NETWORKS = ("wiring", "timing_specs", "boxes")
_COLLECTIVES = (*_LATENCY, "traffic")

_BUILT_IN = (
    Analysis("counts", count, ("graph", "wiring", "specs"), order=10),
    Analysis("power", solve_power, _POWER, order=20),
    Analysis("thermal", solve_thermal, ("site",), uses=("power",), order=30),
    Analysis("cost", solve_cost, ("prices", "name"), uses=("power",), order=40),
    Analysis("latency", solve_latency, _LATENCY, order=50),
    Analysis("host_paths", solve_host_paths, ("graph", "timing_specs"), order=55),
    Analysis("bisection", solve_bisection, _BISECTION, order=60),
    Analysis("networks", solve_networks, _NETWORKS, uses=("bisection",), order=65),
    Analysis("collectives", default_collectives, _COLLECTIVES, order=70),
    Analysis(
        "largest_group",
        _solve_largest_group,
        (*_BISECTION, *_COLLECTIVES),
        applies=lambda fabric: fabric.tiers.groups > 1,
        order=80,
    ),
    Analysis(
        "workloads",
        _estimate_workloads,
        ("workloads", "prices", *_POWER, *_COLLECTIVES),
        applies=lambda fabric: bool(fabric.design.workloads),
        order=200,
    ),
    Analysis(
        "worst_failure",
        lambda fabric: rank_failures(fabric, for_budget=True).worst,
        (*_BISECTION, "timing_specs"),
        applies=lambda fabric: fabric.design.budgets.max_single_failure_loss is not None,
        order=210,
    ),
)
ANALYSES = Registry("analyses", Analysis, lambda: _BUILT_IN, "designer.metrics")
