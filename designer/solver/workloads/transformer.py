"""A transformer's shape with nothing left out, and what follows from it alone."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from designer.model.arithmetic import ceil_div
from designer.model.errors import InputError
from designer.model.parts import Precision
from designer.model.workload import Architecture, TransformerJob
from designer.solver.workloads.choices import Choices, require
from designer.solver.workloads.presets import Preset, preset_named, preset_shaped_like

VALUE_BYTES: dict[Precision, float] = {"fp32": 4, "fp16": 2, "bf16": 2, "fp8": 1, "fp4": 0.5}

_USUAL_HEAD_DIM, _USUAL_VOCAB, _USUAL_SEQ_LEN = 128, 51200, 4096


class Matrix(NamedTuple):
    """One GPU's share of a weight matrix."""

    inputs: float
    outputs: float


def size_of(matrices: list[Matrix]) -> float:
    return sum(inputs * outputs for inputs, outputs in matrices)


@dataclass(frozen=True)
class Transformer:
    """The keys of `Architecture`, all known. A layer is the mean of dense and expert ones."""

    name: str
    usual_seq_len: int
    layers: int
    hidden: int
    heads: int
    kv_heads: int
    head_dim: int
    ffn_hidden: int
    gated_mlp: bool
    vocab: int
    tied_embeddings: bool
    experts: int
    top_k: int
    shared_experts: int
    dense_layers: int
    dense_ffn_hidden: int
    q_lora_rank: int
    kv_lora_rank: int
    rope_head_dim: int

    @property
    def expert_share(self) -> float:
        """The share of layers that have experts."""
        return 1 - self.dense_layers / self.layers

    @property
    def key_dim(self) -> int:
        return self.head_dim + self.rope_head_dim

    def query_width(self, tp: int = 1) -> int:
        """Return a token's query and attention-output values on the busiest of `tp` GPUs."""
        return ceil_div(self.heads, tp) * (self.key_dim + self.head_dim)

    def kv_width(self, tp: int = 1) -> int:
        """Return a token's key and value values there. A head is copied, never split."""
        return ceil_div(self.kv_heads, tp) * (self.key_dim + self.head_dim)

    def cached_width(self, tp: int = 1) -> int:
        """Return the values that one token leaves in one layer's cache there."""
        return self.kv_lora_rank + self.rope_head_dim if self.kv_lora_rank else self.kv_width(tp)

    def attention_matrices(self, tp: int = 1) -> list[Matrix]:
        heads = ceil_div(self.heads, tp)
        queries, output = heads * self.key_dim, Matrix(heads * self.head_dim, self.hidden)
        if not self.kv_lora_rank:
            return [Matrix(self.hidden, queries + self.kv_width(tp)), output]
        return [
            Matrix(self.hidden, self.q_lora_rank + self.cached_width()),
            Matrix(self.q_lora_rank or self.hidden, queries),
            Matrix(self.kv_lora_rank, 2 * heads * self.head_dim),
            output,
        ]

    def mlp_matrices(self, width: float) -> list[Matrix]:
        return [Matrix(self.hidden, width * (1 + self.gated_mlp)), Matrix(width, self.hidden)]

    @property
    def common_mlp_width(self) -> float:
        """The MLP width that every token passes in a layer: dense layers and shared experts."""
        shared = self.shared_experts * self.ffn_hidden
        return self.expert_share * shared + (1 - self.expert_share) * self.dense_ffn_hidden

    def common_matrices(self, tp: int = 1) -> list[Matrix]:
        """Return a layer's matrices, other than its routed experts."""
        mlp = self.mlp_matrices(self.common_mlp_width / tp) if self.common_mlp_width else []
        router = [Matrix(self.hidden, self.experts * self.expert_share)] if self.experts else []
        return self.attention_matrices(tp) + mlp + router

    @cached_property
    def routed_parameters(self) -> float:
        """All the routed experts of a layer."""
        return self.expert_share * self.experts * size_of(self.mlp_matrices(self.ffn_hidden))

    @property
    def embedding_parameters(self) -> int:
        """One of the input and output tables."""
        return self.vocab * self.hidden

    @cached_property
    def parameters(self) -> float:
        tables = self.embedding_parameters * (1 if self.tied_embeddings else 2)
        return self.layers * (size_of(self.common_matrices()) + self.routed_parameters) + tables

    @cached_property
    def active_parameters(self) -> float:
        """Those that multiply each token: the input table is only looked up."""
        routed = self.routed_parameters * self.top_k / max(self.experts, 1)
        return self.layers * (size_of(self.common_matrices()) + routed) + self.embedding_parameters

    def training_flops_per_token(self, seq_len: int) -> float:
        """Return model FLOPs as in arXiv 2205.05198: no recomputation, no causal saving."""
        return 6 * self.active_parameters + 6 * self.layers * seq_len * self.query_width()


