"""Workloads, as a design or a workload file states them. What is None gets the usual choice."""

from dataclasses import dataclass
from itertools import pairwise
from math import isfinite
from typing import Annotated, Literal

from pydantic import AfterValidator, Discriminator, Field

from designer.model.base import (
    Count,
    Flag,
    Fraction,
    Id,
    NonNegative,
    Positive,
    Record,
    SmallCount,
)
from designer.model.parts import Precision

Recompute = Literal["none", "elementwise", "selective", "full"]
CollectiveKind = Literal[
    "all_reduce", "all_gather", "reduce_scatter", "all_to_all", "broadcast", "reduce", "sendrecv"
]
Phase = Literal["both", "prefill", "decode"]
LayerType = Literal["full", "window", "chunk", "state", "hybrid", "mlp"]
WeightKind = Literal["attention", "state", "mlp", "experts"]
Bits = Annotated[float, Field(strict=True, ge=1, le=64)]
SmallWhole = Annotated[int, Field(strict=True, ge=0, le=1_000_000)]
Quantity = Annotated[int, Field(strict=True, ge=1, le=1_000_000_000)]
Share = Annotated[float, Field(strict=True, ge=0.001, le=1)]
AtLeastOne = Annotated[float, Field(strict=True, ge=1, le=1000)]


def _rising(curve: tuple[tuple[float, float], ...]) -> tuple[tuple[float, float], ...]:
    if len(curve) < 2 or any(a[0] >= b[0] or a[1] > b[1] for a, b in pairwise(curve)):
        raise ValueError("a curve takes two or more points, in order of rising power and speed")
    return curve


PowerCurve = Annotated[tuple[tuple[Share, Share], ...], AfterValidator(_rising)]


class Architecture(Record):
    """The shape of a transformer."""

    layers: SmallCount | None = None
    hidden: SmallCount | None = Field(None, description="The width of the residual stream.")
    heads: SmallCount | None = Field(None, description="Attention heads.")
    kv_heads: SmallCount | None = Field(None, description="Key and value heads; else all heads.")
    head_dim: SmallCount | None = Field(None, description="One head's width; else hidden / heads.")
    ffn_hidden: Quantity | None = Field(None, description="The MLP's width, or one expert's.")
    gated_mlp: Flag | None = Field(None, description="Three matrices in an MLP, not two.")
    vocab: Quantity | None = Field(None, description="Tokens in the vocabulary.")
    tied_embeddings: Flag | None = Field(None, description="Input and output share one matrix.")
    experts: SmallWhole | None = Field(None, description="Routed experts a layer; 0 if dense.")
    top_k: SmallWhole | None = Field(None, description="Experts that each token visits.")
    shared_experts: SmallWhole | None = Field(None, description="Experts that all tokens visit.")
    dense_layers: SmallWhole | None = Field(None, description="Layers that have no experts.")
    dense_ffn_hidden: Quantity | None = Field(None, description="The MLP's width in those.")
    q_lora_rank: SmallWhole | None = Field(None, description="Latent attention: the queries' rank.")
    kv_lora_rank: SmallWhole | None = Field(None, description="Latent attention: the cache's rank.")
    rope_head_dim: SmallWhole | None = Field(None, description="Latent attention: extra key width.")
    shared_ffn_hidden: Quantity | None = Field(None, description="One shared expert's width.")
    expert_hidden: SmallCount | None = Field(None, description="The routed experts' input width.")
    layer_types: tuple[LayerType, ...] | None = Field(
        None, description="Each layer's type, or a pattern that repeats; else all are full."
    )
    separate_mlp: Flag | None = Field(None, description="Only layers of type mlp have an MLP.")
    window: Quantity | None = Field(None, description="Tokens in a sliding window or a chunk.")
    state_values: Count | None = Field(None, description="A request's state in one state layer.")
    state_parameters: Count | None = Field(None, description="In one state layer, less its MLP.")
    attention_parameters: Count | None = Field(
        None, description="In one layer's attention, where the heads do not imply them."
    )
    cache_values: Quantity | None = Field(
        None, description="In one entry of a layer's cache, where the heads do not imply them."
    )
    cache_compression: AtLeastOne | None = Field(
        None, description="Tokens that share one entry of a full layer's cache."
    )
    mtp_layers: SmallWhole | None = Field(
        None, description="Layers for multi-token prediction, which a serving search may use."
    )


class Quantization(Record):
    """How a checkpoint stores its weights. A job's own `precision` replaces it."""

    method: Id = "quantised"
    bits: dict[WeightKind, Bits] = Field(
        default={}, description="For each weight, with its scales. A kind left out has 16."
    )
    precision: Precision = Field("bf16", description="Of the products with quantised weights.")
    kv_precision: Precision = Field("bf16", description="Of the KV cache.")


@dataclass(frozen=True)
class Limits:
    """Marks a budget with the attribute of an estimate that it limits, and from which side."""

    metric: str
    is_minimum: bool = False
    rests_on: tuple[Literal["power", "price"], ...] = ()
    """While anything lacks one of these specs, the budget can be broken, but not met."""

    def is_broken(self, value: float, limit: float) -> bool:
        return isfinite(value) and (value < limit if self.is_minimum else value > limit)


