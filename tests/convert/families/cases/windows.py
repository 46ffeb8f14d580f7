"""Families with a list of local layers, or with an indexer over blocks of tokens."""

import functools

from tests.convert.families.cases.decoders import LLAMA3_ROPE, YARN
from tests.convert.families.cases.experts import GRANITE
from tests.convert.families.cases.recurrent import with_qwen_prediction
from tests.support.tiny_models import (
    GELU,
    Case,
    adding,
    as_class,
    dropping,
    renaming,
    with_settings,
    with_text_settings,
)

ALTERNATING = {"sliding_window": 8, "layer_types": ["sliding_attention", "full_attention"]}
LFM3 = {
    "num_hidden_layers": 3,
    "sliding_window": 8,
    "layer_types": ["sliding_attention", "conv", "full_attention"],
}
M3 = {
    "dense_intermediate_size": 128,
    "intermediate_size": 32,
    "shared_intermediate_size": 32,
    "rotary_dim": 8,
    "rope_parameters": {"rope_theta": 1e4, "partial_rotary_factor": 0.5},
    "mlp_layer_types": ["dense", "sparse"],
    "layer_types": ["full_attention", "minimax_m3_sparse"],
    "index_n_heads": 2,
    "index_head_dim": 32,
    "index_block_size": 4,
    "index_topk_blocks": 4,
}
M3_RELEASED = {
    "n_shared_experts": 1,
    "scoring_func": "sigmoid",
    "moe_layer_freq": [0, 1],
    "sparse_attention_config": {
        "sparse_num_index_heads": 2,
        "sparse_index_dim": 32,
        "sparse_topk_blocks": 4,
        "sparse_block_size": 4,
        "sparse_local_block": 1,
        "sparse_attention_freq": [0, 1],
    },
}
M3_NEWER = [name for name in M3 if name.startswith("index") or name.endswith("layer_types")]

# The runtime runs this indexer only with flash attention.
Sparse = functools.partial(Case, needs_flash_attention=True, tolerance=GELU)
GRANITE_SWA = ALTERNATING | GRANITE
COHERE = {
    "num_hidden_layers": 3,
    "sliding_window": 8,
    "layer_types": ["full_attention", "sliding_attention", "full_attention"],
    "mlp_layer_types": ["dense", "sparse", "sparse"],
    "prefix_dense_intermediate_size": 128,
}
UNSCALED = ("rope.scaling.type",)  # the converter writes "none", which is the default
LOCAL_ROPE = {"rope_type": "default", "rope_theta": 2e3}
TWO_ROPES = {"full_attention": YARN, "sliding_attention": LOCAL_ROPE}
LAGUNA = ALTERNATING | {
    "num_attention_heads_per_layer": [6, 4],
    "shared_expert_intermediate_size": 48,
    "moe_routed_scaling_factor": 2.5,
    "rope_parameters": TWO_ROPES
    | {"full_attention": YARN | {"partial_rotary_factor": 0.5, "beta_fast": 4.0}},
}
HALF = {"partial_rotary_factor": 0.5}
MIMO = ALTERNATING | {
    "v_head_dim": 8,
    "rope_parameters": {
        "full_attention": LOCAL_ROPE | HALF | {"rope_theta": 1e4},
        "sliding_attention": LOCAL_ROPE | HALF,
    },
}
MIMO_RELEASED = HALF | {
    "hybrid_layer_pattern": [1, 0],
    "moe_layer_freq": [0, 1],
    "swa_num_key_value_heads": 4,
    "rope_theta": 1e4,
    "swa_rope_theta": 2e3,
    "topk_method": "noaux_tc",
    "swa_head_dim": 16,
    "swa_v_head_dim": 8,
    "swa_num_attention_heads": 4,
}
STEP = {
    "sliding_window": 8,
    "layer_types": ["full_attention", "sliding_attention"],
    "mlp_layer_types": ["dense", "sparse"],
    "num_sliding_attention_heads": 6,
    "share_expert_dim": 48,
    "moe_router_scaling_factor": 3.0,
    "swiglu_limits": [0.0, 1.5],
    "swiglu_limits_shared": [0.0, 1.0],
    "rope_parameters": {"full_attention": LLAMA3_ROPE | HALF, "sliding_attention": LOCAL_ROPE},
}
STEP_RELEASED = {
    "num_attention_groups": 2,
    "attention_other_setting": {"num_attention_heads": 6, "num_attention_groups": 2},
    "moe_num_experts": 4,
    "moe_top_k": 2,
    "moe_layers_enum": "1",
    "norm_expert_weight": True,
    "rope_theta": [5e5, 2e3],
    "partial_rotary_factors": [0.5, 1.0],
    "rope_scaling": {name: value for name, value in LLAMA3_ROPE.items() if name != "rope_theta"},
    "yarn_only_types": ["full_attention"],
}
STEP_NEWER = (
    "rope_parameters",
    "mlp_layer_types",
    "num_sliding_attention_heads",
    "num_key_value_heads",
    "n_routed_experts",
)


