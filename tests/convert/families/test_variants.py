"""However a checkpoint was saved, it gives the same file."""

import numpy as np
import pytest
from gguf import GGUFReader

from tests.convert.families.plain_llama import CONFIG, converted, weights, without, write
from tests.support import tiny_models

LLAMA3 = {
    "factor": 8.0,
    "low_freq_factor": 1.0,
    "high_freq_factor": 4.0,
    "original_max_position_embeddings": 64,
}
LINEAR = {"type": "linear", "factor": 2.0}
BASELESS = without(CONFIG, "rope_theta")


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (CONFIG, without(CONFIG, "rope_theta", "rms_norm_eps")),
        (CONFIG, CONFIG | {"head_dim": None, "rope_scaling": None, "sliding_window": None}),
        (CONFIG, CONFIG | {"head_dim": 8, "rope_scaling": {}, "unused_limit": float("inf")}),
        (CONFIG, without(CONFIG, "architectures") | {"model_type": "llama"}),
        (CONFIG, {"architectures": ["LlavaForConditionalGeneration"], "text_config": CONFIG}),
        (
            CONFIG | {"rope_theta": 5e5, "rope_scaling": LLAMA3 | {"rope_type": "llama3"}},
            BASELESS | {"rope_parameters": LLAMA3 | {"rope_type": "llama3", "rope_theta": 5e5}},
        ),
        (
            CONFIG | {"rope_theta": 5e5, "rope_scaling": LINEAR},
            BASELESS
            | {
                "rope_parameters": {"rope_type": "default", "rope_theta": 5e5},
                "rope_scaling": LINEAR,
            },
        ),
    ],
    ids=["defaults", "nulls", "explicit", "no class", "nested", "transformers 5", "edited by hand"],
)
def test_configs_that_mean_the_same(tmp_path, one, other):
    assert converted(tmp_path, one) == converted(tmp_path, other)


@pytest.mark.parametrize(
    "wrapper",
    ["", "_orig_mod.model.", "language_model.model.", "model.language_model.", "module.model."],
)
def test_wrappers_in_tensor_names(tmp_path, wrapper):
    tensors = tiny_models.renaming(("model.", wrapper))(weights())
    assert converted(tmp_path, tensors=tensors) == converted(tmp_path)


def test_saved_buffers_are_dropped(tmp_path):
    buffers = {
        "model.layers.0.self_attn.rotary_emb.inv_freq": np.ones(4, np.float32),
        "model.position_ids": np.arange(8),
    }
    assert converted(tmp_path, tensors=weights() | buffers) == converted(tmp_path)


def test_a_config_with_a_byte_order_mark(tmp_path):
    clean = converted(tmp_path)
    config = tmp_path / "model/config.json"
    config.write_text(config.read_text(), encoding="utf-8-sig")
    tiny_models.convert(tmp_path / "model", tmp_path / "marked.gguf")
    assert (tmp_path / "marked.gguf").read_bytes() == clean


def test_a_tower_is_left_out_with_advice(tmp_path):
    tensors = weights() | {"vision_tower.patch.weight": np.ones((4, 4), np.float32)}
    result = tiny_models.convert(write(tmp_path / "model", tensors=tensors), tmp_path / "out.gguf")
    assert result.stderr.count("tower is left out") == 1
    assert len(GGUFReader(tmp_path / "out.gguf").tensors) == len(weights())


def test_a_saved_copy_of_a_head_that_must_be_tied_is_dropped(tmp_path):
    config = CONFIG | {"architectures": ["GemmaForCausalLM"], "head_dim": 8}
    tied = without(weights(), "lm_head.weight")
    copied = tied | {"lm_head.weight": tied["model.embed_tokens.weight"].copy()}
    assert converted(tmp_path, config, copied) == converted(tmp_path, config, tied)
