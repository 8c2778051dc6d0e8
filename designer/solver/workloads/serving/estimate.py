"""A serving job's answer: its times, memory, power and cost, and how sure they are."""

from dataclasses import replace
from math import ceil, isinf
from typing import Any

import numpy as np

from designer.model import quantities
from designer.model.tuning import Constants
from designer.model.workload import Inference
from designer.solver.workloads.choices import Choices
from designer.solver.workloads.constants import stated_constants
from designer.solver.workloads.exchanges import (
    NO_PATH,
    Exchange,
    link_use,
    placement_notes,
    traffic_of,
    uses_unmeasured_network,
)
from designer.solver.workloads.footprint import fit_in_memory, size_metrics
from designer.solver.workloads.machine import Machine
from designer.solver.workloads.result import InferenceEstimate, ServingPhase
from designer.solver.workloads.serving.choices import plan_serving, variants
from designer.solver.workloads.serving.notes import memory_notes, queue_notes, unused_key_notes
from designer.solver.workloads.serving.passes import expert_imbalance, tokens_per_step
from designer.solver.workloads.serving.phases import (
    PoolPower,
    busiest_link,
    limited_by,
    phase_of,
    power_load,
)
from designer.solver.workloads.serving.plan import CHUNK_TOKENS, ServingPlan
from designer.solver.workloads.serving.queues import LoadPoint, serving_times
from designer.solver.workloads.serving.regimes import certainty, error_sentences
from designer.solver.workloads.serving.traffic import (
    cache_transfer,
    is_fused,
    pass_exchanges,
    pool_ranks,
)
from designer.solver.workloads.serving.work import ServingWork, serving_work
from designer.solver.workloads.serving_constants import serving_calibration
from designer.solver.workloads.spill import offload_notes, read_spill_s


def serving_constants(job: Inference, plan: ServingPlan) -> Constants:
    """Return the constants of the job's GPUs and engine, with those that the job replaces."""
    own = serving_calibration().values(plan.device.architecture, job.engine or "")
    stated = {} if job.draft_acceptance is None else {"draft_acceptance": job.draft_acceptance}
    return own | stated_constants(job) | stated


def quickest_variant(
    machine: Machine, job: Inference, plan: ServingPlan, spill_s: float = 0
) -> tuple[ServingPlan, ServingWork, LoadPoint]:
    """Time the plan with each draft length and overlap left open, and return the best."""
    plans = variants(machine, job, plan)
    works = [serving_work(machine, own, spill_s) for own in plans]
    times = serving_times(ServingWork.stack(works), serving_constants(job, plan))
    best = int(np.argmax(times.requests_per_s / (1 if plan.phase == "prefill" else times.token_s)))
    return plans[best], works[best], times.point(best)


def estimate_inference(machine: Machine, job: Inference) -> InferenceEstimate:
    """Return a serving job's latencies and throughput, and its memory, power and cost."""
    fabric, choices = machine.fabric, Choices(job)
    plan = plan_serving(machine, job, choices)
    constants = serving_constants(job, plan)
    spill_s = 0.0 if plan.fits() else _spill_s(machine, plan)
    plan, work, point = quickest_variant(machine, job, plan, spill_s if job.offload else 0)
    if plan.may_queue and not plan.offload:
        plan = replace(plan, concurrency=ceil(point.running * plan.replicas))
    memory = fit_in_memory(machine, plan, plan.on_one_gpu())
    _record_settings(job, plan, work, constants, choices)
    decode, prefill, transfer = _exchanges(machine, plan, point)
    exchanges = _per_token(plan, work, point, constants, decode, [*prefill, transfer])
    breakdown_s = point.prompt_parts_s if plan.phase == "prefill" else point.token_parts_s
    time_s, limit = sum(breakdown_s.values()), limited_by(point, plan.phase)
    unmeasured: dict[str, object] = {
        "kind of network": uses_unmeasured_network(fabric, exchanges),
        "offloading": job.offload and spill_s,
        "other tenants": job.tenants is not None,
    }
    sure = certainty(plan, unmeasured)
    is_queued = point.is_cache_full and plan.room >= 1
    return InferenceEstimate(
        **_latencies(plan, point),
        **size_metrics(job, plan, memory),
        **running_costs(machine, job, plan, point, constants),
        **sure.of_breakdown(plan.phase).metrics(time_s),
        kv_transfer_ms=1e3 * transfer.call_s(fabric),
        kv_transfer_link=busiest_link(fabric, transfer)[0] if transfer.is_needed else None,
        all_reduce=_all_reduce_text(machine, plan, decode[0], constants),
        breakdown_s=breakdown_s,
        limited_by=limit,
        phases=_phases(machine, job, plan, point, constants, decode, prefill),
        link_use=link_use(fabric, exchanges, time_s),
        traffic=traffic_of(fabric, exchanges),
        settings=choices.settings,
        typical_ttft_error=sure.ttft.error or serving_calibration().worst_error("ttft"),
        typical_throughput_error=sure.throughput.error,
        explanation=(
            *([NO_PATH] if isinf(point.first_token_s + time_s) else []),
            *queue_notes(plan, point, limit),
            *memory_notes(plan),
            *placement_notes(machine, exchanges, plan.gpus),
            *([] if is_queued else offload_notes(memory, job.offload, spill_s, "token")),
            *choices.explanation(),
            *error_sentences(plan, sure),
        ),
    )


