"""A configuration's layers: attention of some reach or a state, then dense or expert MLPs."""

from typing import Any

from designer.formats.huggingface.config import Config
from designer.model.arithmetic import ceil_div
from designer.model.errors import InputError
from designer.model.workload import LayerType

_SPELLINGS: dict[LayerType, str] = {
    "full": "full_attention attention global * g indexed_attention deepseek_sparse_attention "
    "compressed_sparse_attention heavily_compressed_attention",
    "window": "sliding_attention local l",
    "chunk": "chunked_attention",
    "state": "linear_attention mamba m",
    "hybrid": "hybrid",
    "mlp": "mlp moe - e",
}
_TYPES = {word: name for name, words in _SPELLINGS.items() for word in words.split()}
_LISTS = ("hybrid_override_pattern", "layers_block_type", "layer_types", "attention_layers")
_HEADS = ("num_attention_heads", "n_head", "n_heads", "num_heads")
_USUAL_KERNEL = 4
_COMPRESSED = {"compressed_sparse_attention": 4, "heavily_compressed_attention": 128}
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


def listed_layers(config: Config) -> list[str]:
    """Return the configuration's own word for each layer, if it lists them."""
    key, value = config.find(*_LISTS)
    words = value.strip() if isinstance(value, str) else config.items(key)
    return [str(word).strip().lower() for word in words]


def layer_types(config: Config, layers: int) -> list[LayerType]:
    """Return each layer's type, from the configuration's list or else its rule."""
    key, words = config.find(*_LISTS)[0], listed_layers(config)
    if not words:
        return [_type_by_rule(config, index) for index in range(layers)]
    if len(words) != layers:
        cause = f"it lists {len(words):,} layers, and the model has {layers:,}."
        raise InputError(cause, "List each layer once.", key)
    if unknown := [word for word in words if word not in _TYPES]:
        raise config.refusal(f'"{unknown[0][:40]}" layers', key)
    return [_TYPES[word] for word in words]


def _type_by_rule(config: Config, index: int) -> LayerType:
    if state := config.word("state_layer"):
        if config.flag("parallel_state"):
            return "hybrid"
        if period := config.number("attn_layer_period"):
            return "full" if index % period == config.number("attn_layer_offset") else "state"
        if state == "kda" and (listed := config.section("linear_attn_config").items("kda_layers")):
            return "state" if index + 1 in listed else "full"
        if state in ("kda", "lightning"):
            raise config.refusal("no list of layers", "layer_types")
        if state == "delta":
            return "state" if (index + 1) % config.needed("full_attention_interval") else "full"
        return "full" if index in config.items("attn_layer_indices") else "state"
    if config.number("attention_chunk_size"):
        if rotary := config.items("no_rope_layers"):
            return "chunk" if rotary[index % len(rotary)] else "full"
        return "chunk" if (index + 1) % config.needed("no_rope_layer_interval") else "full"
    if ratios := config.items("compress_ratios"):
        return "full" if ratios[index % len(ratios)] else "window"
    if not (config.flag("use_sliding_window") and config.number("sliding_window")):
        return "full"
    if config.flag("lists_windows"):
        raise config.refusal('a sliding window but no "layer_types"', "use_sliding_window")
    if (letters := config.word("sliding_window_pattern")).isalpha():
        return "window" if letters[index % len(letters)] == "l" else "full"
    if period := config.number("sliding_window_pattern"):
        return "window" if (index + 1) % period else "full"
    return "window" if index >= config.number("max_window_layers") else "full"


