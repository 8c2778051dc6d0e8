"""Published runs of kernels other than NCCL's: expert exchange, and serving engines' all-reduce."""

from pathlib import Path

import numpy as np

from designer.fabric.fabric import Fabric
from designer.formats.tables import Row
from designer.graph.arrays import Bools
from designer.model.errors import InputError
from designer.model.parts import VALUE_BYTES
from designer.solver.collectives import plan_collective
from designer.solver.collectives.gating import Gating, copy_bytes
from designer.solver.collectives.kinds import EXCHANGES, known_name
from designer.solver.collectives.ranks import choose_ranks
from designer.studies.calibration.accuracy import Trial
from designer.studies.calibration.published import (
    Run,
    hardware_of,
    number_in,
    read_rows,
    system_of,
)

KERNEL_RUNS_FILE = "expert-exchange.csv"
WIDE_RANKS = 128

_COLUMNS = (
    *("publisher", "kernel", "operation", "system", "gpus", "nodes", "time_us", "size_bytes"),
    *("network", "nics_per_node", "nic_gbps"),
    *("tokens_per_gpu", "hidden", "experts", "top_k", "top_groups", "dtype"),
)
_ALGORITHMS = {"nvlink-two-sided": "low_latency", "custom": "one_shot,two_shot"}


class KernelTrial(Trial):
    """Fits only the algorithms' own constants. Those of the hardware stay as NCCL has them."""

    # One point is a whole run here, so the priors count for more.
    stiffness = 3e-3

    def fitted_names(self) -> set[str]:
        return self.names_of_algorithms()

    def headlines(self) -> dict[str, Bools]:
        kinds = np.array([run.plan.collective for run in self.runs])
        is_exchange = np.isin(kinds, EXCHANGES)
        is_wide = np.array([run.plan.ranks >= WIDE_RANKS for run in self.runs])
        return {
            "dispatch and combine": is_exchange,
            "dispatch": kinds == "dispatch",
            "combine": kinds == "combine",
            f"dispatch and combine, from {WIDE_RANKS} GPUs": is_exchange & is_wide,
            "one-shot and two-shot all-reduce": ~is_exchange,
        }


def read_kernel_runs(path: Path) -> list[Run]:
    """Return a run of one point for each row."""
    fabrics: dict[tuple[str, ...], Fabric] = {}
    runs = []
    for row in read_rows(path, _COLUMNS):
        try:
            if hardware_of(row) not in fabrics:
                fabrics[hardware_of(row)] = system_of(row)
            runs.append(_run(fabrics[hardware_of(row)], row))
        except InputError as error:
            raise row.error(error.cause, error.fix) from None
    if not runs:
        raise InputError("it has no runs.", "Add some, or remove the file.", file=str(path))
    return runs


def _run(fabric: Fabric, row: Row) -> Run:
    def count(column: str) -> int:
        if number_in(row, column) < 1:
            raise InputError(f"{column} is under 1.", "Give a count.")
        return int(number_in(row, column))

    gating = None
    if row["operation"] in EXCHANGES:
        limit = count("top_groups") if row["top_groups"] else None
        gating = Gating(count("experts"), count("top_k"), limit)
        precision = known_name(row["dtype"], VALUE_BYTES, "precision")
        size_bytes = count("tokens_per_gpu") * gating.top_k * copy_bytes(count("hidden"), precision)
    else:
        size_bytes = count("size_bytes")
    algorithm = _ALGORITHMS.get(row["kernel"], row["kernel"])
    ranks = choose_ranks(fabric, count("gpus"))
    plan = plan_collective(fabric, row["operation"], ranks, algorithm, gating=gating)
    if not plan.candidates or not number_in(row, "time_us"):
        raise InputError("the run has one rank, or took no time.", "Remove it.")
    setup = (*hardware_of(row), row["gpus"], row["operation"], algorithm)
    sizes, times = np.array([[size_bytes], [number_in(row, "time_us")]])
    return Run(plan, sizes, times, row["publisher"], row["system"], setup)
