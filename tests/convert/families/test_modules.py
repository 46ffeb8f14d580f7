"""What the modules of a sentence-transformers model add to the file, and when they are refused."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from tokenizers import Tokenizer, models, normalizers

from tests.convert.families.cases.encoders import CASES, with_nomic_experts
from tests.convert.families.plain_llama import CONFIG, weights, without, write
from tests.support.programs import file_hash, ingot
from tests.support.sentence_modules import add_module, write_modules
from tests.support.tiny_models import (
    TOKENS,
    Case,
    convert,
    llama_output,
    relative_error,
    save_model,
    transformers_output,
)
from tests.support.vocabularies import edit_json, read_keys, run_runtime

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


def assert_refused_until_accepted(folder, reason):
    said = refusal(folder)
    assert reason in said and "--accept-differences" in said
    assert reason in convert(folder, folder.parent / "out.gguf", "--accept-differences").stderr


def save_case(name, folder, **changes):
    [case] = [case for case in CASES if case.name == name]
    return save_model(replace(case, **changes), folder)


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
    assert_refused_until_accepted(headless, "no place for them")


def test_dense_modules_come_unasked_and_are_validated(gemma, tmp_path):
    write_modules(gemma, "mean_tokens", MATRICES)
    assert "warning" not in convert(gemma, tmp_path / "unasked.gguf").stderr
    convert(gemma, tmp_path / "asked.gguf", FLAG)
    assert file_hash(tmp_path / "unasked.gguf") == file_hash(tmp_path / "asked.gguf")
    ingot("validate", tmp_path / "unasked.gguf", "--against", gemma, "--device", "cpu")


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
    assert "dense_modules" in refusal(gemma)


@pytest.fixture(params=["bert", "qwen3-embedding", "embeddinggemma"])
def embedder(request, tmp_path):
    save_case(request.param, tmp_path / "model", edit_folder=None)
    return tmp_path / "model"


@pytest.mark.parametrize(("kind", "place"), [("LayerNorm", None), ("Normalize", 1)])
def test_a_module_that_the_runtime_cannot_run(embedder, kind, place):
    write_modules(embedder, "mean_tokens")
    add_module(embedder, kind, place)
    assert_refused_until_accepted(embedder, f"models.{kind}")


def test_normalization_and_prompts_are_told_and_kept(embedder, tmp_path):
    out, settings = tmp_path / "out.gguf", embedder / "config_sentence_transformers.json"
    write_modules(embedder, "mean_tokens")
    assert "--embd-normalize -1" in convert(embedder, out).stderr
    add_module(embedder, "Normalize")
    edit_json(settings, prompts={"query": "", "document": ""}, default_prompt_name=None)
    assert "the model" not in convert(embedder, out).stderr
    edit_json(settings, prompts={"query": "ask: "}, default_prompt_name="query", truncate_dim=16)
    said = convert(embedder, out).stderr
    assert 'default prompt, "ask: "' in said and "first 16 values" in said
    keys = read_keys(out)
    assert keys["sentence_transformers.prompt.query"] == "ask: "
    assert keys["sentence_transformers.normalize"]
    edit_json(embedder / "1_Pooling/config.json", include_prompt=False)
    assert_refused_until_accepted(embedder, "include_prompt")


def test_an_embedder_that_lowers_its_input(embedder, tmp_path):
    write_modules(embedder, "mean_tokens")
    edit_json(embedder / "sentence_bert_config.json", do_lower_case=True)
    tokenizer = Tokenizer.from_file(str(embedder / "tokenizer.json"))
    is_wordpiece = isinstance(tokenizer.model, models.WordPiece)
    if is_wordpiece:
        tokenizer.normalizer = normalizers.BertNormalizer(lowercase=False)
        tokenizer.save(str(embedder / "tokenizer.json"))
    said = convert(embedder, tmp_path / "out.gguf").stderr
    assert ("caller must lower the case" in said) != is_wordpiece
    if is_wordpiece:
        ids = run_runtime(tmp_path / "out.gguf", ["TEA \u00c9t"])[1]
        assert ids == [tokenizer.encode("tea \u00e9t").ids]


@pytest.mark.parametrize("no", [9, None])
@pytest.mark.parametrize("name", ["qwen3-reranker", "qwen3-vl-reranker"])
def test_a_cross_encoder_scores_with_the_tokens_that_it_names(tmp_path, name, no):
    model = save_case(name, tmp_path / "model", edit_folder=None)
    add_module(tmp_path / "model", "LogitScore", true_token_id=7, false_token_id=no)
    assert "no rerank template" in convert(tmp_path / "model", tmp_path / "out.gguf").stderr
    logits = transformers_output(model).reshape(len(TOKENS), -1)[-1]
    score = logits[7] - (logits[no] if no else 0)
    actual = llama_output(tmp_path / "out.gguf", output="pooled")[0]
    assert actual == pytest.approx(1 / (1 + np.exp(-score)), rel=1e-4)


def test_a_cross_encoder_of_a_family_that_cannot_score(tmp_path):
    add_module(write(tmp_path / "model"), "LogitScore", true_token_id=7)
    assert_refused_until_accepted(tmp_path / "model", "LogitScore")


def test_token_types_matter_only_for_pairs(tmp_path):
    folder = tmp_path / "model"
    save_case("bert-classifier", folder)
    assert "right for single texts" in convert(folder, tmp_path / "out.gguf").stderr
    edit_json(folder / "config.json", id2label={0: "entailment", 1: "neutral", 2: "contradiction"})
    assert_refused_until_accepted(folder, "second text of a pair")


def test_a_cross_encoders_activation_is_told(tmp_path):
    save_case("xlm-roberta-reranker", tmp_path / "model")
    sigmoid = {"activation_fn": "torch.nn.modules.activation.Sigmoid"}
    edit_json(tmp_path / "model/config.json", sentence_transformers=sigmoid)
    assert "Sigmoid" in convert(tmp_path / "model", tmp_path / "out.gguf").stderr


@pytest.mark.parametrize(("size", "is_noise"), [(0.004, True), (0.05, False)])
def test_nomics_expert_bias_is_refused_above_q8_0s_noise(tmp_path, size, is_noise):
    folder, bias = tmp_path / "model", torch.tensor([size, -size]).repeat(32)

    def with_bias(model):
        with_nomic_experts(model)
        model.layers[1].mlp.experts.bias.data = bias.clone()

    model = save_case("nomic-bert-moe", folder, prepare=with_bias)
    model.layers[1].mlp.register_forward_hook(lambda _, __, output: output + bias)
    if is_noise:
        assert "warning" not in convert(folder, tmp_path / "out.gguf").stderr
    else:
        assert_refused_until_accepted(folder, "bias that follows the experts")
    expected = transformers_output(model, output="embeddings")
    error = relative_error(llama_output(tmp_path / "out.gguf", output="embeddings"), expected)
    assert (error < 0.005) == is_noise
