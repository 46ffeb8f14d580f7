"""DeepSeek, and the families that share its latent attention."""

from tests.convert.families.cases.decoders import YARN
from tests.convert.families.cases.experts import GROUPED
from tests.support.tiny_models import Case, renaming, with_prediction_layer, with_settings

LATENT = {
    "num_key_value_heads": 4,
    "q_lora_rank": 48,
    "kv_lora_rank": 32,
    "qk_nope_head_dim": 16,
    "qk_rope_head_dim": 8,
    "head_dim": 8,
    "v_head_dim": 24,
    "rms_norm_eps": 1e-6,  # transformers' latent norms have this whatever the config says
    "first_k_dense_replace": 1,
}
UNIT_YARN = YARN | {"mscale": 1.0, "mscale_all_dim": 1.0}
V2_LITE = LATENT | {
    "q_lora_rank": None,
    "rope_parameters": YARN | {"mscale": 0.707, "mscale_all_dim": 0.707},
}
V3 = LATENT | GROUPED | {"rope_parameters": UNIT_YARN}
# The indexer picks a third of the tokens. With few heads, many scores would tie at zero.
INDEXER = {"index_n_heads": 32, "index_head_dim": 128, "index_topk": 16}
MISTRAL4 = LATENT | {
    "head_dim": 24,
    "rope_parameters": UNIT_YARN
    | {"factor": 16.0, "original_max_position_embeddings": 16, "llama_4_scaling_beta": 0.3},
}
with_prediction = {
    "edit_tensors": with_prediction_layer,
    "edit_config": with_settings(num_nextn_predict_layers=1),
}


def open_shared_gates(model):
    for layer in model.model.layers:
        del layer.mlp.shared_expert_gate
        layer.mlp.shared_expert_gate = lambda x: x.new_full((len(x), 1), 100.0)


CASES = [
    Case("deepseek-v2-lite", "DeepseekV2ForCausalLM", V2_LITE),
    Case("deepseek-v3", "DeepseekV3ForCausalLM", V3, **with_prediction),
    # llama.cpp's converter fails on this flag for this family.
    Case(
        "deepseek-v3-fuse",
        "DeepseekV3ForCausalLM",
        V3,
        flags=("--fuse-gate-up-exps",),
        converter=False,
    ),
    # llama.cpp's converter ignores the setting.
    Case(
        "deepseek-v3-halves",
        "DeepseekV3ForCausalLM",
        V3 | {"rope_interleave": False},
        differs=("*attn_q_b*", "*attn_kv_a_mqa*"),
    ),
    Case("deepseek-v3.2", "DeepseekV32ForCausalLM", V3 | INDEXER, **with_prediction),
    Case("glm4-moe-lite", "Glm4MoeLiteForCausalLM", LATENT),
    # b9222 loads this family only with --no-mtp.
    Case("glm4-moe-lite-default", "Glm4MoeLiteForCausalLM", LATENT, **with_prediction, b9222=False),
    # b9222 loads the indexer, and does not run it.
    Case("glm-dsa", "GlmMoeDsaForCausalLM", LATENT | INDEXER, **with_prediction, b9222=False),
    # llama.cpp's converter knows this class only inside Mistral3ForConditionalGeneration.
    Case("mistral4", "Mistral4ForCausalLM", MISTRAL4, converter=False),
    # transformers has no class for the first DeepSeek MoE, but this one computes the same.
    Case(
        "deepseek",
        "Qwen2MoeForCausalLM",
        {"shared_expert_intermediate_size": 64, "qkv_bias": False},
        prepare=open_shared_gates,
        edit_tensors=renaming(("shared_expert.", "shared_experts.")),
        edit_config=with_settings(
            "num_experts",
            architectures=["DeepseekForCausalLM"],
            model_type="deepseek",
            n_routed_experts=4,
            n_shared_experts=2,
            first_k_dense_replace=0,
        ),
        # Both mean no scaling.
        differs=("rope.scaling.type",),
    ),
]