class WorkloadBudgets(Record):
    """Limits on one workload. `check` fails when one is broken."""

    max_step_time_s: Annotated[NonNegative | None, Limits("step_time_s")] = Field(
        None, description="Training and collectives."
    )
    min_mfu: Annotated[Fraction | None, Limits("mfu", is_minimum=True)] = Field(
        None, description="Training: model FLOPs over peak."
    )
    max_ttft_ms: Annotated[NonNegative | None, Limits("ttft_ms")] = Field(
        None, description="Inference: the median time to first token."
    )
    max_ttft_p99_ms: Annotated[NonNegative | None, Limits("ttft_p99_ms")] = Field(
        None, description="Inference: the 99th percentile of the time to first token."
    )
    max_tpot_ms: Annotated[NonNegative | None, Limits("tpot_ms")] = Field(
        None, description="Inference: time per output token."
    )
    min_tokens_per_s: Annotated[NonNegative | None, Limits("tokens_per_s", is_minimum=True)] = (
        Field(None, description="Over the whole job.")
    )
    max_joules_per_token: Annotated[
        NonNegative | None, Limits("joules_per_token", rests_on=("power",))
    ] = None
    max_usd_per_million_tokens: Annotated[
        NonNegative | None, Limits("usd_per_million_tokens", rests_on=("price", "power"))
    ] = None

    @classmethod
    def limits_of(cls, key: str) -> Limits:
        return next(own for own in cls.model_fields[key].metadata if isinstance(own, Limits))

    def broken_by(self, result: object) -> list[tuple[str, float, float]]:
        """Return each broken budget's key, value and limit. One on a missing value is skipped."""
        return [
            (key, value, limit)
            for key, limit in self
            if limit is not None
            and (value := getattr(result, self.limits_of(key).metric, None)) is not None
            and self.limits_of(key).is_broken(value, limit)
        ]


class Provenance(Record):
    """Where a workload came from, and what was measured there. No metric depends on these."""

    description: str | None = None
    run_id: str | None = None
    publisher: str | None = None
    system: str | None = Field(None, description="The machine that it was measured on.")
    nics_per_node: NonNegative | None = None
    nic_gbps: NonNegative | None = None
    step_time_s: NonNegative | None = Field(None, description="As measured.")
    tflops_per_gpu: NonNegative | None = Field(None, description="As measured.")
    ttft_ms: NonNegative | None = Field(None, description="As measured.")
    tpot_ms: NonNegative | None = Field(None, description="As measured.")
    tokens_per_s_per_gpu: NonNegative | None = Field(None, description="As measured.")
    input_tokens_per_s_per_gpu: NonNegative | None = Field(None, description="As measured.")
    statistic: str | None = Field(None, description="Whether measured times are medians or means.")
    scored: Flag | None = Field(None, description="False for a run that counts in no error.")
    date: str | None = None
    engine_version: str | None = None
    source: str | None = None
    notes: str | None = None


class _Job(Provenance):
    gpus: Quantity | None = Field(None, description="All the GPUs that it runs on.")
    per_node: SmallCount | None = Field(None, description="Use only this many of each island.")
    placement: Literal["packed", "scattered"] | None = Field(
        None, description="The first nodes, or whole nodes from all over the cluster; else packed."
    )
    tenants: Literal["all_reduce", "all_to_all"] | None = Field(
        None, description="What other jobs repeat on all the other nodes; else those are idle."
    )
    budgets: WorkloadBudgets = Field(default_factory=WorkloadBudgets)


class TransformerJob(_Job, Architecture):
    """What training and inference share."""

    model: str | None = Field(None, description="Its name; a preset's, if no shape is given.")
    preset: Id | None = Field(None, description="A built-in shape; other keys override it.")
    precision: Precision | None = Field(None, description="Of the layers' matrix products.")
    quantization: Quantization | None = Field(None, description="Inference: the stored weights.")
    caveats: tuple[str, ...] = Field((), description="What the shape leaves out; told with it.")
    flash_attention: Flag | None = Field(None, description="False for software that predates it.")
    tp: SmallCount | None = Field(None, description="Tensor-parallel degree.")
    pp: SmallCount | None = Field(None, description="Pipeline stages.")
    ep: SmallCount | None = Field(None, description="GPUs that the experts are spread over.")
    expert_imbalance: AtLeastOne | None = Field(None, description="Busiest GPU's load over mean.")
    expert_dispatch: Literal["per-island", "per-expert"] | None = Field(
        None, description="Whether a token crosses the network once an island or once an expert."
    )
    offload: Flag | None = Field(
        None, description="What the GPUs cannot hold is kept in CPU or pooled memory."
    )
    power_cap_w: Positive | None = Field(None, description="For each GPU.")
    power_curve: PowerCurve | None = Field(
        None, description="Points of [share of rated power, share of compute speed]."
    )
    constants: dict[Id, NonNegative] = Field(
        default={}, description="Replaces the model's fitted constants, by name."
    )