def with_mimo_predictions(tensors):
    layer = renaming(("post_attention_layernorm", "pre_mlp_layernorm"))(tensors)
    copies = {
        name.replace("layers.0.", f"mtp.layers.{index}."): tensor
        for name, tensor in layer.items()
        for index in range(3)
        if "layers.0." in name
    }
    shapes = dict.fromkeys(("enorm.weight", "hnorm.weight", "final_layernorm.weight"), (64,))
    return adding(shapes | {"eh_proj.weight": (64, 128)}, range(3), "model.mtp.layers.#.")(
        tensors | copies
    )


CASES = [
    Case(
        "cohere2-moe", "Cohere2MoeForCausalLM", COHERE | {"num_shared_experts": 1}, differs=UNSCALED
    ),
    Case(
        "cohere2-moe-rms",
        "Cohere2MoeForCausalLM",
        COHERE | {"expert_selection_fn": "sigmoid", "rms_norm_eps": 1e-6},
        differs=UNSCALED,
    ),
    Case("granite-swa", "GraniteSWAForCausalLM", GRANITE_SWA | {"layer_rope_theta": [1e4, 0]}),
    Case(
        "granite-moe-swa",
        "GraniteMoeSWAForCausalLM",
        GRANITE_SWA | {"shared_intermediate_size": 48},
        differs=("*_exps.weight",),
    ),
    Case("laguna", "LagunaForCausalLM", LAGUNA),
    Case(
        "mellum",
        "MellumForCausalLM",
        ALTERNATING | {"rope_parameters": TWO_ROPES},
        edit_tensors=with_qwen_prediction,
        edit_config=with_settings(num_nextn_predict_layers=1, mtp_layer_types=["full_attention"]),
    ),
    Case("mimo-v2", "MiMoV2FlashForCausalLM", MIMO, converter=False),
    Case(
        "mimo-v2-release",
        "MiMoV2FlashForCausalLM",
        MIMO,
        edit_config=as_class(
            "MiMoV2FlashForCausalLM",
            "layer_types",
            "mlp_layer_types",
            "rope_parameters",
            **MIMO_RELEASED,
        ),
        edit_tensors=with_mimo_predictions,
        b9222=False,  # it loads this family only with --no-mtp
        differs=("*window_pattern",),  # the converter writes it as numbers
    ),
    Case("step3.7", "Step3p7ForConditionalGeneration", {"text_config": STEP}, converter=False),
    Case(
        "step3.5",
        "Step3p7ForConditionalGeneration",
        {"text_config": STEP},
        edit_config=lambda config: as_class("Step3p5ForCausalLM", *STEP_NEWER, **STEP_RELEASED)(
            config["text_config"]
        ),
        edit_tensors=dropping("vision", "vit_"),
    ),
    Case(
        "muse-glimmer",
        "MuseGlimmerForConditionalGeneration",
        {"text_config": ALTERNATING, "out_hidden_size": 32, "projector_hidden_size": 32},
    ),
    Case("lfm3", "Lfm3ForCausalLM", LFM3, is_newer=True),
    Case(
        "lfm3-vl",
        "Lfm3VlForConditionalGeneration",
        {"text_config": LFM3 | {"model_type": "lfm3"}},
        is_newer=True,
    ),
    Sparse("minimax-m3-text", "MiniMaxM3VLForCausalLM", M3, converter=False),
    Sparse(
        "minimax-m3-release",
        "MiniMaxM3VLForCausalLM",
        M3,
        edit_config=as_class("MiniMaxM3SparseForCausalLM", *M3_NEWER, **M3_RELEASED),
        converter=False,
    ),
    Sparse(
        "minimax-m3",
        "MiniMaxM3SparseForConditionalGeneration",
        {"text_config": M3 | {"model_type": "minimax_m3_vl_text"}, "projector_hidden_size": 32},
        edit_config=with_text_settings(*M3_NEWER, **M3_RELEASED),
        edit_tensors=renaming(("layers.0.block_sparse_moe", "layers.0.mlp")),
    ),
]
