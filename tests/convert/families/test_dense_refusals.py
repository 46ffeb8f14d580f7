"""Configs of dense and encoder families that llama.cpp would load, and then run wrongly."""

import pytest

from tests.convert.families.plain_llama import CONFIG, refusal

EVERY_OTHER = {"layer_types": ["sliding_attention", "full_attention"]}
TWO_BASES = {"full_attention": {"rope_theta": 1e6}, "sliding_attention": {"rope_theta": 1e4}}
NOMIC_EXPERTS = {"moe_every_n_layers": 2, "num_experts": 4, "moe_top_k": 2}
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
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_is_refused_with_the_reason(tmp_path, model_class, config, expected):
    config = CONFIG | config | {"architectures": [model_class]}
    assert expected in refusal(tmp_path, config, flags=["--vocab-only"])