def _spill_s(machine: Machine, plan: ServingPlan) -> float:
    """Every stage fetches all that it has spilled, for every token."""
    return plan.pp * read_spill_s(fit_in_memory(machine, plan, plan.on_one_gpu()))


def _record_settings(
    job: Inference, plan: ServingPlan, work: ServingWork, constants: Constants, choices: Choices
) -> None:
    """Add the settings that follow from the constants, and note those that have no effect."""
    spread = [pool for pool in (work.decode, work.prefill) if pool.ep.item() > 1]
    if imbalances := {expert_imbalance(pool, constants).item() for pool in spread}:
        # Stated, it would hold for both pools, so there is no setting where they differ.
        choices.take("expert_imbalance", imbalances.pop() if len(imbalances) == 1 else None)
    if plan.draft_tokens:
        choices.take("speculative", "mtp")
        choices.take("draft_tokens", plan.draft_tokens)
        choices.take("draft_acceptance", constants["draft_acceptance"])
    if max(plan.attention_dp, plan.prefill_attention_dp) > 1:
        choices.take("overlap", plan.overlap)
    if job.engine:
        choices.take("engine", job.engine)
    choices.notes += unused_key_notes(job, plan)


def _latencies(plan: ServingPlan, point: LoadPoint) -> dict[str, Any]:
    """A phase that does not run has no times."""
    prefills, decodes = plan.phase != "decode", plan.phase != "prefill"
    input_per_s = point.requests_per_s * plan.input_len
    return {
        "ttft_ms": 1e3 * point.first_token_s if prefills else None,
        "ttft_p99_ms": 1e3 * point.tail_first_token_s if prefills else None,
        "prefill_ms": 1e3 * point.prefill_s if prefills else None,
        "input_tokens_per_s_per_gpu": input_per_s / plan.gpus if prefills else None,
        "tpot_ms": 1e3 * point.token_s if decodes else None,
        "tokens_per_s_per_user": 1 / point.token_s if decodes else None,
        "running_requests": point.running * plan.replicas * decodes,
        "requests_per_s": point.requests_per_s,
        "max_requests_per_s": point.max_requests_per_s,
        "overloaded": point.is_overloaded,
    }


def _pool_power(machine: Machine, job: Inference, plan: ServingPlan, gpus: int) -> PoolPower:
    peak_w = machine.power_and_cost(plan.gpus, job.power_cap_w)["power_w"] / plan.gpus
    return PoolPower(gpus, gpus * machine.idle_w_per_gpu, gpus * peak_w)


def _decode_busy(plan: ServingPlan, point: LoadPoint) -> float:
    """Return the share of the time that a worker decodes: while any request runs on it."""
    if plan.phase == "prefill":
        return 0.0
    left = 1.0 if plan.prefill_replicas else 1 - point.prefill_busy
    return min(1.0, point.running * plan.attention_dp, left)


