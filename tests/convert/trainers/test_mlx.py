"""Checkpoints and adapters that mlx-lm saves, beside the logits that it computes from them."""

import json
import os

import numpy as np
import pytest
import torch

from tests.support.checkpoints import read_checkpoint
from tests.support.finetunes import BASES, assert_runs_as, base, edit_config
from tests.support.tiny_models import (
    TOKENS,
    convert,
    edit_weights,
    llama_output,
    relative_error,
    renaming,
    save_model,
)

# Otherwise MLX runs a C++ compiler for each of its fused functions.
os.environ["MLX_DISABLE_COMPILE"] = "1"

# libllama rounds the activations to 8 bits where the weights stay in MXFP4 or NVFP4.
QUANTIZED = 0.04


def released(name, folder):
    """A base as its publisher saved it, which is the form that mlx-lm reads."""
    source, model = base(name, folder)
    if name == "gpt2":
        edit_weights(source, renaming(("transformer.", "")))
    if name == "qwen3.5-moe":
        edit_config(source, model_type="qwen3_5_moe")
    if name == "gpt-oss":
        edit_weights(source, with_mxfp4_experts)
        edit_config(source, quantization_config={"quant_method": "mxfp4"})
    return source, model


def with_mxfp4_experts(tensors):
    torch.manual_seed(0)
    for name in [name for name in tensors if name.endswith(("gate_up_proj", "down_proj"))]:
        experts, inputs, outputs = tensors.pop(name).shape
        groups = (experts, outputs, inputs // 32)
        tensors[f"{name}_blocks"] = torch.randint(256, (*groups, 16), dtype=torch.uint8)
        tensors[f"{name}_scales"] = torch.randint(121, 124, groups, dtype=torch.uint8)
    return tensors


def save_with_mlx(source, folder, **quantization):
    """Returns MLX's model as it was saved."""
    from mlx_lm import utils

    # mlx-lm reads these where transformers 4 kept them.
    config = json.loads((source / "config.json").read_text())
    extra = {"rope_theta": config.get("rope_parameters", {}).get("rope_theta", 1e4)}
    extra |= {"num_experts": 4, "n_ctx": 256, "head_dim": 16}
    model, config = utils.load_model(source, model_config=extra | config)
    if quantization:
        model, config = utils.quantize_model(model, config, **quantization)
    utils.save_model(folder, model)
    utils.save_config(config, folder / "config.json")
    for file in source.glob("tokenizer*"):
        (folder / file.name).write_bytes(file.read_bytes())
    return model


def assert_runs_as_in_mlx(path, model, tolerance):
    import mlx.core as mx

    expected = np.array(model(mx.array([TOKENS])), np.float32).ravel()
    assert relative_error(llama_output(path), expected) < tolerance


@pytest.mark.parametrize(
    "name",
    ["llama", "gpt2", "qwen3.5-tower", "qwen3.5-moe", "qwen3-moe", "mixtral", "deepseek3", "mamba"],
)
def test_a_plain_checkpoint_is_the_model_that_it_came_from(tmp_path, name):
    source, model = released(name, tmp_path / "source")
    save_with_mlx(source, tmp_path)
    convert(tmp_path, tmp_path / "out.gguf")
    assert_runs_as(tmp_path / "out.gguf", model, name)


def mixed_bits(path, _):
    if "o_proj" in path:
        return False
    return {"bits": (2, 3, 5, 6, 8)[len(path) % 5], "group_size": 64 if "q_proj" in path else 32}


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("llama", {}),
        ("qwen3", {"quant_predicate": mixed_bits}),
        ("gpt2", {"bits": 6}),
        ("qwen3.5-tower", {"bits": 3}),
        ("mixtral", {"bits": 8}),
        ("deepseek3", {"bits": 5}),
        ("biased", {"mode": "mxfp8", "bits": 8}),
        ("biased", {"mode": "nvfp4", "group_size": 16}),
        ("fused", {"mode": "mxfp4"}),
        ("gpt-oss", {"bits": 8}),
    ],
)
def test_a_quantized_checkpoint_gives_mlxs_logits(tmp_path, name, settings):
    source, folder = released(name, tmp_path / "source")[0], tmp_path / "model"
    model = save_with_mlx(source, folder, **{"group_size": 32, "bits": 4} | settings)
    read_checkpoint(folder)
    convert(folder, tmp_path / "out.gguf")
    tolerance = (
        QUANTIZED if "fp4" in (folder / "config.json").read_text() else 10 * BASES[name].tolerance
    )
    assert_runs_as_in_mlx(tmp_path / "out.gguf", model, tolerance)


def test_a_group_size_that_does_not_fit_is_refused(tmp_path):
    save_with_mlx(base("llama")[0], tmp_path, group_size=32, bits=4)
    edit_config(tmp_path, quantization={"group_size": 48, "bits": 4})
    assert "bits and group_size" in convert(tmp_path, tmp_path / "out.gguf", expect=1).stderr


def test_falcon_h1_is_refused(tmp_path):
    from tests.convert.families.cases import all_cases

    save_model(next(case for case in all_cases() if case.name == "falcon-h1"), tmp_path / "source")
    save_with_mlx(tmp_path / "source", tmp_path / "model")
    assert "MLX saved this" in convert(tmp_path / "model", tmp_path / "out.gguf", expect=1).stderr


@pytest.mark.parametrize(("name", "use_dora"), [("llama", False), ("biased", True)])
def test_an_adapter_gives_mlxs_logits(tmp_path, name, use_dora):
    import mlx.core as mx
    from mlx.utils import tree_flatten
    from mlx_lm.tuner.utils import linear_to_lora_layers

    model = save_with_mlx(base(name)[0], tmp_path / "base", group_size=32, bits=4)
    parameters = {"rank": 4, "scale": 2.5, "dropout": 0}
    model.freeze()
    linear_to_lora_layers(model, 2, parameters, use_dora)
    mx.random.seed(0)
    trained = {
        key: value + 0.1 * mx.random.normal(value.shape)
        for key, value in tree_flatten(model.trainable_parameters())
    }
    model.load_weights(list(trained.items()), strict=False)
    mx.save_safetensors(str(tmp_path / "adapters.safetensors"), trained)
    settings = {"model": str(tmp_path / "base"), "lora_parameters": parameters}
    (tmp_path / "adapter_config.json").write_text(json.dumps(settings))
    convert(tmp_path, tmp_path / "out.gguf", "--merge")
    assert_runs_as_in_mlx(tmp_path / "out.gguf", model, 10 * BASES[name].tolerance)
