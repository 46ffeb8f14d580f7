"""Whole quantized models, converted and run in libllama."""

import json
import shutil

import gguf
import numpy as np
import pytest

from tests.support import finetunes, tiny_models
from tests.support.checkpoints import write_checkpoint
from tests.support.loopback_hub import LoopbackHub
from tests.support.quantizers import BY_NAME, SCHEMES, quantize_layers
from tests.support.tiny_models import Case, convert, llama_output, relative_error

LLAMA = Case("llama", "LlamaForCausalLM", {"intermediate_size": 128})
# libllama rounds the activations to 8 bits when the weights are quantized.
QUANTIZED = 0.04


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    folder = tmp_path_factory.mktemp("base")
    model = tiny_models.save_model(LLAMA, folder)
    return folder, model, {name: tensor.clone() for name, tensor in model.state_dict().items()}


def write_quantized(base, scheme, folder):
    """Returns the logits of the weights that the scheme's library decodes."""
    source, model, weights = base
    tensors, decoded = quantize_layers(scheme, weights, lambda name: "_proj" in name)
    config = json.loads((source / "config.json").read_text())
    shutil.copytree(source, folder)
    write_checkpoint(folder, tensors, **config, quantization_config=scheme.settings)
    model.load_state_dict(decoded)
    return tiny_models.transformers_output(model)


def tensors_of(path):
    return {tensor.name: tensor for tensor in gguf.GGUFReader(path).tensors}


def values_of(tensor):
    return gguf.dequantize(tensor.data, tensor.tensor_type)


@pytest.mark.parametrize("scheme", SCHEMES, ids=str)
def test_logits_match_and_repacking_loses_nothing(base, tmp_path, scheme):
    folder, floats, kept = tmp_path / "model", tmp_path / "f32.gguf", tmp_path / "auto.gguf"
    expected = write_quantized(base, scheme, folder)
    convert(folder, floats)
    allowed = QUANTIZED if scheme.exact_type == "MXFP4" else tiny_models.EXACT + scheme.tolerance
    assert relative_error(llama_output(floats), expected) < allowed
    if scheme.exact_type is not None:
        assert "no loss" in convert(folder, kept, outtype="auto").stderr
        assert relative_error(llama_output(kept), expected) < QUANTIZED
        wide = tensors_of(floats)
        for name, tensor in tensors_of(kept).items():
            if name.startswith("blk.") and "norm" not in name:
                assert tensor.tensor_type.name == scheme.exact_type
                np.testing.assert_array_equal(values_of(tensor), values_of(wide[name]))


def test_a_remote_quantized_model_gives_the_same_file(base, tmp_path):
    write_quantized(base, BY_NAME["gptq-act-order"], tmp_path / "model")
    convert(tmp_path / "model", tmp_path / "local.gguf")
    with LoopbackHub() as hub:
        hub.publish("org/model", tmp_path / "model")
        convert("hf://org/model", tmp_path / "remote.gguf", env=hub.env)
    local, remote = tensors_of(tmp_path / "local.gguf"), tensors_of(tmp_path / "remote.gguf")
    assert all(np.array_equal(tensor.data, remote[name].data) for name, tensor in local.items())


@pytest.mark.parametrize("name", ["llm-int8", "nf4", "gptq-asymmetric"])
def test_quantizers_turn_gpt2s_matrices_into_ordinary_layers(tmp_path, name):
    scheme = BY_NAME[name]
    folder, model = finetunes.base("gpt2", tmp_path / "model")

    def is_matrix(key):
        return ".c_" in key and key.endswith("weight")

    def turned(tensors):
        return {key: t.T.contiguous() if is_matrix(key) else t for key, t in tensors.items()}

    tensors, decoded = quantize_layers(scheme, turned(model.state_dict()), is_matrix)
    tiny_models.edit_weights(folder, lambda _: tensors)
    finetunes.edit_config(folder, quantization_config=scheme.settings)
    model.load_state_dict(turned(decoded))
    convert(folder, tmp_path / "out.gguf")
    finetunes.assert_runs_as(tmp_path / "out.gguf", model, "gpt2")
