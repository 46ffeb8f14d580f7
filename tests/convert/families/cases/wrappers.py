"""Wrappers: with no image or sound, each must answer as the language model inside it does."""

from tests.convert.families.cases.decoders import LFM2
from tests.convert.families.cases.deepseek import V3
from tests.convert.families.cases.dense import GLM4V
from tests.convert.families.cases.recurrent import NEMOTRON
from tests.support.tiny_models import TINY_TOWER, Case

# The type of a language model, and the wrappers that are released around it.
WRAPPERS = {
    "llama": "Llava LlavaNext LlavaNextVideo VideoLlava VipLlava "
    "Idefics3 SmolVLM DeepseekVL Janus Voxtral GlmAsr",
    "mistral": "Idefics2",
    "cohere2": "AyaVision Cohere2Vision",
    "qwen2": "LlavaOnevision InternVL GotOcr2 Ovis2 VideoLlama3 "
    "Qwen2Audio AudioFlamingo3 VibeVoiceAsr",
    "qwen3": "LightOnOcr",
    "granite": "GraniteSpeech GraniteSpeechPlus",
    "lfm2": "Lfm2Vl",
    "deepseek_v3": "Kimi_K25",
    "glm4v_text": "Glm46V",
    "exaone4": "Exaone4_5_",
}
TEXT = {
    "lfm2": LFM2,
    # These wrappers in transformers forget the factor, which the models were trained with.
    "cohere2": {"logit_scale": 1.0, "num_hidden_layers": 4},
    "deepseek_v3": V3,
    "glm4v_text": GLM4V["text_config"],
    "exaone4": {"sliding_window": None, "layer_types": ["full_attention"] * 2},
}


def wrapper(name, model_type):
    config = {"text_config": TEXT.get(model_type, {}) | {"model_type": model_type}}
    return Case(
        f"wrapper-{name}",
        f"{name}ForConditionalGeneration",
        config | ({"hidden_size": 64, "vision_config": TINY_TOWER} if name == "Ovis2" else {}),
        converter=False,
    )


def remote_wrapper(name, section, model_class, config):
    """A wrapper outside transformers, laid out as it is released."""
    return Case(
        f"wrapper-{name}",
        model_class,
        config,
        edit_config=lambda config: {"architectures": [name], section: config},
        edit_tensors=lambda tensors: {f"language_model.{n}": t for n, t in tensors.items()},
        converter="Nemotron" not in name,
    )


CASES = [
    *(wrapper(name, kind) for kind, names in WRAPPERS.items() for name in names.split()),
    remote_wrapper("InternVLChatModel", "llm_config", "Qwen2ForCausalLM", {}),
    remote_wrapper("KimiK25ForConditionalGeneration", "text_config", "DeepseekV3ForCausalLM", V3),
    remote_wrapper("KimiVLForConditionalGeneration", "text_config", "DeepseekV3ForCausalLM", V3),
    remote_wrapper(
        "NemotronH_Nano_VL_V2",
        "llm_config",
        "NemotronHForCausalLM",
        NEMOTRON | {"layers_block_type": ["mamba", "attention", "mlp"]},
    ),
]
