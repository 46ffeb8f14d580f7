"""Tiny bases of several families, adapters trained on them, and llama.cpp as their judge."""

import copy
import functools
import shutil
import tempfile
from pathlib import Path

import peft
import pytest
import torch

from tests.support import tiny_models
from tests.support.tiny_models import GELU, TOKENS, Case, convert, llama_output, relative_error

TIED = {"tie_word_embeddings": True}
LINEAR_ATTENTION = {
    "num_hidden_layers": 4,
    "head_dim": 32,
    "linear_key_head_dim": 16,
    "linear_value_head_dim": 16,
    "linear_num_key_heads": 2,
    "linear_num_value_heads": 4,
    "rope_parameters": {
        "rope_type": "default",
        "rope_theta": 1e4,
        "partial_rotary_factor": 0.25,
        "mrope_section": [2, 1, 1],
    },
}
TOWER = {
    "depth": 1,
    "hidden_size": 32,
    "intermediate_size": 64,
    "num_heads": 2,
    "out_hidden_size": 64,
    "num_position_embeddings": 16,
}
LATENT = {
    "num_key_value_heads": 4,
    "first_k_dense_replace": 1,
    "n_group": 1,
    "topk_group": 1,
    "q_lora_rank": 32,
    "kv_lora_rank": 32,
    "qk_rope_head_dim": 8,
    "qk_nope_head_dim": 32,
    "v_head_dim": 16,
    "head_dim": 8,
}
ROUTED = {"norm_topk_prob": True}
BASES = {
    case.name: case
    for case in [
        Case("llama", "LlamaForCausalLM"),
        Case("tied", "LlamaForCausalLM", TIED),
        Case("biased", "Qwen2ForCausalLM"),
        Case("qwen3", "Qwen3ForCausalLM", TIED),
        Case("fused", "Phi3ForCausalLM"),
        Case("gpt2", "GPT2LMHeadModel", tolerance=GELU),
        Case("gemma", "GemmaForCausalLM", tolerance=GELU),
        Case("glm4", "Glm4ForCausalLM"),
        Case("qwen3.5", "Qwen3_5ForCausalLM", LINEAR_ATTENTION),
        Case(
            "qwen3.5-tower",
            "Qwen3_5ForConditionalGeneration",
            {"text_config": LINEAR_ATTENTION, "vision_config": TOWER},
        ),
        Case(
            "qwen3.5-moe",
            "Qwen3_5MoeForCausalLM",
            LINEAR_ATTENTION | {"shared_expert_intermediate_size": 32},
            original_format=False,
        ),
        Case("qwen3-moe", "Qwen3MoeForCausalLM", ROUTED),
        Case("qwen3-moe-fused", "Qwen3MoeForCausalLM", ROUTED, original_format=False),
        Case("mixtral", "MixtralForCausalLM"),
        Case("granite-moe", "GraniteMoeForCausalLM", {"attention_multiplier": 0.25}),
        Case(
            "gpt-oss",
            "GptOssForCausalLM",
            {
                "intermediate_size": 64,
                "num_experts_per_tok": 4,
                "sliding_window": 8,
                "rope_parameters": {"rope_type": "default", "rope_theta": 1e4},
            },
        ),
        Case("deepseek3", "DeepseekV3ForCausalLM", LATENT),
        Case(
            "gemma2",
            "Gemma2ForCausalLM",
            {"num_hidden_layers": 4, "sliding_window": 8, "query_pre_attn_scalar": 16},
            tolerance=GELU,
        ),
        Case("mamba", "MambaForCausalLM", {"intermediate_size": 128}),
    ]
}


@functools.cache
def saved_base(name):
    folder = tempfile.TemporaryDirectory()
    return folder, tiny_models.save_model(BASES[name], Path(folder.name))


def base(name, folder=None):
    """A base's folder and a copy of its model. To change the files, name a `folder` for them."""
    shared, model = saved_base(name)
    path = shutil.copytree(shared.name, folder) if folder else Path(shared.name)
    return path, copy.deepcopy(model)


def train(model, folder, save=None, config_class=peft.LoraConfig, **settings):
    """Saves an adapter that changes the model a great deal, and returns the adapted model."""
    torch.manual_seed(0)
    if config_class is peft.LoraConfig:
        settings = {"r": 4, "lora_alpha": 6, "target_modules": "all-linear"} | settings
    adapted = peft.get_peft_model(copy.deepcopy(model), config_class(**settings)).eval()
    with torch.no_grad():
        for parameter in adapted.parameters():
            if parameter.requires_grad:
                parameter.add_(0.1 * torch.randn_like(parameter))
    adapted.save_pretrained(folder, **save or {})
    return adapted


def edit_settings(folder, **changes):
    tiny_models.edit_json(folder / "adapter_config.json", tiny_models.with_settings(**changes))


def edit_config(folder, **changes):
    tiny_models.edit_json(folder / "config.json", tiny_models.with_settings(**changes))


def assert_runs_as(path, model, name, tokens=TOKENS):
    """llama.cpp gives the logits of `model`, which comes from the base of that name."""
    expected = tiny_models.transformers_output(model, tokens)
    assert relative_error(llama_output(path, tokens), expected) < 2 * BASES[name].tolerance


def assert_adapts_as(adapter, model, name):
    """The same for the base with the folder's adapter as a GGUF adapter."""
    convert(base(name)[0], adapter / "base.gguf")
    convert(adapter, adapter / "adapter.gguf", "--base", base(name)[0])
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LLAMA_LOGITS_ADAPTER", str(adapter / "adapter.gguf"))
        assert_runs_as(adapter / "base.gguf", model, name)
