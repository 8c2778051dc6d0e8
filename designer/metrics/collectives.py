"""The collectives that every solve times. A large all-reduce over all GPUs stands for them."""

from collections.abc import Sequence
from dataclasses import replace

from designer.metrics.metric import NEEDS_A_PAIR, Metric, Reading
from designer.model import quantities
from designer.model.units import collective_title, size_text
from designer.solver.collectives.result import CollectiveEstimate

Runs = Sequence[CollectiveEstimate]


def _largest_all_reduce(runs: Runs) -> CollectiveEstimate | None:
    timed = (run for run in runs if run.collective == "all_reduce" and run.time_us)
    return max(timed, key=lambda run: run.size_bytes, default=None)


def _read_time(run: CollectiveEstimate) -> Reading:
    return Reading(run.time_us, run.estimated, run.low_us, run.high_us)


def _read_parts(runs: Runs) -> dict[str, Reading]:
    return {
        f"{run.collective}.{run.size_bytes}": replace(
            _read_time(run),
            title=f"{collective_title(run.collective)}, {size_text(run.size_bytes)}",
        )
        for run in runs
    }


def _read_all_reduce(runs: Runs) -> Reading:
    explanation = [sentence for run in runs for sentence in run.explanation]
    if (run := _largest_all_reduce(runs)) is None:
        return Reading(None, note=NEEDS_A_PAIR, explanation=explanation)
    bus = quantities.bandwidth(run.busbw_GBps, run.estimated)
    note = f"{size_text(run.size_bytes)} · bus {bus} · {run.algorithm}"
    return replace(_read_time(run), note=note, explanation=explanation)


def _read_bus_bandwidth(runs: Runs) -> Reading:
    run = _largest_all_reduce(runs)
    if not (run and run.busbw_GBps and run.time_us and run.low_us and run.high_us):
        return Reading(None)
    moved = run.busbw_GBps * run.time_us
    return Reading(run.busbw_GBps, True, moved / run.high_us, moved / run.low_us, gpus=1)


# A sweep times a collective or a workload of its own choice, in place of these.
ALL_REDUCE = Metric(
    "all_reduce_us",
    "All-reduce",
    quantities.duration,
    "collectives",
    _read_all_reduce,
    parts=_read_parts,
    path="collectives.{}.time_us",
    overlay="load",
    icon="collectives",
    is_swept=False,
    bases=(),
    order=60,
)
BUS_BANDWIDTH = Metric(
    "all_reduce_busbw_GBps",
    "All-reduce bus bandwidth",
    quantities.bandwidth,
    "collectives",
    _read_bus_bandwidth,
    higher_is_better=True,
    is_headline=False,
    is_compared=False,
    is_swept=False,
    bases=("gpu",),
    contests=("gpu",),
    uncertainty="From the model's errors on published runs, widened where none covers the system.",
    order=61,
)