class Training(TransformerJob):
    """One optimiser step of a dense or mixture-of-experts transformer."""

    kind: Literal["training"]
    seq_len: Quantity | None = Field(None, description="Tokens in a sequence.")
    global_batch: Quantity | None = Field(None, description="Sequences in a step.")
    micro_batch: SmallCount | None = Field(None, description="Sequences in one pass of a replica.")
    dp: Quantity | None = Field(None, description="Data-parallel replicas.")
    cp: SmallCount | None = Field(None, description="Context-parallel degree.")
    cp_method: Literal["ring", "ulysses"] | None = None
    interleave: SmallCount | None = Field(None, description="Virtual stages on a pipeline rank.")
    sequence_parallel: Flag | None = None
    recompute: Recompute | None = Field(None, description="Activations that are computed again.")
    recompute_layers: SmallCount | None = Field(
        None, description="How many of a stage's layers full recomputation covers."
    )
    zero: Annotated[int, Field(strict=True, ge=0, le=3)] | None = Field(
        None, description="The ZeRO stage; 3 is FSDP."
    )
    fp32_gradients: Flag | None = Field(None, description="Kept and reduced in 32 bits.")
    overlap: Flag | None = Field(None, description="Communication runs beside compute.")

    @property
    def has_layout(self) -> bool:
        return bool(self.tp or self.pp or self.dp)


class Inference(TransformerJob):
    """Serving a transformer to a steady number of requests, or to arrivals at a rate."""

    kind: Literal["inference"]
    batch: SmallCount | None = Field(None, description="Concurrent requests on each replica.")
    concurrency: Quantity | None = Field(
        None, description="Requests in flight in all, queued ones included; instead of batch."
    )
    requests_per_s: Annotated[float, Field(strict=True, ge=1e-6, le=1e9)] | None = Field(
        None, description="Requests that arrive at random; instead of batch or concurrency."
    )
    input_len: Quantity | None = Field(None, description="Tokens in a prompt.")
    output_len: Quantity | None = Field(None, description="Tokens in an answer.")
    kv_precision: Precision | None = Field(None, description="Of the KV cache.")
    replicas: Quantity | None = Field(None, description="Copies of the model that decode.")
    prefill_replicas: SmallWhole | None = Field(None, description="Copies that only prefill.")
    prefill_tp: SmallCount | None = Field(None, description="Their tensor-parallel degree.")
    attention_dp: SmallCount | None = Field(
        None, description="Replicas that step together as one worker, and share its experts."
    )
    prefill_attention_dp: SmallCount | None = Field(None, description="The same for prefill.")
    prefill_ep: SmallCount | None = Field(None, description="The prefill pool's ep.")
    redundant_experts: SmallWhole | None = Field(
        None, description="Extra copies of a layer's busiest experts, in each worker."
    )
    overlap: Flag | None = Field(
        None, description="Two micro-batches take turns to compute and to exchange tokens."
    )
    phase: Phase | None = Field(None, description="One phase alone, always busy; else both.")
    speculative: Literal["none", "mtp"] | None = Field(
        None, description="mtp drafts tokens by multi-token prediction."
    )
    draft_tokens: Annotated[int, Field(strict=True, ge=1, le=16)] | None = Field(
        None, description="Drafted in each step."
    )
    draft_acceptance: Annotated[float, Field(strict=True, ge=0, le=0.99)] | None = Field(
        None, description="The chance that a drafted token is accepted."
    )
    prefix_hit_rate: Fraction | None = Field(
        None, description="The share of a prompt that the prefix cache already holds."
    )
    engine: str | None = Field(None, description="The serving software, such as vllm or sglang.")
    all_reduce: Literal["fused", "library"] | None = Field(
        None, description="The serving engine's own kernel inside a domain, or NCCL's everywhere."
    )


class CollectiveCall(Record):
    """A collective that a step makes. The job's GPUs split into groups, which all run at once."""

    collective: CollectiveKind
    size_bytes: Count = Field(description="As nccl-tests prints it.")
    count: Quantity = Field(1, description="Calls in a step.")
    ranks: Quantity | None = Field(None, description="GPUs in a group; else all of the job's.")
    stride: SmallCount = Field(1, description="The distance between a group's members, in ranks.")
    overlap: Flag = Field(False, description="It runs beside the step's compute.")
    name: str | None = None


class CollectiveList(_Job):
    """Any other code, as the compute time and the collectives of one step."""

    kind: Literal["collectives"]
    compute_s: NonNegative = Field(0, description="A step's time without communication.")
    collectives: tuple[CollectiveCall, ...] = ()


Workload = Training | Inference | CollectiveList
TaggedWorkload = Annotated[
    Workload,
    Discriminator(
        "kind",
        custom_error_type="workload_kind",
        custom_error_message='a workload needs a "kind": "training", "inference" or "collectives"',
    ),
]
Workloads = dict[Id, TaggedWorkload]

WORKLOAD_KINDS: dict[str, type[Workload]] = {
    "training": Training,
    "inference": Inference,
    "collectives": CollectiveList,
}
