"""A configuration's MLPs: dense ones, routed experts and shared experts."""

from designer.formats.huggingface.config import Config
from designer.formats.huggingface.mixers import listed_layers

_EXPERTS = ("n_routed_experts", "num_local_experts", "num_experts", "moe_num_experts")
_TOP_K = ("num_experts_per_tok", "num_experts_per_token", "experts_per_token", "moe_k", "moe_topk")
_WIDTH = ("intermediate_size", "n_inner", "ffn_dim", "ffn_hidden_size")
_DENSE_WIDTH = ("intermediate_size_mlp", "prefix_dense_intermediate_size", *_WIDTH)
_SHARED = ("n_shared_experts", "num_shared_experts", "moe_num_shared_experts")
_SHARED_WIDTH = (
    "shared_expert_intermediate_size",
    "moe_shared_expert_intermediate_size",
    "shared_intermediate_size",
)


def expert_layers(config: Config, mlps: list[int]) -> list[int]:
    """Return those of the layers with an MLP that route tokens to experts."""
    if config.number(*_EXPERTS) < 2:
        return []
    if config.flag("separate_mlp"):
        return [i for i, word in enumerate(listed_layers(config)) if word in ("moe", "e")]
    if kinds := config.items("mlp_layer_types"):
        return [i for i, kind in zip(mlps, kinds, strict=False) if kind != "dense"]
    if listed := config.items("moe_layers"):
        return [i for i in mlps if i in listed]
    if period := config.number("expert_layer_period"):
        return [i for i in mlps if i % period == config.number("expert_layer_offset")]
    step = config.number("decoder_sparse_step", "interleave_moe_layer_step", "moe_layer_interval")
    first = config.number("first_k_dense_replace", "moe_layer_start_index", "num_dense_layers")
    is_open = config.word("moe_layer_end_index") in ("", "-1")
    last = len(mlps) if is_open else config.number("moe_layer_end_index")
    every, dense = config.number("moe_layer_freq") or 1, config.items("mlp_only_layers")
    return [
        i
        for i in mlps
        if first <= i <= last and (i + 1) % (step or 1) == 0 and i % every == 0 and i not in dense
    ]


def mlp_shape(config: Config, hidden: int, routed_layers: int, dense_layers: int) -> dict[str, int]:
    """Return the keys that describe the MLPs."""
    if not routed_layers:
        width = config.number("shared_intermediate_size", "intermediate_size_mlp", *_WIDTH)
        if not width and (config.flag("plain_mlp") or not dense_layers):
            width = hidden * (config.number("expansion_ratio") or 4)
        return {"ffn_hidden": width} if width else {}
    width = config.needed("moe_intermediate_size", *_WIDTH)
    shape = {
        "experts": config.number(*_EXPERTS),
        "top_k": config.needed(*_TOP_K),
        "ffn_hidden": width,
        "shared_experts": config.number(*_SHARED),
        "dense_layers": dense_layers,
    }
    if shared := config.number(*_SHARED_WIDTH):
        count, rest = divmod(shared, width)
        shape |= (
            {"shared_experts": 1, "shared_ffn_hidden": shared}
            if rest
            else {"shared_experts": count}
        )
    if dense_layers:
        shape["dense_ffn_hidden"] = config.needed(*_DENSE_WIDTH)
    if latent := config.number("moe_latent_size"):
        shape["expert_hidden"] = latent
    return shape
