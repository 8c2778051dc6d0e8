"""A training step's collectives. Ranks run tensor, context, data, pipeline, innermost first."""

from designer.graph.arrays import Ints
from designer.solver.workloads.exchanges import Exchange, expert_exchanges, groups_of
from designer.solver.workloads.machine import Machine
from designer.solver.workloads.training_plan import TrainingPlan


def training_exchanges(machine: Machine, plan: TrainingPlan) -> list[Exchange]:
    """Return what a GPU of the fullest stage takes part in during a step."""
    ranks = machine.in_whole_groups(plan.gpus, plan.tp, plan.ep)
    return [
        *_tensor(plan, ranks),
        *_context(plan, ranks),
        *_expert(machine, plan, ranks),
        *_pipeline(plan, ranks),
        *_data(plan, ranks),
    ]


def _layer_passes(plan: TrainingPlan) -> int:
    """Forward, backward, and forward again under full recomputation."""
    return plan.micro_batches * plan.stage_layers * (3 if plan.recompute == "full" else 2)


def _stream_bytes(plan: TrainingPlan) -> float:
    return plan.tokens * plan.model.hidden * plan.device.wide_bytes


def _tensor(plan: TrainingPlan, ranks: Ints) -> list[Exchange]:
    # Attention needs one in each pass, and so does an MLP that is split.
    splits_mlp = plan.model.common_mlp_width > 0 or plan.split.expert_tp > 1
    calls = _layer_passes(plan) * (plan.model.mixer_share + plan.model.mlp_share * splits_mlp)
    kinds = ("all_gather", "reduce_scatter") if plan.sequence_parallel else ("all_reduce",)
    groups = groups_of(ranks, plan.tp)
    return [Exchange("tensor", kind, groups, _stream_bytes(plan), calls) for kind in kinds]


def _context(plan: TrainingPlan, ranks: Ints) -> list[Exchange]:
    groups = groups_of(ranks, plan.cp, plan.tp)
    # State layers pass their state along the ranks, which is taken to cost as much as keys do.
    passes = _layer_passes(plan) * plan.model.mixer_share
    value_bytes = plan.tokens * plan.device.wide_bytes
    kv_bytes = value_bytes * plan.model.kv_width(plan.tp)
    if plan.cp_method == "ulysses":
        query_bytes = value_bytes * plan.model.query_width(plan.tp)
        sizes = (query_bytes / 2, kv_bytes / 2)
        return [Exchange("context", "all_to_all", groups, size, 2 * passes) for size in sizes]
    backward_passes = plan.micro_batches * plan.stage_layers * plan.model.mixer_share
    return [
        Exchange("context", "all_gather", groups, plan.cp * kv_bytes, passes),
        Exchange("context", "reduce_scatter", groups, plan.cp * kv_bytes, backward_passes),
    ]


def _expert(machine: Machine, plan: TrainingPlan, ranks: Ints) -> list[Exchange]:
    if plan.ep == 1:
        return []
    model, expert_tp = plan.model, plan.split.expert_tp
    copies = plan.split.routed_tokens(model, plan.tokens) / expert_tp
    # Tokens go out in the precision of the products, and their results come back at 16 bits.
    value_bytes = (plan.device.operand_bytes + plan.device.wide_bytes) / 2
    size_bytes = copies * model.expert_hidden * value_bytes
    calls = 2 * _layer_passes(plan) * model.expert_share
    groups = groups_of(ranks, plan.ep, expert_tp)
    return expert_exchanges(machine, groups, size_bytes, calls, model.top_k, plan.expert_dispatch)


def _pipeline(plan: TrainingPlan, ranks: Ints) -> list[Exchange]:
    chains = groups_of(ranks, plan.pp, plan.gpus // plan.pp)
    calls = 2 * plan.micro_batches * plan.interleave
    # Each tensor-parallel rank sends a slice; without sequence parallelism they are then gathered.
    sends = [Exchange("pipeline", "sendrecv", chains, _stream_bytes(plan) / plan.tp, calls)]
    if plan.pp > 1 and not plan.sequence_parallel:
        groups = groups_of(ranks, plan.tp)
        sends.append(Exchange("pipeline", "all_gather", groups, _stream_bytes(plan), calls))
    return sends


def _data(plan: TrainingPlan, ranks: Ints) -> list[Exchange]:
    common, routed = plan.held_parameters()
    exchanges = _replica_exchanges(plan, groups_of(ranks, plan.replicas, plan.tp), common)
    if routed:
        groups = groups_of(ranks, plan.expert_replicas, plan.ep * plan.split.expert_tp)
        exchanges += _replica_exchanges(plan, groups, routed)
    return exchanges


def _replica_exchanges(plan: TrainingPlan, groups: Ints, parameters: float) -> list[Exchange]:
    # Weights are gathered in the precision in which they are multiplied.
    gradients, weights = parameters * plan.gradient_bytes, parameters * plan.device.operand_bytes
    if plan.zero == 0:
        return [Exchange("data", "all_reduce", groups, gradients, 1)]
    if plan.zero < 3:
        reductions = plan.micro_batches if plan.zero == 2 else 1
        return [
            Exchange("data", "reduce_scatter", groups, gradients, reductions),
            Exchange("data", "all_gather", groups, weights, 1),
        ]
    layers = plan.stage_layers
    calls = plan.micro_batches * plan.stage_layers
    return [
        Exchange("data", "reduce_scatter", groups, gradients / layers, calls),
        Exchange("data", "all_gather", groups, weights / layers, 2 * calls),
    ]
