"""Workload results in words and tables, the same for the terminal, the window and reports."""

from collections.abc import Iterable, Sequence
from math import isfinite
from typing import Any

from designer.model.text_table import TextTable
from designer.model.units import (
    MISSING,
    bandwidth_text,
    counted,
    fixed_percent_text,
    money_text,
    number_text,
    power_text,
    seconds_text,
    size_text,
    time_text,
)
from designer.model.workload import WorkloadBudgets
from designer.solver.workloads.result import (
    Estimate,
    InferenceEstimate,
    Memory,
    Spill,
    StepEstimate,
    TrainingEstimate,
)
from designer.studies.workloads.gpu_choice import GpuChoice
from designer.studies.workloads.layout_search import LayoutSearch
from designer.studies.workloads.scaling import ScalingPoint
from designer.studies.workloads.serving_search import ServingOption, ServingSearch

_LABELS = {
    "compute": "Compute",
    "recompute": "Recomputation",
    "tensor": "Tensor-parallel traffic",
    "context": "Context-parallel traffic",
    "expert": "Expert traffic",
    "pipeline": "Pipeline traffic",
    "bubble": "Pipeline bubble",
    "data": "Data-parallel traffic",
    "optimiser": "Optimiser",
    "host": "Loading data and logging",
    "stragglers": "Stragglers",
    "spill": "Fetching offloaded memory",
    "weights": "Reading weights",
    "kv_cache": "Reading the KV cache",
    "launches": "Small kernels",
    "sampling": "Scheduling and sampling",
    "prefill": "Other requests' prefill",
    "overlapped": "Overlapped traffic beyond compute",
}
_SHORT_KEYS = {"micro_batch": "micro batch", "prefill_replicas": "prefill replicas"}
_MAX_IDS = 8


def title_of(estimate: Estimate) -> str:
    """Name the job and say how sure its figures are."""
    error = estimate.typical_error
    sureness = f"estimated, {error:.0%} mean error" if error else "estimated"
    return f"{estimate.name}: {estimate.kind} on {counted(estimate.gpus, 'GPU')} ({sureness})"


def broken_budgets(budgets: WorkloadBudgets, estimate: Estimate) -> list[str]:
    """Return a sentence for each budget that the estimate breaks."""
    return [
        f"Budget broken: {number_text(value, 4)} against a {key} of {number_text(limit, 4)}."
        for key, value, limit in budgets.broken_by(estimate)
    ]


def headline(estimate: Estimate) -> TextTable:
    """Return the chief figures."""
    rows: list[tuple[str, ...]] = []
    if isinstance(estimate, StepEstimate):
        rows.append(("Step time", seconds_text(estimate.step_time_s)))
    if isinstance(estimate, TrainingEstimate):
        rate = f"{number_text(estimate.tflops_per_gpu)} TFLOP/s a GPU"
        rows.append(("MFU", f"{fixed_percent_text(estimate.mfu)} ({rate})"))
    if isinstance(estimate, InferenceEstimate):
        rows += _serving_rows(estimate)
    if estimate.tokens_per_s is not None:
        each = number_text(estimate.tokens_per_s_per_gpu)
        rows.append(("Tokens per second", f"{number_text(estimate.tokens_per_s)} ({each} a GPU)"))
        rows.append(("Energy", f"{number_text(estimate.joules_per_token)} J a token"))
        rows.append(("Cost", f"{_price_text(estimate.usd_per_million_tokens)} a million tokens"))
    if estimate.memory is not None:
        verdict = "fits" if estimate.fits else "DOES NOT FIT"
        verdict += " by offloading" * bool(estimate.fits and estimate.breakdown_s.get("spill"))
        used = f"{number_text(estimate.memory_GB)} of {_GB_text(estimate.memory.capacity_GB)}"
        rows.append(("Memory per GPU", f"{used}: {verdict}"))
    share = f"{power_text(estimate.power_w)} at peak, {money_text(estimate.usd_per_hour)} an hour"
    rows.append(("Share of the design", share))
    if estimate.link_use:
        use = ", ".join(
            f"{tier} {fixed_percent_text(busy)}" for tier, busy in estimate.link_use.items()
        )
        rows.append(("Busiest links", use))
    return TextTable("", ("", ""), rows)