def attention_shape(config: Config, hidden: int, types: list[LayerType]) -> dict[str, Any]:
    """Return the keys that describe attention."""
    if set(types) == {"state"}:
        return {"heads": config.number(*_HEADS) or ceil_div(hidden, 128)}
    heads = config.needed(*_HEADS)
    is_multi_query = config.flag("multi_query") and not config.flag("new_decoder_architecture")
    stated = {
        "heads": heads,
        "kv_heads": 1 if is_multi_query else config.number("num_key_value_heads", "num_kv_heads"),
        "head_dim": config.number("v_head_dim", "head_dim", "attention_head_dim"),
    }
    shape: dict[str, Any] = {key: number for key, number in stated.items() if number}
    kv_heads = shape.setdefault("kv_heads", heads)
    if "chunk" in types:
        shape["window"] = config.needed("attention_chunk_size")
    elif "window" in types:
        shape["window"] = config.needed("sliding_window", "window_size")
    if config.number("o_lora_rank"):
        return shape | _compressed_shape(config, hidden, heads, len(types))
    if config.number("kv_lora_rank"):
        return shape | _latent_shape(config, hidden, heads)
    if config.flag("attn_output_gate"):
        # Queries, their gate and the output are a matrix each, as are keys and values.
        head_dim = shape.get("head_dim", hidden // heads)
        shape["attention_parameters"] = hidden * head_dim * (3 * heads + 2 * kv_heads)
    return shape


def _latent_shape(config: Config, hidden: int, heads: int) -> dict[str, int]:
    q_rank, kv_rank = config.number("q_lora_rank"), config.number("kv_lora_rank")
    value, rope = config.needed("v_head_dim"), config.number("qk_rope_head_dim")
    key = config.number("qk_nope_head_dim") or value
    shape = {"q_lora_rank": q_rank, "kv_lora_rank": kv_rank, "rope_head_dim": rope}
    index_heads, index_dim = config.number("index_n_heads"), config.number("index_head_dim")
    if key != value or index_dim:
        # Some layers reuse the tokens that an earlier layer's indexer chose.
        indexers = config.items("indexer_types") or ["full"]
        indexed = indexers.count("full") / len(indexers)
        shape["attention_parameters"] = round(
            hidden * (q_rank + kv_rank + rope)
            + (q_rank or hidden) * heads * (key + rope)
            + kv_rank * heads * (key + value)
            + heads * value * hidden
            + indexed * (q_rank * index_heads * index_dim + hidden * (index_dim + index_heads))
        )
        if index_dim:
            shape["cache_values"] = kv_rank + rope + round(indexed * index_dim)
    return shape


def _compressed_shape(config: Config, hidden: int, heads: int, layers: int) -> dict[str, Any]:
    """Low-rank queries and outputs around one head that is both key and value, and is pooled."""
    width, q_rank = config.needed("head_dim"), config.needed("q_lora_rank")
    o_rank, groups = config.needed("o_lora_rank"), config.needed("o_groups")
    index_heads, index_dim = config.needed("index_n_heads"), config.needed("index_head_dim")
    rates = config.section("compress_rates")
    fine, coarse = (rates.number(word) or usual for word, usual in _COMPRESSED.items())
    words, ratios = listed_layers(config), config.items("compress_ratios")[:layers]
    fine_layers, coarse_layers = (
        words.count(word) or ratios.count(usual) for word, usual in _COMPRESSED.items()
    )
    if not fine_layers + coarse_layers:
        raise config.refusal("no list of compressed layers", "layer_types")
    each = hidden * (q_rank + width + groups * o_rank) + heads * width * (q_rank + o_rank)
    # A pooling has values and gates; a fine one has them twice over, and an indexer.
    indexer = hidden * (4 * index_dim + index_heads) + q_rank * index_heads * index_dim
    pooling = fine_layers * (4 * hidden * width + indexer) + coarse_layers * 2 * hidden * width
    entries = fine_layers / fine + coarse_layers / coarse
    return {
        "window": config.needed("sliding_window"),
        "attention_parameters": each + pooling // layers,
        "cache_values": width + round(index_dim * fine_layers / fine / entries),
        "cache_compression": (fine_layers + coarse_layers) / entries,
    }


def state_shape(config: Config, hidden: int) -> dict[str, int]:
    """Return one state layer's weights, and the values that it keeps for a request."""
    counters = {
        "mamba": _count_mamba,
        "mamba2": _count_mamba2,
        "delta": _count_delta_rule,
        "kda": _count_kimi_delta,
        "lightning": _count_lightning,
    }
    if (counter := counters.get(config.word("state_layer"))) is None:
        raise config.refusal("linear-attention or state-space layers", "layer_types")
    projections, state, channels = counter(config, hidden)
    # Most convolve their inputs over the last few tokens, which they keep too.
    kernel = config.number("mamba_d_conv", "linear_conv_kernel_dim", "conv_kernel") or _USUAL_KERNEL
    return {
        "state_parameters": projections + channels * kernel,
        "state_values": state + channels * (kernel - 1),
    }


def _count_mamba(config: Config, hidden: int) -> tuple[int, int, int]:
    inner = hidden * config.needed("mamba_expand", "expand")
    size = config.needed("mamba_d_state", "state_size")
    ranks = ("mamba_dt_rank", "time_step_rank")
    rank = ceil_div(hidden, 16) if config.word(*ranks) in ("", "auto") else config.number(*ranks)
    return inner * (3 * hidden + 2 * rank + 3 * size), inner * size, inner


def _count_mamba2(config: Config, hidden: int) -> tuple[int, int, int]:
    heads = config.needed("mamba_num_heads", "mamba_n_heads", "num_heads")
    inner = config.number("mamba_d_ssm") or heads * config.number("mamba_head_dim")
    inner = inner or hidden * config.needed("mamba_expand", "expand")
    size = config.needed("ssm_state_size", "mamba_d_state", "state_size")
    channels = inner + 2 * size * config.needed("mamba_n_groups", "n_groups")
    return hidden * (2 * inner + channels + heads), inner * size, channels


def _count_delta_rule(config: Config, hidden: int) -> tuple[int, int, int]:
    heads, key_dim = config.needed("linear_num_value_heads"), config.needed("linear_key_head_dim")
    values = heads * config.needed("linear_value_head_dim")
    channels = 2 * key_dim * config.needed("linear_num_key_heads") + values
    return hidden * (channels + 2 * values + 2 * heads), values * key_dim, channels


def _count_kimi_delta(config: Config, hidden: int) -> tuple[int, int, int]:
    nested = config.section("linear_attn_config")
    heads = nested.number("num_heads") or config.needed("linear_num_heads")
    width = nested.number("head_dim") or config.needed("linear_head_dim")
    inner = heads * width
    # The forget and output gates each pass through one head's width.
    return hidden * (4 * inner + heads) + 2 * width * (hidden + inner), inner * width, 3 * inner


def _count_lightning(config: Config, hidden: int) -> tuple[int, int, int]:
    heads = config.needed(*_HEADS)
    width = config.number("head_dim") or hidden // heads
    return 5 * hidden * heads * width, heads * width**2, 0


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
