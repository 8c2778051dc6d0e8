import json

import pytest

from designer.formats.workload_file import read_workload, workload_from_data
from designer.model.errors import InputError
from designer.solver.workloads.choices import Choices
from designer.solver.workloads.transformer import transformer_of

LLAMA = {
    "model_type": "llama",
    "hidden_size": 4096,
    "num_hidden_layers": 32,
    "num_attention_heads": 32,
    "num_key_value_heads": 8,
    "intermediate_size": 14336,
    "vocab_size": 128256,
}
MIXTRAL = LLAMA | {"vocab_size": 32000, "num_local_experts": 8, "num_experts_per_tok": 2}
DEEPSEEK_LITE = {
    "model_type": "deepseek_v2",
    "hidden_size": 2048,
    "num_hidden_layers": 27,
    "num_attention_heads": 16,
    "intermediate_size": 10944,
    "moe_intermediate_size": 1408,
    "n_routed_experts": 64,
    "n_shared_experts": 2,
    "num_experts_per_tok": 6,
    "first_k_dense_replace": 1,
    "q_lora_rank": None,
    "kv_lora_rank": 512,
    "qk_nope_head_dim": 128,
    "qk_rope_head_dim": 64,
    "v_head_dim": 128,
    "vocab_size": 102400,
}
GPT2_XL = {"model_type": "gpt2", "n_embd": 1600, "n_layer": 48, "n_head": 25, "vocab_size": 50257}


def read(tmp_path, data, encoding="utf-8"):
    path = tmp_path / "config.json"
    path.write_text(json.dumps(data, indent=1), encoding=encoding, newline="\r\n")
    return read_workload(path)


@pytest.mark.parametrize(
    ("config", "billions"),
    [
        (LLAMA, 8.03),
        ({"model_type": "llava", "text_config": LLAMA}, 8.03),
        (MIXTRAL, 46.7),
        (DEEPSEEK_LITE, 15.7),
        (GPT2_XL, 1.557),
    ],
)
def test_a_config_gives_the_models_published_size(tmp_path, config, billions):
    job = read(tmp_path, config, "utf-16")
    assert transformer_of(job, Choices(job)).parameters == pytest.approx(billions * 1e9, rel=0.003)


def test_layers_without_experts_are_counted_once(tmp_path):
    sparse = {"decoder_sparse_step": 2, "mlp_only_layers": [0, 1], "moe_intermediate_size": 768}
    job = read(tmp_path, MIXTRAL | sparse)
    assert (job.dense_layers, job.dense_ffn_hidden, job.ffn_hidden) == (17, 14336, 768)


def test_cells_read_as_a_spreadsheet_writes_them():
    cells = {"tp": "8", "pp": 2.0, "gated_mlp": "Yes", "precision": "FP8", "zero": "", "dp": None}
    plain = {"tp": 8, "pp": 2, "gated_mlp": True, "precision": "fp8"}
    assert workload_from_data({"kind": "Training", "run_id": 7} | cells) == workload_from_data(
        {"kind": "training", "run_id": "7"} | plain
    )


@pytest.mark.parametrize(
    ("data", "words"),
    [
        ([], "expected an object"),
        ({"layers": 2}, '"kind" is missing'),
        ({"kind": "traning"}, 'Use "training"'),
        ({"kind": ["training"]}, "no kind of workload"),
        ({"kind": "training", "micro_bach": 1}, 'Use "micro_batch"'),
        ({"kind": "inference", "tp": 0}, "tp: 0 is too small"),
        ({"kind": "training", "power_curve": [[0.9, 1], [0.5, 1]]}, "rising power"),
        ({"model_type": "resnet"}, 'the family "resnet"'),
        ({"model_type": "llama"}, '"num_hidden_layers" is missing'),
        (LLAMA | {"intermediate_size": [1, 2]}, "intermediate_size: expected a whole number"),
    ],
)
def test_a_bad_file_names_itself_and_the_cause(tmp_path, data, words):
    with pytest.raises(InputError) as refusal:
        read(tmp_path, data)
    assert words in str(refusal.value) and "config.json" in str(refusal.value)


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"seq_len": "8.000"}, 'seq_len: "8.000" could mean 8000 or 8'),
        ({"seq_len": " 8,192"}, "could mean 8192 or 8.192"),
        ({"budgets": {"min_tokens_per_s": "120.000"}}, "could mean 120000 or 120"),
        ({"seq_len": "8.192"}, "expected a whole number"),
    ],
)
def test_a_number_with_a_doubtful_separator_is_refused(keys, words):
    with pytest.raises(InputError, match=words):
        workload_from_data({"kind": "training"} | keys)


def test_plain_decimals_are_read():
    job = workload_from_data({"kind": "training", "tp": "8.0", "step_time_s": "2.000"})
    assert (job.tp, job.step_time_s) == (8, 2)