def _serving_rows(estimate: InferenceEstimate) -> list[tuple[str, ...]]:
    parts = f"prefill {time_text(1e3 * estimate.prefill_ms)}"
    if estimate.kv_transfer_ms:
        parts += f", cache transfer {time_text(1e3 * estimate.kv_transfer_ms)}"
    speed = f"{number_text(estimate.tokens_per_s_per_user)} tokens/s a user"
    return [
        ("Time to first token", f"{time_text(1e3 * estimate.ttft_ms)} ({parts})"),
        ("Time per token", f"{time_text(1e3 * estimate.tpot_ms)} ({speed})"),
        ("All-reduce", estimate.all_reduce),
    ]


def time_parts(estimate: Estimate) -> list[tuple[str, float]]:
    """Return the named parts of a step or a token that take any time."""
    return [(_LABELS.get(key, key), s) for key, s in estimate.breakdown_s.items() if s > 0]


def breakdown(estimate: Estimate) -> TextTable:
    """Return where the time goes. Traffic counts only where it is not hidden."""
    total_s = sum(estimate.breakdown_s.values())
    rows = [
        (name, seconds_text(s), fixed_percent_text(s / total_s)) for name, s in time_parts(estimate)
    ]
    title = "Time per token" if isinstance(estimate, InferenceEstimate) else "Step time"
    return TextTable(title, ("Part", "Exposed", "Share"), list(rows), (1, 2))


def traffic(estimate: Estimate) -> TextTable:
    """Return the job's collectives."""
    headings = (
        "For",
        "Collective",
        "Groups",
        "Size",
        "Calls",
        "Each",
        "Algorithm",
        "Limiting link",
    )
    rows: list[tuple[str, ...]] = [
        (
            *(row.purpose, row.collective, f"{row.groups:,} × {row.ranks:,}"),
            *(size_text(row.size_bytes), number_text(row.calls), time_text(row.time_us)),
            *(row.algorithm or MISSING, row.bottleneck or MISSING),
        )
        for row in estimate.traffic
    ]
    title = "Traffic, as the collective library would run it"
    return TextTable(title, headings, rows, numeric=(2, 3, 4, 5), spare=(7, 6))


def memory(fit: Memory) -> TextTable:
    """Return what a GPU holds, where a replica fits or spills, and what is coherent."""
    uses = (f"{use.replace('kv_', 'KV ')} {_GB_text(GB)}" for use, GB in fit.by_use_GB.items())
    needs = f"a replica needs {_GB_text(fit.unsharded_GB)}"
    domain = f"{counted(fit.domain_gpus, 'GPU')} hold {_GB_text(fit.domain_GB)}, each its own"
    rows: list[tuple[str, ...]] = [
        ("Each GPU holds", ", ".join(uses)),
        ("On one GPU", f"{_verdict(fit.fits_one_gpu)}: {needs}"),
        ("Sharded over a domain", f"{_verdict(fit.fits_domain)}: {domain}"),
        *map(_spill_row, fit.spill),
    ]
    if fit.unplaced_GB:
        rows.append(("With nowhere to go", f"{_GB_text(fit.unplaced_GB)} a GPU"))
    for group in fit.coherent:
        kinds = {"CPU": group.cpus, "GPU": group.gpus}
        members = " and ".join(counted(count, kind) for kind, count in kinds.items() if count)
        text = f"{counted(group.count, 'set')} of {members}, such as {_ids_text(group.example)}"
        rows.append(("Cache-coherent", text))
    if not any(group.gpus for group in fit.coherent):
        rows.append(("Not coherent", "every GPU: they reach other memory by loads and copies"))
    return TextTable("Memory", ("", ""), rows)


def _spill_row(spill: Spill) -> tuple[str, ...]:
    text = f"{_GB_text(spill.capacity_GB)} a GPU at {bandwidth_text(spill.GBps)} over {spill.over}"
    if spill.used_GB:
        text += f"; {_GB_text(spill.used_GB)} spills here, and each read of it adds "
        text += seconds_text(spill.read_s)
    return "CPU memory" if spill.to == "cpu" else "Pooled memory", text


def estimate_tables(estimate: Estimate) -> list[TextTable]:
    """Return all that there is to show of an estimate, but for its title and explanation."""
    tables = [headline(estimate), breakdown(estimate)]
    tables += [memory(estimate.memory)] if estimate.memory else []
    return [table for table in (*tables, traffic(estimate)) if table.rows]


