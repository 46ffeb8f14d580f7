"""Configs that llama.cpp would run wrongly, or not at all."""

import json

import pytest

from tests.convert.families.plain_llama import CONFIG, refusal, without
from tests.support import tiny_models, tiny_tokenizers

EVERY_OTHER = {"layer_types": ["sliding_attention", "full_attention"]}
TWO_BASES = {"full_attention": {"rope_theta": 1e6}, "sliding_attention": {"rope_theta": 1e4}}
NOMIC_EXPERTS = {"moe_every_n_layers": 2, "num_experts": 4, "moe_top_k": 2}
EXPERTS = {"num_experts": 4, "num_experts_per_tok": 2, "moe_intermediate_size": 32}
UNEVEN = {"num_hidden_layers": 3, "layer_types": ["sliding_attention"] + ["full_attention"] * 2}
YARN = {"rope_scaling": {"type": "yarn", "factor": 4}}
LATENT = {"q_lora_rank": 8, "kv_lora_rank": 8, "qk_nope_head_dim": 4, "qk_rope_head_dim": 4}


@pytest.mark.parametrize(
    ("model_class", "config", "expected"),
    [
        ("BertModel", {"hidden_act": "relu"}, "always runs this family with gelu"),
        ("BertModel", {"position_embedding_type": "relative_key"}, "absolute positions"),
        ("RobertaModel", {"is_decoder": True}, "as an encoder"),
        ("DistilBertForSequenceClassification", {}, "tanh in place of ReLU"),
        ("NomicBertModel", {"prenorm": True}, "prenorm is true"),
        ("NomicBertModel", {"rotary_emb_fraction": 0.5}, "the whole of each head"),
        ("NomicBertModel", NOMIC_EXPERTS | {"moe_normalize_expert_weights": 1}, "never normalizes"),
        ("ModernBertModel", {"hidden_activation": "silu"}, "hidden_activation is"),
        ("ModernBertModel", EVERY_OTHER, "even steps"),
        ("ModernBertForSequenceClassification", {}, 'classifier_pooling is "cls"'),
        ("T5EncoderModel", {"feed_forward_proj": "gated-silu"}, "relu or gated-gelu"),
        ("T5ForConditionalGeneration", {"relative_attention_max_distance": 64}, "to be 128"),
        ("T5ForConditionalGeneration", {"num_decoder_layers": 3}, "deeper than the encoder"),
        ("GraniteForCausalLM", {"residual_multiplier": 0}, "residual_multiplier is 0"),
        ("MiniCPM3ForCausalLM", LATENT | {"scale_emb": 8}, "to be 12"),
        ("PhiForCausalLM", {"qk_layernorm": True}, "qk_layernorm is true"),
        ("Olmo3ForCausalLM", {"rope_parameters": TWO_BASES}, "one base in all layers"),
        ("Starcoder2ForCausalLM", {"head_dim": 16}, "add up to hidden_size"),
        ("FalconForCausalLM", {"alibi": True}, "alibi is true"),
        ("FalconForCausalLM", {"parallel_attn": False}, "parallel_attn is false"),
        ("BloomForCausalLM", {"apply_residual_connection_post_layernorm": True}, "before the norm"),
        ("MPTForCausalLM", {"attn_config": {"prefix_lm": True}}, "causally"),
        ("MPTForCausalLM", {"logit_scale": "inv_sqrt_d_model"}, "logit_scale is"),
        ("CohereForCausalLM", {"use_qk_norm": True}, "to be false in a model of 2 layers"),
        ("Exaone4ForCausalLM", {"sliding_window": 16}, "it has 64 layers"),
        ("SmolLM3ForCausalLM", {"no_rope_layers": [1, 0]}, "every fourth layer"),
        ("Jais2ForCausalLM", {}, "as many as there are heads"),
        ("Ernie4_5ForCausalLM", {"use_bias": True}, "use_bias is true"),
        ("Gemma3ForCausalLM", UNEVEN, "even steps"),
        ("Qwen2ForCausalLM", {"rope_scaling": {"rope_type": "llama3"}}, 'rope_type is "llama3"'),
        ("Qwen2MoeForCausalLM", EXPERTS | {"norm_topk_prob": True}, "norm_topk_prob is true"),
        ("Qwen3MoeForCausalLM", EXPERTS | {"norm_topk_prob": False}, "norm_topk_prob is false"),
        ("Llama4ForCausalLM", {"use_qk_norm": False}, "use_qk_norm is false"),
        ("DeepseekV3ForCausalLM", EXPERTS | YARN, "rope.mscale_all_dim is null"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_is_refused_with_the_reason(tmp_path, model_class, config, expected):
    config = CONFIG | config | {"architectures": [model_class]}
    assert expected in refusal(tmp_path, config, flags=["--vocab-only"])


SIZES = without(CONFIG, "architectures") | {"hidden_size": 64, "num_hidden_layers": 4}
LINEAR, FULL = "linear_attention", "full_attention"
NEMOTRON = {"mamba_num_heads": 8, "mamba_head_dim": 16, "hybrid_override_pattern": "M*-M"}
GRANITE = {"layer_types": ["mamba", "attention"] * 2}

# A model type, settings that convert, a change to them, and a part of the reason for refusing it.
HYBRIDS = [
    ("qwen3_5_text", {}, {"layer_types": [LINEAR, FULL, FULL, LINEAR]}, "fixed interval"),
    ("qwen3_5_text", {}, {"linear_value_head_dim": 64}, "equal linear_key_head_dim"),
    ("qwen3_5_text", {}, {"linear_num_value_heads": 24}, "multiple of linear_num_key_heads"),
    ("qwen3_5_text", {}, {"rope_parameters": {"mrope_section": [8, 8, 8]}}, "must add up"),
    ("qwen3_next", EXPERTS, {"norm_topk_prob": False}, "always normalizes"),
    ("mamba", {}, {"expand": 3}, "twice as wide"),
    (
        "falcon_mamba",
        {"expand": 16, "intermediate_size": 128},
        {"mixer_rms_eps": 0.01},
        "layer_norm_epsilon in its place",
    ),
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


@pytest.mark.parametrize("hybrid", HYBRIDS, ids=lambda hybrid: next(iter(hybrid[2])))
def test_one_change_gets_a_hybrid_refused(hybrid, tmp_path):
    model_type, settings, change, reason = hybrid
    config = {"model_type": model_type} | SIZES | settings
    tiny_tokenizers.write_bpe(tmp_path, CONFIG["vocab_size"])
    (tmp_path / "config.json").write_text(json.dumps(config))
    tiny_models.convert(tmp_path, tmp_path / "good.gguf", "--vocab-only")
    (tmp_path / "config.json").write_text(json.dumps(config | change))
    refused = tiny_models.convert(tmp_path, tmp_path / "bad.gguf", "--vocab-only", expect=1)
    assert reason in refused.stderr
