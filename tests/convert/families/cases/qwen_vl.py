"""The language models of Qwen's vision models."""

from tests.support.tiny_models import Case

TEXT = {"rope_parameters": {"rope_theta": 1e4, "mrope_section": [3, 3, 2]}}
TOWER = {"depth": 1, "hidden_size": 32, "intermediate_size": 32, "num_heads": 2}
DEEP_TOWER = TOWER | {"deepstack_visual_indexes": [0], "num_position_embeddings": 16}
EXPERTS = {"text_config": TEXT | {"moe_intermediate_size": 48}, "vision_config": DEEP_TOWER}


def flattened(config):
    """The releases have no text_config, and call their rope "mrope"."""
    text = config.pop("text_config")
    rope = text.pop("rope_parameters")
    scaling = {"type": "mrope", "mrope_section": rope["mrope_section"]}
    return text | config | {"rope_theta": rope["rope_theta"], "rope_scaling": scaling}


def with_transposed_experts(tensors):
    return {name: t.mT if ".experts." in name else t for name, t in tensors.items()}


CASES = [
    Case(
        "qwen2.5-vl",
        "Qwen2_5_VLForConditionalGeneration",
        # The pinned runtime does not read this family's epsilon.
        {"text_config": TEXT | {"rms_norm_eps": 1e-12}, "vision_config": TOWER},
        edit_config=flattened,
    ),
    Case(
        "qwen3-vl",
        "Qwen3VLForConditionalGeneration",
        {"text_config": TEXT, "vision_config": DEEP_TOWER},
    ),
    Case(
        "qwen3-vl-moe",
        "Qwen3VLMoeForConditionalGeneration",
        EXPERTS,
        original_format=False,
        edit_tensors=with_transposed_experts,
    ),
    # The converter takes fused experts to be transposed.
    Case(
        "qwen3-vl-moe-upright",
        "Qwen3VLMoeForConditionalGeneration",
        EXPERTS,
        original_format=False,
        converter=False,
    ),
]
