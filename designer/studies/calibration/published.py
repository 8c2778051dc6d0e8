"""Reads a folder of published runs, and builds and plans the system of each."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from designer.fabric.expand import expand
from designer.fabric.fabric import Fabric
from designer.formats.tables import Row, read_table
from designer.graph.arrays import Floats
from designer.model.errors import InputError
from designer.model.progress import report_progress
from designer.solver.collectives import plan_collective
from designer.solver.collectives.plan import CollectivePlan
from designer.solver.collectives.ranks import choose_ranks
from designer.topologies.registry import build_template

_NETWORK_COLUMNS = ("nics_per_node", "nic_gbps", "network")
_SETUP_COLUMNS = ("system", "collective", "nodes", "per_node", *_NETWORK_COLUMNS, "algorithm")
_RUN_COLUMNS = ("run_id", "publisher", *_SETUP_COLUMNS, "scored_from_bytes")
_POINT_COLUMNS = ("run_id", "size_bytes", "time_us")

Points = list[tuple[float, float]]
"""Sizes in bytes, each with its time in µs."""


@dataclass(frozen=True, eq=False)
class Run:
    """Measured times, and the plan of the same collective on the same system."""

    plan: CollectivePlan
    sizes_bytes: Floats
    measured_us: Floats
    publisher: str = ""
    system: str = ""
    setup: tuple[str, ...] = ()
    """Equal for runs that should agree: the same hardware, ranks, collective and algorithm."""

    @property
    def spans_nodes(self) -> bool:
        return self.plan.communicator.nodes > 1


def read_runs(folder: Path) -> list[Run]:
    """Return the scored runs of `collectives.csv`, with their scored points from `points.csv`."""
    points = read_points(folder)
    rows = [row for row in read_run_rows(folder) if row["scored_from_bytes"]]
    fabrics: dict[tuple[str, ...], Fabric] = {}
    runs = []
    for done, row in enumerate(sorted(rows, key=hardware_of)):
        report_progress("planning the published runs", done / len(rows))
        least = max(1, number_in(row, "scored_from_bytes"))
        scored = [
            (size, time) for size, time in points[row["run_id"]] if size >= least and time > 0
        ]
        if not scored:
            continue
        try:
            if hardware_of(row) not in fabrics:
                fabrics[hardware_of(row)] = system_of(row)
            plan = plan_run(fabrics[hardware_of(row)], row)
        except InputError as error:
            raise InputError(error.cause, error.fix, row["run_id"], str(folder)) from None
        setup = (*hardware_of(row), row["per_node"], row["collective"], row["algorithm"])
        sizes, times = np.array(scored).T
        runs.append(Run(plan, sizes, times, row["publisher"], row["system"], setup))
    if not runs:
        raise InputError(
            "no run has a scored point.", 'Fill "scored_from_bytes".', file=str(folder)
        )
    return runs


def read_run_rows(folder: Path) -> tuple[Row, ...]:
    return read_rows(folder / "collectives.csv", _RUN_COLUMNS, optional=("gpu", "notes"))


def read_points(folder: Path) -> dict[str, Points]:
    """Return the points of each run, by its id."""
    points = defaultdict(list)
    for row in read_rows(folder / "points.csv", _POINT_COLUMNS):
        points[row["run_id"]].append((number_in(row, "size_bytes"), number_in(row, "time_us")))
    return points


def read_rows(
    path: Path, columns: tuple[str, ...], optional: tuple[str, ...] = ()
) -> tuple[Row, ...]:
    return read_table(path, dict.fromkeys((*columns, *optional), ()), columns).rows


def number_in(row: Row, column: str) -> float:
    value = row.number(column)
    if value is None or value < 0:
        raise row.error(f"{column} is empty or negative.", "Give a number from 0 up.")
    return value


def hardware_of(row: Row) -> tuple[str, ...]:
    network = _NETWORK_COLUMNS if row["nodes"] != "1" else ()
    return tuple(row[column] for column in ("system", "nodes", *network))


def build_system(system: str, nodes: int | str = 1, **network: str) -> Fabric:
    """Return one node of a template, or a cluster of several. A blank setting is automatic."""
    if str(nodes) == "1":
        return expand(build_template(system, {}))
    stated = {key: value for key, value in {"nodes": nodes, **network}.items() if value != ""}
    return expand(build_template("cluster", {"node": system, **stated}))


def system_of(row: Row) -> Fabric:
    return build_system(row["system"], row["nodes"], **{key: row[key] for key in _NETWORK_COLUMNS})


def plan_run(fabric: Fabric, row: Row, protocol: str | None = None) -> CollectivePlan:
    ranks = choose_ranks(fabric, per_node=int(number_in(row, "per_node")))
    algorithm = None if row["algorithm"] in ("auto", "") else row["algorithm"]
    plan = plan_collective(fabric, row["collective"], ranks, algorithm, protocol)
    if not plan.candidates:
        raise InputError("the run has one rank.", "Leave it unscored.")
    return plan