def running_costs(
    machine: Machine, job: Inference, plan: ServingPlan, point: LoadPoint, constants: Constants
) -> dict[str, Any]:
    """Return an estimate's throughput, power and money. Energy follows the draw of each phase."""
    tokens_per_s = point.requests_per_s * plan.output_len
    decoding = plan.decode_gpus * _decode_busy(plan, point)
    prefilling = (plan.prefill_gpus or plan.gpus) * point.prefill_busy
    load = decoding * power_load(point.token_parts_s, constants)
    load += prefilling * power_load(point.prompt_parts_s, constants)
    draw_w = _pool_power(machine, job, plan, plan.gpus).draw_w(load / plan.gpus)
    joules = draw_w / tokens_per_s if tokens_per_s else np.inf
    costs = machine.power_and_cost(plan.gpus, job.power_cap_w, tokens_per_s)
    return costs | {"draw_w": draw_w, "joules_per_token": joules}


def _phases(
    machine: Machine,
    job: Inference,
    plan: ServingPlan,
    point: LoadPoint,
    constants: Constants,
    decode: list[Exchange],
    prefill: list[Exchange],
) -> dict[str, ServingPhase]:
    passes = {
        "prefill": (point.prompt_parts_s, prefill, point.prefill_busy, plan.prefill_gpus),
        "decode": (point.token_parts_s, decode, _decode_busy(plan, point), plan.decode_gpus),
    }
    return {
        name: phase_of(machine.fabric, parts_s, sent, busy, power, constants)
        for name, (parts_s, sent, busy, gpus) in passes.items()
        if plan.phase in ("both", name)
        for power in [_pool_power(machine, job, plan, gpus or plan.gpus)]
    }


def _exchanges(
    machine: Machine, plan: ServingPlan, point: LoadPoint
) -> tuple[list[Exchange], list[Exchange], Exchange]:
    """Return the traffic of a decode step, of a full pass of prefill, and of a prompt's cache."""
    decoders, prefillers = pool_ranks(machine, plan)
    tokens = max(1, point.running / plan.pp) * (1 + plan.draft_tokens)
    return (
        pass_exchanges(plan, decoders, tokens),
        pass_exchanges(plan.prefill_pool(), prefillers, min(plan.prompt_tokens, CHUNK_TOKENS)),
        cache_transfer(plan, decoders, prefillers),
    )


def _per_token(
    plan: ServingPlan,
    work: ServingWork,
    point: LoadPoint,
    constants: Constants,
    decode: list[Exchange],
    of_prompt: list[Exchange],
) -> list[Exchange]:
    """Return the traffic in the time of one output token, or of one prompt in prefill alone."""
    steps = 1 / float(tokens_per_step(work, constants)[0])
    requests = point.requests_per_s * point.token_s if point.requests_per_s else 1.0
    prompts = 1 if plan.phase == "prefill" else requests / (plan.prefill_replicas or plan.replicas)
    *prefill, transfer = of_prompt
    passes = prompts * max(1, plan.prompt_tokens / CHUNK_TOKENS)
    decoding = [replace(own, calls=own.calls * steps) for own in decode]
    prefilling = [
        replace(e, purpose=f"prefill {e.purpose}", calls=e.calls * passes) for e in prefill
    ]
    prefilling.append(replace(transfer, calls=transfer.calls * prompts))
    return {"decode": decoding, "prefill": prefilling}.get(plan.phase, decoding + prefilling)


def _all_reduce_text(
    machine: Machine, plan: ServingPlan, all_reduce: Exchange, constants: Constants
) -> str:
    if plan.tp == 1:
        return "none, since tp is 1"
    if is_fused(machine, plan, all_reduce):
        start = quantities.duration(constants["fused_start_us"], estimated=True)
        return f"the engine's fused kernel: NCCL's rate, after {start} of start-up"
    if plan.all_reduce == "fused":
        return "NCCL's kernel, since the groups reach beyond a scale-up domain"
    return "NCCL's kernel"
