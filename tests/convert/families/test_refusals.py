"""A checkpoint that would give a wrong file is refused, with every reason, before writing."""

import itertools
import json
import os

import numpy as np
import pytest

from tests.convert.families.plain_llama import CONFIG, refusal, weights, without, write
from tests.support import tiny_models

UP = "model.layers.1.mlp.up_proj.weight"


def test_missing_unknown_and_misshapen_tensors_are_listed_together(tmp_path):
    tensors = without(weights(), UP, "model.norm.weight") | {
        "model.layers.0.self_attn.o_proj.weight": np.ones((32, 16), np.float32),
        "model.layers.0.extra\x1b.weight": np.ones(4, np.float32),
        "model.layers.0.input_layernorm.bias": np.ones(32, np.float32),
    }
    lines = refusal(tmp_path, CONFIG | {"hidden_act": "relu"}, tensors).splitlines()
    assert str(tmp_path / "model") in lines[0]
    assert [line.strip().split(": ")[0] for line in lines[1:]] == [
        'hidden_act is "relu", but llama.cpp always runs this family with silu',
        "model.norm.weight is missing",
        "model.layers.0.self_attn.o_proj.weight has the shape [32, 16], but the config implies "
        "[32, 32] (width, heads * value_size)",
        f"{UP} is missing",
        "model.layers.0.extra\\x1B.weight is unknown",
        "model.layers.0.input_layernorm.bias is unknown",
    ]


def test_a_long_list_shows_each_kind_of_problem_and_verbose_shows_all(tmp_path):
    config = CONFIG | {"num_hidden_layers": 40, "intermediate_size": 96}
    tensors = without(weights(40), "model.layers.39.input_layernorm.weight")
    brief = refusal(tmp_path, config, tensors)
    assert len(brief.splitlines()) == 12 and "and 111 more" in brief
    assert "model.layers.39.input_layernorm.weight is missing" in brief
    assert refusal(tmp_path, config, tensors, ["--verbose"]).count("config implies") == 120


@pytest.mark.parametrize(
    ("config", "expected"),
    [
        ({"intermediate_size": 96}, "[64, 32], but the config implies [96, 32]"),
        ({"num_hidden_layers": 1}, f"{UP} is unknown"),
        ({"num_hidden_layers": 3}, "model.layers.2.mlp.up_proj.weight is missing"),
        ({"num_hidden_layers": 600}, "llama.cpp runs from 1 to 512 layers"),
        ({"vocab_size": 300}, "[288, 32], but the config implies [300, 32]"),
        ({"hidden_size": None}, "the config gives no hidden_size"),
        (
            {"intermediate_size": "64"},
            'intermediate_size, must be a whole number from 0 to 4294967295, not "64"',
        ),
        ({"intermediate_size": [64]}, "feed_forward_length"),
        ({"rms_norm_eps": [1e-6]}, "must be a single value"),
        ({"num_attention_heads": 0}, "num_attention_heads must not be 0"),
        ({"num_key_value_heads": 3}, "must divide the number of heads"),
        ({"rms_norm_eps": float("nan")}, "must be a finite number"),
        ({"rms_norm_eps": -1e-5}, "rms_norm_eps, must be 0 or more, not -1e-05"),
        ({"rope_theta": 0}, "rope_theta, must be above 0"),
        ({"rope_scaling": {"type": "linear", "factor": -2}}, "must be above 0, not -2"),
        ({"rope_scaling": {"factor": 2}}, "add a rope_type"),
        ({"rope_scaling": {"type": "novel"}}, 'rope_type is "novel"'),
        ({"partial_rotary_factor": 0.5}, "rotates the whole of each head"),
        (
            {"architectures": ["NovelForCausalLM"], "model_type": "llama"},
            "NovelForCausalLM is not supported",
        ),
        ({"architectures": []}, "neither `architectures` nor `model_type`"),
        ({"architectures": ["GemmaForCausalLM"], "head_dim": 8}, "the head is not the embedding"),
    ],
    ids=lambda value: json.dumps(value) if isinstance(value, dict) else "",
)
def test_a_config_that_does_not_fit(tmp_path, config, expected):
    assert expected in refusal(tmp_path, CONFIG | config)


@pytest.mark.parametrize(
    ("outer", "inner", "refused"),
    [
        ("NovelForConditionalGeneration", "LlamaForCausalLM", 0),
        # It attends both ways within a prompt.
        ("PaliGemmaForConditionalGeneration", "GemmaForCausalLM", 0),
        ("LlavaForConditionalGeneration", "NovelForCausalLM", 1),
    ],
)
def test_a_family_is_not_guessed_from_a_nested_config(tmp_path, outer, inner, refused):
    nested = CONFIG | {"architectures": [inner], "model_type": "llama"}
    message = refusal(tmp_path, {"architectures": [outer], "text_config": nested})
    assert f"{(outer, inner)[refused]} is not supported" in message


def test_an_untied_head_must_be_there(tmp_path):
    assert "lm_head.weight is missing" in refusal(
        tmp_path, tensors=without(weights(), "lm_head.weight")
    )


def test_one_tensor_under_two_names(tmp_path):
    tensors = weights() | {"norm.weight": np.ones(32, np.float32)}
    assert "model.norm.weight and norm.weight are two copies" in refusal(tmp_path, tensors=tensors)


def test_integers_without_scales(tmp_path):
    assert UP in refusal(tmp_path, tensors=weights() | {UP: np.ones((64, 32), np.int8)})


def test_any_value_for_any_setting_gives_a_file_or_a_message(tmp_path):
    folder = write(tmp_path / "model")
    values = [None, True, -1, 0.5, 2**31, 1e300, "x", [], [1, "x"], {"type": 1}]
    for name, value in itertools.product([*CONFIG, "head_dim", "rope_scaling"], values):
        (folder / "config.json").write_text(json.dumps(CONFIG | {name: value}))
        result = tiny_models.convert(folder, tmp_path / "out.gguf", "--dry-run", expect=None)
        assert result.returncode == 0 or (
            result.returncode == 1 and str(folder) in result.stderr
        ), (name, value)
        assert "family's table" not in result.stderr


def nested(depth):
    return {"inner": nested(depth - 1)} if depth else {}


@pytest.mark.parametrize(
    ("model_class", "config", "expected"),
    [
        ("MixtralForCausalLM", {"num_local_experts": 4096}, "from 1 to 512 layers"),
        ("ModernBertModel", {}, "from 1 to 512 layers"),
        ("Gemma4ForCausalLM", {"global_head_dim": 8192}, "from 1 to 512 layers"),
        (
            "NemotronHForCausalLM",
            {"layers_block_type": nested(50), "hybrid_override_pattern": nested(50)},
            "the config gives no mamba_num_heads",
        ),
    ],
    ids=["experts", "windows", "frequencies", "nested objects"],
)
def test_a_small_config_cannot_ask_for_endless_work(tmp_path, model_class, config, expected):
    config = CONFIG | config | {"architectures": [model_class], "num_hidden_layers": 4096}
    started = os.times()
    assert expected in refusal(tmp_path, config)
    assert os.times().children_user - started.children_user < 10
