"""Families that share little with any other."""

from tests.convert.families.cases.decoders import LLAMA3_ROPE
from tests.convert.families.cases.deepseek import (
    INDEXER,
    LATENT,
    open_shared_gates,
    with_prediction,
)
from tests.support.tiny_models import (
    Case,
    as_class,
    dropping,
    renaming,
    with_settings,
)
from tests.support.tiny_tokenizers import write_bpe

SECTIONS = {"rope_parameters": {"rope_theta": 1e4, "mrope_section": [3, 3, 2]}}
HUNYUAN_ROPE = {
    "rope_type": "dynamic",
    "alpha": 50.0,
    "factor": 1.0,
    "rope_theta": 1e4,
    "mrope_section": [2, 2, 2, 2],
}
QUANTIZER = {"base_channels": 32, "channel_multiplier": [1], "num_embeddings": 8, "embed_dim": 8}
CHAMELEON = {
    "num_key_value_heads": 4,
    "vocab_size": 8200,
    "vocabulary_map": {"<image>": 3},
    "vq_config": QUANTIZER,
}
YOUTU = LATENT | {"first_k_dense_replace": 2}
HY4 = LATENT | INDEXER | {"swiglu_limit": 1.5, "mlp_layer_types": ["dense", "sparse"]}
as_hy4_release = renaming(
    ("hc_pre.hc_head", "hc_head"),
    ("hc_pre.hc_attn_layer", "hc_attn_layer.hc_pre"),
    ("hc_pre.hc_mlp_layer", "hc_mlp_layer.hc_pre"),
    ("mlp.linear_gate", "mlp.gate_proj"),
    ("experts.linear_gate", "experts.gate_proj"),
)
WHOLE_BLOCK = {"attention": {"n_heads_in_group": 2}, "ffn": {"ffn_mult": 3.0}}
NO_ATTENTION = {"n_heads_in_group": None, "no_op": True, "replace_with_linear": False}
DECI_BLOCKS = [WHOLE_BLOCK, WHOLE_BLOCK | {"attention": NO_ATTENTION}, WHOLE_BLOCK]
OCR_EXPERTS = {
    "n_routed_experts": 4,
    "n_shared_experts": 2,
    "first_k_dense_replace": 0,
    "qk_rope_head_dim": 0,
}


def last_hidden_state(model, ids):
    return model.model(input_ids=ids).last_hidden_state


def chameleon(name, **changes):
    """The runtime rules out the 8,192 tokens of images, so hidden states are compared."""
    return Case(
        name,
        "ChameleonForConditionalGeneration",
        CHAMELEON,
        tokenizer=lambda folder, _: write_bpe(folder, CHAMELEON["vocab_size"]),
        output="embeddings",
        reference=last_hidden_state,
        # The converter gives every head the norm of the first.
        differs=("*.attn_?_norm.*",),
        **changes,
    )


def skip_second_attention(model):
    model.model.layers[1].self_attn.o_proj.weight.zero_()


def deepseek_ocr(model_class):
    """transformers' Qwen2 MoE computes the same, once its shared experts are ungated."""
    return Case(
        model_class,
        "Qwen2MoeForCausalLM",
        {"shared_expert_intermediate_size": 64, "qkv_bias": False, "num_key_value_heads": 4},
        prepare=open_shared_gates,
        edit_tensors=renaming(("shared_expert.", "shared_experts.")),
        edit_config=as_class(model_class, "num_experts", "sliding_window", **OCR_EXPERTS),
        differs=("rope.dimension_count",),  # the converter writes 0, which the runtime ignores
    )


CASES = [
    Case(
        "hrm-text",
        "HrmTextForCausalLM",
        {"num_key_value_heads": 4, "num_hidden_layers": 1, "L_cycles": 2, "embedding_scale": 3.0},
    ),
    # The converter needs a tokenizer of the release's kind.
    Case(
        "zaya",
        "ZayaForCausalLM",
        {"num_experts_per_tok": 1, "router_hidden_size": 32},
        converter=False,
    ),
    # In the runtime, text does not turn the fourth section, which is the slowest.
    # The converter leaves it to the runtime to fold alpha into the base.
    Case(
        "hunyuan-vl",
        "HunYuanVLForConditionalGeneration",
        {"text_config": {"rope_parameters": HUNYUAN_ROPE}},
        1e-3,
        differs=("rope.freq_base", "rope.scaling.*"),
    ),
    Case("paddleocr", "PaddleOCRVLForConditionalGeneration", {"text_config": SECTIONS}),
    Case(
        "glm-ocr",
        "GlmOcrForConditionalGeneration",
        {"text_config": SECTIONS | {"partial_rotary_factor": 1.0}},
    ),
    Case("hy3", "HYV3ForCausalLM", **with_prediction),
    # The pinned transformers turns the wrong pairs of values in this family.
    Case("hy4", "HYV4ForCausalLM", HY4, is_newer=True, converter=False),
    Case(
        "hy4-release",
        "HYV4ForCausalLM",
        HY4,
        edit_tensors=as_hy4_release,
        is_newer=True,
    ),
    Case("youtu", "YoutuForCausalLM", YOUTU),
    Case(
        "youtu-vl",
        "YoutuForCausalLM",
        YOUTU,
        edit_config=as_class("YoutuVLForConditionalGeneration"),
    ),
    chameleon("chameleon"),
    chameleon("chameleon-text", edit_config=with_settings(architectures=["ChameleonForCausalLM"])),
    Case(
        "deci",
        "LlamaForCausalLM",
        {"num_hidden_layers": 3, "intermediate_size": 256, "rope_parameters": LLAMA3_ROPE},
        prepare=skip_second_attention,
        edit_tensors=dropping("layers.1.self_attn", "layers.1.input_layernorm"),
        edit_config=as_class(
            "DeciLMForCausalLM",
            block_configs=DECI_BLOCKS,
            intermediate_size=None,
            num_key_value_heads=None,
        ),
    ),
    deepseek_ocr("DeepseekOCRForCausalLM"),
    deepseek_ocr("UnlimitedOCRForCausalLM"),
]
