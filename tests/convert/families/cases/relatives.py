"""Classes that are a known model under other names, with a tower, or with a few more keys."""

from tests.convert.families.cases.decoders import LFM2, TEMPERED_YARN
from tests.convert.families.cases.encoders import GATED, T5
from tests.convert.families.cases.experts import GRANITE
from tests.convert.families.cases.qwen_vl import TEXT
from tests.convert.families.cases.recurrent import DELTA_NET, NEMOTRON_EXPERTS, SECTIONS, SHARED
from tests.convert.families.cases.remote_code import diffusion, stand_in, twin
from tests.convert.families.cases.windows import LFM3
from tests.support.tiny_models import GELU, Case, adding, chained, renaming, with_settings

PLAIN_SECTIONS = TEXT["rope_parameters"] | {"rope_type": "default"}
BLOCKS = [
    {"block_type": "mamba"},
    {"block_type": "attention"},
    {"block_type": "moe", "moe_intermediate_size": 32, "num_experts_per_tok": 2},
]
DEEPSTACK = {
    "deepstack_layer_map": [[-1, 0], [-2, 2]],
    "spatial_target_layers": [1],
    "vision_config": {"num_hidden_layers": 2},
}
# The converter fuses matrices, and assumes an interval of 4.
FUSED = ("full_attention_interval", "*.attn_qkv*", "*.attn_gate.*", "*_alpha.*", "*_beta.*")


def nesting(name, model, config, prefix="", tower=None, section="text_config", top=None, **fields):
    """transformers' `model`, saved inside the class `name` beside one tensor of a tower."""

    def edit_config(config):
        inner = with_settings("architectures")(config)
        for key in reversed(section.split(".")):
            inner = {key: inner}
        return {"architectures": [name]} | inner | (top or {})

    edit_tensors = chained(
        fields.pop("edit_tensors", dict),
        lambda tensors: {prefix + name: tensor for name, tensor in tensors.items()},
        adding({tower: (8,)} if tower else {}, [0], ""),
    )
    edits = {"edit_config": edit_config, "edit_tensors": edit_tensors}
    return Case(f"{name}-{model}", f"{model}ForCausalLM", config, **edits, **fields)


def omni(name, model, config, tower="talker.norm.weight", **fields):
    return nesting(
        name,
        model,
        config | {"rope_parameters": PLAIN_SECTIONS},
        "thinker.",
        tower,
        "thinker_config.text_config",
        **fields,
    )


def minicpm(name, model, config=None):
    return nesting(
        name,
        model,
        DELTA_NET | SECTIONS | (config or {}),
        tower="model.merger.weight",
        differs=FUSED,
        flags=("--no-mtp",),
    )


def with_grouped_experts(tensors):
    import torch

    for old, new in (("up_proj", "gate_and_up_projs"), ("down_proj", "down_projs")):
        experts = [
            tensors.pop(f"backbone.layers.2.mixer.experts.{index}.{old}.weight")
            for index in range(4)
        ]
        tensors[f"backbone.layers.2.mixer.experts.{new}"] = torch.stack(experts).mT
    return renaming(
        ("backbone.norm_f", "model.norm"),
        ("backbone.embeddings", "model.embed_tokens"),
        ("backbone.embedding.", "model.embed_tokens."),
        ("backbone", "model"),
    )(tensors)


def as_rugpt(tensors):
    for name in [name for name in tensors if ".c_" in name]:
        tensor = tensors.pop(name).t()
        parts = zip("qkv", tensor.chunk(3), strict=True) if "c_attn" in name else [("", tensor)]
        tensors |= {name.replace("c_attn", f"{kind}_proj"): part for kind, part in parts}
    return renaming(
        ("transformer.wte", "model.embed_tokens"),
        ("transformer.wpe", "model.embed_positions"),
        ("transformer.ln_f", "model.norm"),
        ("transformer.h", "model.layers"),
        ("ln_1", "input_layernorm"),
        ("ln_2", "post_attention_layernorm"),
        ("attn.c_proj", "attn.o_proj"),
        (".attn.", ".self_attn."),
        ("c_fc", "up_proj"),
        ("c_proj", "down_proj"),
    )(tensors)


with_tower = adding({"vision_tower.weight": (8,)}, [0], "model.")
UNMASKED = {"is_causal": False}

