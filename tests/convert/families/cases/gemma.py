"""Gemma 1 to 4."""

import functools

from tests.support.tiny_models import GELU, VOCABULARY, Case
from tests.support.tiny_tokenizers import write_sentencepiece

Gemma = functools.partial(
    Case, tolerance=GELU, tokenizer=functools.partial(write_sentencepiece, add_prefix=False)
)

LOCAL = {"query_pre_attn_scalar": 16, "sliding_window": 8}
GEMMA3 = LOCAL | {
    "num_hidden_layers": 6,
    "rope_parameters": {
        "full_attention": {"rope_type": "linear", "factor": 8.0, "rope_theta": 1e6},
        "sliding_attention": {"rope_type": "default", "rope_theta": 5e3},
    },
}
TINY_SIGLIP = {
    "hidden_size": 32,
    "intermediate_size": 32,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
    "image_size": 32,
    "patch_size": 8,
}
GEMMA3N = {
    "num_hidden_layers": 5,
    "sliding_window": 8,
    "num_kv_shared_layers": 0,
    "activation_sparsity_pattern": [0.95] * 5,
    "vocab_size_per_layer_input": VOCABULARY,
}
DEEP_GEMMA3N = GEMMA3N | {
    "num_hidden_layers": 25,
    "num_kv_shared_layers": 5,
    "activation_sparsity_pattern": None,
}
GEMMA4 = {
    "num_hidden_layers": 4,
    "layer_types": ["sliding_attention", "full_attention"] * 2,
    "sliding_window": 8,
    "global_head_dim": 32,
    "vocab_size_per_layer_input": VOCABULARY,
}


def use_sample_variance(model):
    """The runtime's sparsity divides the variance by n - 1, and transformers' by n."""
    import torch

    cutoff = torch.distributions.Normal(0, 1).icdf(torch.tensor(0.95))
    for layer in model.model.layers:
        layer.mlp._gaussian_topk = lambda x: torch.relu(
            x - x.mean(-1, keepdim=True) - cutoff * x.std(-1, keepdim=True)
        )


def soften_attention(model):
    """Gemma 3n and 4 do not scale scores, and sharp attention magnifies GELU's error."""
    for layer in model.get_decoder().layers:
        layer.self_attn.q_norm.weight.mul_(0.25)


def tame_deep_model(model):
    """With strong weights in every branch, 25 layers magnify rounding beyond any use."""
    use_sample_variance(model)
    soften_attention(model)
    for layer in model.model.layers:
        layer.post_feedforward_layernorm.weight.mul_(0.1)
        layer.post_per_layer_input_norm.weight.mul_(0.1)
        layer.altup.prediction_coefs.weight.mul_(0.1)


DRAFT = GEMMA4 | {
    "num_kv_shared_layers": 4,
    "hidden_size_per_layer_input": 0,
    "vocab_size_per_layer_input": 0,
}
UNIFIED = {name: value for name, value in GEMMA4.items() if "per_layer" not in name}

CASES = [
    Gemma(
        "gemma4-12b",
        "Gemma4UnifiedForConditionalGeneration",
        {"text_config": UNIFIED},
        prepare=soften_attention,
    ),
    Gemma(
        "gemma4-12b-text",
        "Gemma4UnifiedForCausalLM",
        UNIFIED,
        prepare=soften_attention,
        converter=False,
    ),
    *(
        Gemma(
            f"{model_type}-draft",
            model_class,
            {
                "backbone_hidden_size": 96,
                "text_config": text | {"model_type": f"{model_type}_text"},
            },
            output=None,
        )
        for model_type, model_class, text in (
            (
                "gemma4",
                "Gemma4AssistantForCausalLM",
                DRAFT | {"num_experts": None, "moe_intermediate_size": None},
            ),
            (
                "gemma4_unified",
                "Gemma4UnifiedAssistantForCausalLM",
                UNIFIED | {"num_kv_shared_layers": 4},
            ),
        )
    ),
    Gemma("gemma", "GemmaForCausalLM", {"head_dim": 32}),
    Gemma(
        "gemma2",
        "Gemma2ForCausalLM",
        LOCAL | {"attn_logit_softcapping": 2.0, "final_logit_softcapping": 3.0},
    ),
    # llama.cpp's converter ignores the scalar, and its file computes something else.
    Gemma(
        "gemma2-scalar",
        "Gemma2ForCausalLM",
        LOCAL | {"query_pre_attn_scalar": 24},
        differs=("*attn_q.weight",),
    ),
    Gemma(
        "gemma3-scalar",
        "Gemma3ForCausalLM",
        GEMMA3 | {"query_pre_attn_scalar": 24},
        differs=("*attn_q_norm.weight",),
    ),
    Gemma("gemma3", "Gemma3ForCausalLM", GEMMA3),
    Gemma(
        "gemma3-period",
        "Gemma3ForCausalLM",
        GEMMA3
        | {
            "layer_types": ["sliding_attention", "full_attention"] * 3,
            "tie_word_embeddings": False,
        },
    ),
    Gemma(
        "gemma3-with-tower",
        "Gemma3ForConditionalGeneration",
        {"text_config": GEMMA3, "vision_config": TINY_SIGLIP, "mm_tokens_per_image": 4},
    ),
    # No llama.cpp reads the sparsity key, which holds infinities.
    Gemma(
        "gemma3n",
        "Gemma3nForCausalLM",
        GEMMA3N,
        prepare=use_sample_variance,
        differs=("activation_sparsity_scale",),
    ),
    # llama.cpp's converter leaves out tensors that the runtime needs.
    Gemma(
        "gemma3n-shared-cache",
        "Gemma3nForCausalLM",
        DEEP_GEMMA3N,
        prepare=tame_deep_model,
        converter=False,
    ),
    Gemma(
        "gemma4",
        "Gemma4ForCausalLM",
        GEMMA4
        | {
            "hidden_size_per_layer_input": 32,
            "num_kv_shared_layers": 2,
            "use_double_wide_mlp": True,
            "num_experts": None,
            "moe_intermediate_size": None,
        },
        prepare=soften_attention,
    ),
    Gemma(
        "gemma4-experts",
        "Gemma4ForCausalLM",
        GEMMA4
        | {
            "hidden_size_per_layer_input": 0,
            "enable_moe_block": True,
            "top_k_experts": 2,
            "attention_k_eq_v": True,
            "num_global_key_value_heads": 1,
            "final_logit_softcapping": 3.0,
        },
        prepare=soften_attention,
    ),
]