def transformer_of(job: TransformerJob, choices: Choices) -> Transformer:
    """Complete a job's shape from its preset and the usual proportions."""
    stated = {k: v for k in Architecture.model_fields if (v := getattr(job, k)) is not None}
    preset = _preset_of(job, stated, choices)
    shape = (preset.shape.model_dump(exclude_none=True) if preset else {}) | stated
    for key in ("layers", "hidden"):
        if key not in shape:
            raise InputError(f'"{key}" is missing.', f'Add "{key}", or name a "preset".')
    usual = _usual_shape(shape)
    guessed = [key for key in ("heads", "ffn_hidden", "vocab") if key not in shape]
    if guessed:
        listed = ", ".join(f"{key} {usual[key]}" for key in guessed)
        choices.notes.append(f"The shape is incomplete, and taken to have {listed}.")
    shape = usual | shape
    if not shape["experts"]:
        shape |= {"top_k": 0, "dense_layers": shape["layers"]}
        shape |= {"dense_ffn_hidden": shape["ffn_hidden"]}
    name = job.model or (preset.name if preset else "Transformer")
    return _checked(Transformer(name, preset.seq_len if preset else _USUAL_SEQ_LEN, **shape))


def _preset_of(job: TransformerJob, stated: dict[str, Any], choices: Choices) -> Preset | None:
    if job.preset is not None:
        return preset_named(job.preset)
    if job.model and not {"layers", "hidden"} & stated.keys():
        return preset_named(job.model, "model")
    preset = preset_shaped_like(job)
    details = preset.shape.model_dump(exclude_none=True) if preset else {}
    added = [f"{key} {str(value).lower()}" for key, value in details.items() if key not in stated]
    if preset and added:
        choices.notes.append(f"The shape is {preset.name}'s, which gives {', '.join(added)}.")
    return preset


def _usual_shape(shape: dict[str, Any]) -> dict[str, Any]:
    hidden = shape["hidden"]
    heads = shape.get("heads", max(1, hidden // shape.get("head_dim", _USUAL_HEAD_DIM)))
    width = shape.get("ffn_hidden", 8 * hidden // 3 if shape.get("gated_mlp") else 4 * hidden)
    top_k = shape.get("top_k", min(2, shape.get("experts", 0)))
    return {
        "heads": heads,
        "kv_heads": heads,
        "head_dim": max(1, hidden // heads),
        "ffn_hidden": width,
        "gated_mlp": False,
        "vocab": _USUAL_VOCAB,
        "tied_embeddings": not shape.get("gated_mlp"),
        "top_k": top_k,
        "dense_ffn_hidden": width * max(top_k, 1),
    } | dict.fromkeys(
        (
            *("experts", "shared_experts", "dense_layers"),
            *("q_lora_rank", "kv_lora_rank", "rope_head_dim"),
        ),
        0,
    )


def _checked(model: Transformer) -> Transformer:
    cause = f"{model.kv_heads} is more than the {model.heads} heads."
    require(model.kv_heads <= model.heads, "kv_heads", cause, f"Use at most {model.heads}.")
    cause = f"a token cannot visit {model.top_k} of {model.experts} experts."
    is_routable = not model.experts or 1 <= model.top_k <= model.experts
    require(is_routable, "top_k", cause, f"Use 1 to {model.experts}.")
    cause = f"{model.dense_layers} is more than the {model.layers} layers."
    require(model.dense_layers <= model.layers, "dense_layers", cause, "Use fewer.")
    return model