CASES = [
    T5(
        "umt5-headless",
        "UMT5ForConditionalGeneration",
        GATED | {"num_decoder_layers": 2},
        GELU,
        edit_config=with_settings(architectures=["UMT5Model"]),
        converter=False,
    ),
    twin("DotsOCRForCausalLM", "Qwen2", edit_tensors=with_tower),
    twin(
        "KORMoForCausalLM",
        "Qwen2",
        edit_tensors=renaming(
            ("input_layernorm", "pre_attention_layernorm"), ("post_attention_", "pre_mlp_")
        ),
    ),
    twin(
        "Phi4ForCausalLMV",
        "Phi3",
        {"original_max_position_embeddings": 256},
        edit_tensors=with_tower,
    ),
    twin(
        "LlavaStableLMEpochForCausalLM",
        "StableLm",
        {"num_key_value_heads": 4},
        edit_tensors=with_tower,
    ),
    twin(
        "RuGPT3XLForCausalLM",
        "GPT2LMHeadModel",
        {},
        {"intermediate_size": 256},
        edit_tensors=as_rugpt,
        tolerance=GELU,
    ),
    nesting("StepVLForConditionalGeneration", "Qwen3", {}, tower="vit_large_projector.weight"),
    nesting("LlavaOnevision2ForConditionalGeneration", "Qwen3", {}, tower="model.visual.weight"),
    nesting("Sarashina2VisionForCausalLM", "Llama", {}, "llm.", "norm.weight"),
    nesting(
        "Lfm3OmniForConditionalGeneration", "Lfm3", LFM3, tower="depthformer.weight", is_newer=True
    ),
    omni("Qwen2_5OmniModel", "Qwen2", {"rms_norm_eps": 1e-12}),
    omni("Qwen2_5OmniForConditionalGeneration", "Qwen2", {"rms_norm_eps": 1e-12}, converter=False),
    omni("Qwen3OmniMoeForConditionalGeneration", "Qwen3Moe", {"norm_topk_prob": True}),
    omni("Qwen3ASRForConditionalGeneration", "Qwen3", {}, "thinker.audio_tower.weight"),
    Case(
        "qwen3-asr",
        "Qwen3ASRForConditionalGeneration",
        {"text_config": {"model_type": "qwen3"}},
        converter=False,
    ),
    minicpm("MiniCPMV4_6ForConditionalGeneration", "Qwen3_5"),
    minicpm("MiniCPMOcrForConditionalGeneration", "Qwen3_5"),
    minicpm("MiniCPMV4_7ForConditionalGeneration", "Qwen3_5"),
    minicpm("MiniCPMV4_7ForConditionalGeneration", "Qwen3_5Moe", SHARED),
    nesting(
        "Granite4VisionForConditionalGeneration",
        "Granite",
        GRANITE | {"num_hidden_layers": 4},
        tower="image_newline",
        top=DEEPSTACK,
    ),
    nesting(
        "VoxtralRealtimeForConditionalGeneration",
        "Mistral",
        {},
        "language_model.",
        top={"default_num_delay_tokens": 6},
        edit_tensors=adding(
            {"ada_rms_norm.linear1.weight": (32, 64), "ada_rms_norm.linear2.weight": (64, 32)}
        ),
        is_stand_in=True,
        b9222=False,
    ),
    nesting(
        "Nemotron3_5TranscribeForConditionalGeneration",
        "NemotronH",
        NEMOTRON_EXPERTS | {"num_nextn_predict_layers": 0},
        "llm.",
        "perception.weight",
        edit_tensors=with_grouped_experts,
        differs=("rope.*",),
    ),
    twin(
        "NemotronHPuzzleForCausalLM",
        "NemotronH",
        NEMOTRON_EXPERTS,
        {"block_configs": BLOCKS, "mtp_block_configs": []},
        differs=("rope.*",),
        b9222=False,
    ),
    *(
        diffusion(
            name,
            "Ministral3Model",
            {"rope_parameters": TEMPERED_YARN},
            UNMASKED | {"model_type": "ministral3"},
            output="embeddings",
            b9222=False,
        )
        for name in ("Ministral3Model", "Mistral3Model")
    ),
    *(
        stand_in(name, "Lfm2Model", LFM2, output="embeddings", b9222=False)
        for name in ("Lfm2BidirectionalModel", "Lfm2BidirectionalForMaskedLM")
    ),
    twin(
        "JinaEmbeddingsV5Model",
        "EuroBertModel",
        {"num_key_value_heads": 4, "mask_token_id": 3},
        {},
        ["classifier_pooling"],
        output="embeddings",
        differs=("rope.scaling.type",),
    ),
]
