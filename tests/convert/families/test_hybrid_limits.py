"""Recurrent and hybrid configs that llama.cpp would run wrongly, or not at all."""

import json

import pytest

from tests.support import tiny_models, tiny_tokenizers

SIZES = {
    "vocab_size": tiny_models.VOCABULARY,
    "hidden_size": 64,
    "intermediate_size": 96,
    "num_hidden_layers": 4,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "max_position_embeddings": 256,
}
EXPERTS = {"num_experts": 4, "num_experts_per_tok": 2, "moe_intermediate_size": 32}
LINEAR, FULL = "linear_attention", "full_attention"
NEMOTRON = {"mamba_num_heads": 8, "mamba_head_dim": 16, "hybrid_override_pattern": "M*-M"}
GRANITE = {"layer_types": ["mamba", "attention"] * 2}

# A model type, settings that convert, a change to them, and a part of the reason for refusing it.
REFUSALS = [
    ("qwen3_5_text", {}, {"layer_types": [LINEAR, FULL, FULL, LINEAR]}, "fixed interval"),
    ("qwen3_5_text", {}, {"linear_value_head_dim": 64}, "equal linear_key_head_dim"),
    ("qwen3_5_text", {}, {"linear_num_value_heads": 24}, "multiple of linear_num_key_heads"),
    ("qwen3_5_text", {}, {"rope_parameters": {"mrope_section": [8, 8, 8]}}, "must add up"),
    ("qwen3_next", EXPERTS, {"norm_topk_prob": False}, "always normalizes"),
    ("mamba", {}, {"expand": 3}, "needs it to be 2"),
    ("falcon_mamba", {}, {"mixer_rms_eps": 0.01}, "layer_norm_epsilon in its place"),
    (
        "mamba2",
        {"n_groups": 1, "time_step_limit": [0.0, float("inf")]},
        {"time_step_limit": [0.0, 10.0]},
        "does not clamp",
    ),
    ("granitemoehybrid", GRANITE, {"layer_types": ["mamba"] * 4}, "both attention and Mamba"),
    ("granitemoehybrid", GRANITE, {"layer_types": ["mamba", "attention", "x", "x"]}, "only Mamba"),
    ("nemotron_h", NEMOTRON, {"mlp_hidden_act": "silu"}, "relu2"),
    ("nemotron_h", NEMOTRON | EXPERTS, {"hybrid_override_pattern": "M*-E"}, "one kind of"),
    ("falcon_h1", {}, {"mamba_rms_norm": True}, "gates before it normalizes"),
]


@pytest.mark.parametrize("refusal", REFUSALS, ids=lambda refusal: next(iter(refusal[2])))
def test_refused_with_the_reason(refusal, tmp_path):
    model_type, settings, change, reason = refusal
    config = {"model_type": model_type} | SIZES | settings
    tiny_tokenizers.write_bpe(tmp_path, tiny_models.VOCABULARY)
    (tmp_path / "config.json").write_text(json.dumps(config))
    tiny_models.convert(tmp_path, tmp_path / "good.gguf", "--vocab-only")
    (tmp_path / "config.json").write_text(json.dumps(config | change))
    refused = tiny_models.convert(tmp_path, tmp_path / "bad.gguf", "--vocab-only", expect=1)
    assert reason in refused.stderr
