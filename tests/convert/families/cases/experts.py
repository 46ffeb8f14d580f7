"""Mixtures of experts, apart from those with latent attention."""

from tests.convert.families.cases.decoders import LFM2, LLAMA3_ROPE, YARN
from tests.support.tiny_models import Case, with_prediction_layer, with_settings

GROUPED = {
    "num_local_experts": 8,
    "n_group": 4,
    "topk_group": 2,
    "routed_scaling_factor": 1.5,
    "first_k_dense_replace": 1,
}
LOCAL = {"num_hidden_layers": 4, "sliding_window": 8}
LLAMA4 = {
    "num_hidden_layers": 4,
    "intermediate_size_mlp": 128,
    "num_experts_per_tok": 1,
    "rope_parameters": LLAMA3_ROPE,
}
GRANITE = {
    "attention_multiplier": 0.2,
    "embedding_multiplier": 3.0,
    "residual_multiplier": 0.5,
    "logits_scaling": 2.0,
}
DBRX = {
    "attn_config": {"kv_n_heads": 2, "clip_qkv": 1.5, "rope_theta": 1e4},
    "ffn_config": {"ffn_hidden_size": 96, "moe_num_experts": 4, "moe_top_k": 2},
}


def with_mxfp4_experts(tensors):
    """Random codes and scales in place of the experts, laid out as gpt-oss was released."""
    import torch

    for name in [name for name in tensors if name.endswith(("gate_up_proj", "down_proj"))]:
        experts, inputs, outputs = tensors.pop(name).shape
        shape = (experts, outputs, inputs // 32)
        tensors[f"{name}_blocks"] = torch.randint(256, (*shape, 16), dtype=torch.uint8)
        tensors[f"{name}_scales"] = torch.randint(120, 128, shape, dtype=torch.uint8)
    return tensors


CASES = [
    Case("mixtral", "MixtralForCausalLM"),
    Case("mixtral-fused", "MixtralForCausalLM", original_format=False, converter=False),
    Case("qwen2-moe", "Qwen2MoeForCausalLM", {"shared_expert_intermediate_size": 48}),
    Case("qwen3-moe", "Qwen3MoeForCausalLM", {"norm_topk_prob": True}),
    Case("qwen3-moe-fused", "Qwen3MoeForCausalLM", {"norm_topk_prob": True}, original_format=False),
    Case("llama4", "Llama4ForCausalLM", LLAMA4 | {"interleave_moe_layer_step": 2}),
    Case(
        "gpt-oss",
        "GptOssForCausalLM",
        {"sliding_window": 8, "rope_parameters": YARN | {"truncate": True}},
    ),
    # The runtime rounds what it multiplies by MXFP4 to 8 bits, so logits would prove little.
    Case(
        "gpt-oss-mxfp4",
        "GptOssForCausalLM",
        edit_tensors=with_mxfp4_experts,
        edit_config=with_settings(quantization_config={"quant_method": "mxfp4"}),
        output=None,
    ),
    Case("lfm2-moe", "Lfm2MoeForCausalLM", LFM2 | {"num_dense_layers": 1}),
    Case(
        "glm4-moe",
        "Glm4MoeForCausalLM",
        GROUPED | {"use_qk_norm": True, "attention_bias": True},
        edit_tensors=with_prediction_layer,
        edit_config=with_settings(num_nextn_predict_layers=1),
    ),
    Case(
        "glm4-moe-no-mtp",
        "Glm4MoeForCausalLM",
        GROUPED,
        edit_tensors=with_prediction_layer,
        flags=("--no-mtp",),
    ),
    Case(
        "glm4-moe-mtp",
        "Glm4MoeForCausalLM",
        GROUPED,
        edit_tensors=with_prediction_layer,
        edit_config=with_settings(num_nextn_predict_layers=1),
        flags=("--mtp",),
        output=None,
    ),
    # llama.cpp's converter believes the config, and writes a file that cannot load.
    Case(
        "glm4-moe-mtp-absent",
        "Glm4MoeForCausalLM",
        GROUPED,
        edit_config=with_settings(num_nextn_predict_layers=1),
        converter=False,
    ),
    Case("granite-moe", "GraniteMoeForCausalLM", GRANITE),
    Case(
        "granite-moe-shared",
        "GraniteMoeSharedForCausalLM",
        GRANITE | {"shared_intermediate_size": 48},
    ),
    Case("solar-open", "SolarOpenForCausalLM"),
    Case("olmoe", "OlmoeForCausalLM", {"num_key_value_heads": 4}),
    Case("dots1", "Dots1ForCausalLM", GROUPED | {"num_key_value_heads": 4, "n_shared_experts": 2}),
    Case("ernie4.5-moe", "Ernie4_5_MoeForCausalLM", {"moe_intermediate_size": 24}),
    Case(
        "hunyuan-moe",
        "HunYuanMoEV1ForCausalLM",
        {
            "rope_parameters": {
                "rope_type": "dynamic",
                "alpha": 50.0,
                "factor": 1.0,
                "rope_theta": 1e4,
            }
        },
        converter=False,
    ),
    Case("minimax-m2", "MiniMaxM2ForCausalLM", edit_config=with_settings(rotary_dim=16)),
    Case("afmoe", "AfmoeForCausalLM", LOCAL | {"mup_enabled": True, "route_scale": 1.5}),
    # These keys of llama.cpp's converter only repeat the runtime's defaults.
    Case(
        "exaone-moe",
        "ExaoneMoeForCausalLM",
        LOCAL,
        differs=("*window_pattern", "nextn_predict_layers", "rope.scaling.type"),
    ),
    Case("dbrx", "DbrxForCausalLM", DBRX),
]
