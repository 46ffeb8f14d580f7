"""What the modules of a sentence-transformers model add to the file, and when they are refused."""

import numpy as np
import pytest

from tests.convert.families.plain_llama import CONFIG, weights, without, write
from tests.support.programs import ingot
from tests.support.sentence_modules import write_modules
from tests.support.tiny_models import Case, convert, save_model
from tests.support.vocabularies import read_keys

FLAG = "--sentence-transformers-dense-modules"
MATRICES = [np.ones((96, 64), np.float32), np.ones((64, 96), np.float32)]
GEMMA = Case(
    "", "Gemma3TextModel", {"use_bidirectional_attention": True, "query_pre_attn_scalar": 16}
)


@pytest.fixture
def headless(tmp_path):
    return write(tmp_path / "model", CONFIG, without(weights(), "lm_head.weight"))


@pytest.fixture
def gemma(tmp_path):
    save_model(GEMMA, tmp_path / "model")
    return tmp_path / "model"


def refusal(folder, *flags):
    return convert(folder, folder.parent / "out.gguf", *flags, expect=1).stderr


@pytest.mark.parametrize(
    ("pooling", "expected"),
    [
        ({"pooling_mode_cls_token": False, "pooling_mode_mean_tokens": True}, 1),
        ({"pooling_mode": "cls"}, 2),
        ({"pooling_mode": ["lasttoken"]}, 3),
    ],
)
def test_pooling_as_each_version_writes_it(headless, tmp_path, pooling, expected):
    write_modules(headless, pooling)
    convert(headless, tmp_path / "out.gguf")
    assert read_keys(tmp_path / "out.gguf")["llama.pooling_type"] == expected


@pytest.mark.parametrize(
    ("pooling", "expected"),
    [
        ("max_tokens", '"max"'),
        ({"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": True}, '"cls+mean"'),
        ({}, '""'),
    ],
)
def test_pooling_that_the_runtime_lacks(headless, pooling, expected):
    write_modules(headless, pooling)
    assert f"pooling is {expected}, but" in refusal(headless)


def test_an_embedding_model_whose_card_speaks_of_the_reranker_stays_one(tmp_path):
    folder = write(tmp_path / "model", CONFIG | {"architectures": ["Qwen3ForCausalLM"]})
    (folder / "README.md").write_text("## Qwen3-Reranker goes well with this model")
    write_modules(folder, "lasttoken")
    convert(folder, tmp_path / "out.gguf", "--vocab-only")
    assert read_keys(tmp_path / "out.gguf")["qwen3.pooling_type"] == 3


def test_a_download_without_subfolders(headless):
    write_modules(headless, "mean_tokens")
    (headless / "1_Pooling/config.json").unlink()
    assert "needs 1_Pooling/config.json, which is missing" in refusal(headless)


@pytest.mark.parametrize(
    "content",
    ["[", "[1]", '[{"type": "a.Pooling"}]', '[{"type": "a.Pooling", "path": "../model"}]'],
)
def test_a_broken_list_of_modules(headless, content):
    (headless / "modules.json").write_text(content)
    assert "modules.json" in refusal(headless)


def test_dense_modules_that_the_family_has_no_place_for(headless, tmp_path):
    write_modules(headless, "mean_tokens", MATRICES)
    assert f"leave out {FLAG}" in refusal(headless, FLAG)
    warning = convert(headless, tmp_path / "out.gguf").stderr
    assert "embeddings differ" in warning and FLAG not in warning


def test_dense_modules_come_with_the_flag_and_are_validated(gemma, tmp_path):
    write_modules(gemma, "mean_tokens", MATRICES)
    assert f"add {FLAG}" in convert(gemma, tmp_path / "without.gguf").stderr
    assert "embeddings differ" not in convert(gemma, tmp_path / "with.gguf", FLAG).stderr
    ingot("validate", tmp_path / "with.gguf", "--against", gemma, "--device", "cpu")


@pytest.mark.parametrize(
    ("matrices", "activation", "expected"),
    [
        (MATRICES, "torch.nn.modules.activation.Tanh", "without one"),
        (MATRICES[:1], "torch.nn.modules.linear.Identity", "to give 64 values"),
        (MATRICES[::-1], "torch.nn.modules.linear.Identity", "linear.weight has the shape"),
    ],
)
def test_dense_modules_that_the_runtime_would_run_wrongly(gemma, matrices, activation, expected):
    write_modules(gemma, "mean_tokens", matrices, activation)
    assert expected in refusal(gemma, FLAG)
