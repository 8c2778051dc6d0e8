"""Reads a model's shape from a Hugging Face `config.json`."""

from typing import Any

from designer.model.errors import InputError
from designer.model.validation import validate
from designer.model.workload import Architecture

# Each key of a workload, with its names in the model families that spell it differently.
_NAMES = {
    "layers": ("num_hidden_layers", "n_layer", "n_layers", "num_layers"),
    "hidden": ("hidden_size", "n_embd", "d_model"),
    "heads": ("num_attention_heads", "n_head", "n_heads"),
    "kv_heads": ("num_key_value_heads", "num_kv_heads"),
    "head_dim": ("v_head_dim", "head_dim"),
    "ffn_hidden": ("intermediate_size", "n_inner", "ffn_dim", "ffn_hidden_size"),
    "vocab": ("vocab_size",),
    "experts": ("n_routed_experts", "num_local_experts", "num_experts"),
    "top_k": ("num_experts_per_tok", "experts_per_token"),
    "shared_experts": ("n_shared_experts",),
    "q_lora_rank": ("q_lora_rank",),
    "kv_lora_rank": ("kv_lora_rank",),
    "rope_head_dim": ("qk_rope_head_dim",),
}
_PLAIN_MLP_FAMILIES = {
    *("gpt2", "gpt_bigcode", "gpt_neo", "gpt_neox", "gptj", "opt", "bloom", "falcon", "mpt"),
    *("phi", "starcoder2", "nemotron", "bert"),
}
_TIED_FAMILIES = ("gpt2", "gpt_bigcode", "opt", "bloom", "falcon", "mpt", "starcoder2", "gemma")


def is_model_config(data: object) -> bool:
    """Say whether JSON data is a model's configuration rather than a workload."""
    marks = {"model_type", "architectures", "text_config", *_NAMES["hidden"]}
    return isinstance(data, dict) and "kind" not in data and not marks.isdisjoint(data)


def shape_of_config(data: dict[str, Any]) -> dict[str, Any]:
    """Return the workload keys that a configuration gives: the shape, and a name."""
    nested = data.get("text_config")
    config = data | nested if isinstance(nested, dict) else data
    shape: dict[str, Any] = {
        key: number for key, names in _NAMES.items() if (number := _number(config, *names))
    }
    for key in ("layers", "hidden", "heads"):
        if key not in shape:
            fix = "Check that it is the config.json of a transformer language model."
            raise InputError(f'"{_NAMES[key][0]}" is missing.', fix)
    family = str(config.get("model_type") or "").strip().lower()
    shape["gated_mlp"] = family not in _PLAIN_MLP_FAMILIES
    shape["tied_embeddings"] = config.get("tie_word_embeddings", family.startswith(_TIED_FAMILIES))
    if config.get("multi_query") is True and not config.get("new_decoder_architecture"):
        shape["kv_heads"] = 1
    if shape.get("experts"):
        shape |= _expert_shape(config, shape)
    validate(Architecture, shape)
    return {"model": str(data.get("_name_or_path") or family or "Transformer")} | shape


def _expert_shape(config: dict[str, Any], shape: dict[str, Any]) -> dict[str, int]:
    width = _number(config, "moe_intermediate_size") or shape.get("ffn_hidden")
    found = {"ffn_hidden": width} if width else {}
    if width and (shared := _number(config, "shared_expert_intermediate_size")):
        found["shared_experts"] = max(1, round(shared / width))
    step = _number(config, "decoder_sparse_step", "interleave_moe_layer_step") or 1
    first = _number(config, "first_k_dense_replace")
    listed = config.get("mlp_only_layers")
    listed = listed if isinstance(listed, list) else []
    layers = range(shape["layers"])
    if dense := sum(i < first or (i + 1) % step != 0 or i in listed for i in layers):
        found["dense_layers"] = dense
        if dense_width := _number(config, "intermediate_size_mlp", "intermediate_size"):
            found["dense_ffn_hidden"] = dense_width
    return found


def _number(config: dict[str, Any], *names: str) -> int:
    """Return the first of some keys that is given, or 0."""
    name = next((name for name in names if config.get(name) is not None), None)
    value = 0 if name is None else config[name]
    if isinstance(value, str) and value.isascii() and value.isdigit():
        value = float(value)
    if type(value) not in (int, float) or not 0 <= value <= 10**6 or value != int(value):
        cause = f"expected a whole number up to a million, found {str(value)[:40]}."
        raise InputError(cause, "Write one plain number.", name or "")
    return int(value)
