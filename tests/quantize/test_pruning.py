"""A pruned file gives the logits of the model with those layers taken out."""

from dataclasses import replace

import pytest

from tests.convert.families.cases import all_cases
from tests.support import tiny_models
from tests.support.finetunes import BASES
from tests.support.programs import ingot
from tests.support.tiny_models import GELU, convert, llama_output, relative_error
from tests.support.vocabularies import edit_json, read_keys

CASES = {case.name: case for case in all_cases()} | BASES


def prune(tmp_path, layers, expect=0):
    convert(tmp_path / "model", tmp_path / "whole.gguf")
    files = (tmp_path / "whole.gguf", tmp_path / "out.gguf")
    return ingot("quantize", "--prune-layers", layers, *files, "F32", expect=expect).stderr


@pytest.mark.parametrize(
    ("name", "count", "layers", "lists_kinds"),
    [
        ("qwen3.5", 8, "4,5,6,7", True),
        ("qwen3.5", 8, "1,2", True),
        ("qwen3.5", 8, "0,3,5", False),
        ("gemma2", 4, "0", True),
        ("gpt-oss", 4, "1", True),
        ("apertus", 4, "1,2", True),
    ],
)
def test_each_layer_keeps_its_kind_and_its_settings(tmp_path, name, count, layers, lists_kinds):
    case = replace(CASES[name], config=CASES[name].config | {"num_hidden_layers": count})
    model = tiny_models.save_model(case, tmp_path / "model")
    if not lists_kinds:
        edit_json(tmp_path / "model/config.json", layer_types=None)
    prune(tmp_path, layers)
    pruned = [int(layer) for layer in layers.split(",")]
    for layer in pruned:
        model.model.layers[layer].forward = lambda hidden, *_, **__: hidden
    model.config.use_cache = False
    expected = tiny_models.transformers_output(model)
    assert relative_error(llama_output(tmp_path / "out.gguf"), expected) < GELU
    for key, value in read_keys(tmp_path / "out.gguf").items():
        if isinstance(value, list) and not key.startswith(("tokenizer.", "general.")):
            assert len(value) == (4 if "sections" in key else count - len(pruned)), key
    ingot("validate", tmp_path / "out.gguf", "--device", "cpu")


def test_kinds_that_no_key_can_list_must_keep_their_period(tmp_path):
    tiny_models.save_model(
        tiny_models.Case("", "SmolLM3ForCausalLM", {"num_hidden_layers": 8}), tmp_path / "model"
    )
    assert "whole periods of 4" in prune(tmp_path, "1", expect=1)
    assert "periods" not in prune(tmp_path, "1,2,3,4")