def layouts(search: LayoutSearch) -> TextTable:
    """Return the best layouts."""
    keys = ("tp", "pp", "cp", "dp", "ep", "micro_batch", "interleave", "zero", "recompute")
    rows = [
        (
            *(
                seconds_text(found.step_time_s),
                fixed_percent_text(found.mfu),
                _GB_text(found.memory_GB),
            ),
            *_settings(found.settings, keys),
        )
        for found in search.layouts
    ]
    title = f"Best layouts, estimated: {search.fitting:,} of {search.considered:,} fit"
    headings = ("Step", "MFU", "Memory", *_key_headings(keys))
    return TextTable(title, headings, rows, range(11), spare=(*_all_ones(rows, 3), 1, 2))


def serving_options(search: ServingSearch) -> list[ServingOption]:
    """Return the options in the order of the rows of `serving`."""
    return [*([search.best] if search.best else []), *(o for o in search.front if o != search.best)]


def serving(search: ServingSearch) -> TextTable:
    """Return the best way to serve, then the front of speed per user against speed per GPU."""
    keys = ("batch", "tp", "pp", "ep", "replicas", "prefill_replicas")
    rows = [
        (
            "best" if option == search.best else "" if option.within_limits else "too slow",
            *map(number_text, (option.tokens_per_s_per_user, option.tokens_per_s_per_gpu)),
            *(_price_text(option.usd_per_million_tokens), time_text(1e3 * option.ttft_ms)),
            *_settings(option.settings, keys),
        )
        for option in serving_options(search)
    ]
    title = f"Ways to serve, in estimated tokens/s: {search.fitting:,} fit"
    title += "" if search.best or not rows else ", none within the latency limits"
    headings = ("", "Per user", "Per GPU", "A million", "First token", *_key_headings(keys))
    return TextTable(title, headings, rows, range(1, 11), spare=(*_all_ones(rows, 5), 3, 4))


def scaling(points: Iterable[ScalingPoint]) -> TextTable:
    """Return the efficiency at each size."""
    rows: list[tuple[str, ...]] = [
        (
            *(f"{point.gpus:,}", seconds_text(point.step_time_s)),
            *(
                fixed_percent_text(point.strong_efficiency),
                fixed_percent_text(point.weak_efficiency),
            ),
            "yes" if point.fits else "no",
        )
        for point in points
    ]
    headings = ("GPUs", "Step", "Same batch", "Growing batch", "Fits")
    return TextTable("Scaling efficiency, estimated", headings, rows, range(4))


def gpu_sets(choice: GpuChoice) -> TextTable:
    """Return the best GPUs, and the cost of careless ones."""
    rows: list[tuple[str, ...]] = [
        (
            *(found.method, seconds_text(found.time_s), fixed_percent_text(found.slowdown - 1)),
            *(f"{found.domains:,}", _ids_text(found.gpus)),
        )
        for found in (choice.best, *choice.careless)
    ]
    title = f"{len(choice.best.gpus):,} of {counted(choice.free_gpus, 'free GPU')}, estimated"
    return TextTable(title, ("Choice", "Time", "Slower by", "Domains", "GPUs"), rows, (1, 2, 3))


def _all_ones(rows: Sequence[tuple[str, ...]], first: int) -> list[int]:
    """Return the columns from `first` on whose degree no row uses."""
    columns = list(zip(*rows, strict=True))
    return [n for n in range(first, len(columns)) if set(columns[n]) == {"1"}]


def _key_headings(keys: Iterable[str]) -> Iterable[str]:
    return (_SHORT_KEYS.get(key, key) for key in keys)


def _settings(settings: dict[str, Any], keys: Iterable[str]) -> Iterable[str]:
    return (str(settings[key]) for key in keys)


def _ids_text(ids: Sequence[str]) -> str:
    more = f" and {len(ids) - _MAX_IDS:,} more" if len(ids) > _MAX_IDS else ""
    return ", ".join(ids[:_MAX_IDS]) + more


def _GB_text(GB: float) -> str:
    return f"{number_text(GB)} GB"


def _price_text(usd: float | None) -> str:
    return f"${number_text(usd)}" if usd is not None and isfinite(usd) else MISSING


def _verdict(fits: bool) -> str:
    return "fits" if fits else "does not fit"
