"""Reads tables of published training or serving jobs, and builds the system that each ran on."""

from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from designer.formats.tables import Row, parse_number, read_table
from designer.formats.workload_file import workload_from_data
from designer.model.arithmetic import ceil_div
from designer.model.errors import InputError
from designer.model.progress import report_progress
from designer.model.workload import WORKLOAD_KINDS, Workload
from designer.solver.workloads.machine import Machine
from designer.studies.calibration.published import build_system, number_in

RunT = TypeVar("RunT")

_NETWORK_COLUMNS = ("nics_per_node", "nic_gbps")


def read_jobs(
    paths: Sequence[Path],
    kind: str,
    needed: Sequence[str],
    run_of: Callable[[Path, Workload, Machine], RunT],
) -> list[RunT]:
    """Return a run for each row of some tables, whose columns are a workload's keys.

    Each gets enough nodes of its `system`, and like rows share one fabric.
    """
    headings = dict.fromkeys(WORKLOAD_KINDS[kind].model_fields, ())
    rows = [(path, row) for path in paths for row in read_table(path, headings, needed).rows]
    build, runs = cache(build_system), []
    for done, (path, row) in enumerate(rows):
        report_progress(f"planning the {kind} runs", done / len(rows))
        try:
            job = workload_from_data(_keys_of(row) | {"kind": kind})
            nodes = ceil_div(int(number_in(row, "gpus")), len(build(row["system"]).gpus))
            network = {key: row[key] for key in _NETWORK_COLUMNS if row[key]}
            runs.append(run_of(path, job, Machine(build(row["system"], nodes, **network))))
        except InputError as error:
            place = ", ".join(dict.fromkeys(filter(None, (row.place, error.place))))
            raise InputError(error.cause, error.fix, place, str(path)) from None
    return runs


def _keys_of(row: Row) -> dict[str, Any]:
    """A number with a comma is read as its table writes numbers, or refused if that is unclear."""
    return {
        key: row.number(key) if "," in text and parse_number(text) is not None else text
        for key, text in row.cells.items()
    }
