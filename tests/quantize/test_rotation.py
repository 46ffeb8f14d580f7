"""Sources whose weights are Hadamard-rotated, as llama.cpp 1.0 runs them."""

import json

import gguf
import numpy as np
import pytest

from tests.support.programs import ingot
from tests.support.synthetic_gguf import DENSE, add_keys, weights, write_all, write_model
from tests.support.tiny_models import llama_output, relative_error

BLOCK = 64


def logits(synthetic):
    return llama_output(synthetic, range(10, 250, 7))


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    return write_model(tmp_path_factory.mktemp("rotation") / "plain.gguf", DENSE, "F32")


@pytest.fixture(scope="module")
def rotated(plain):
    hadamard = np.ones((1, 1), np.float32)
    while len(hadamard) < BLOCK:
        hadamard = np.kron(np.float32([[1, 1], [1, -1]]) / 2**0.5, hadamard)
    path, tensors = plain.with_name("model-F32.gguf"), weights(DENSE)
    names = [name for name in tensors if name.startswith("blk.") and tensors[name].ndim == 2]
    writer = gguf.GGUFWriter(path, DENSE.architecture)
    add_keys(writer, DENSE)
    writer.add_file_type(gguf.LlamaFileType.ALL_F32)
    writer.add_uint32("prism.hadamard.version", 1)
    writer.add_uint32("prism.hadamard.block_size", BLOCK)
    writer.add_string("prism.hadamard.transform", "normalized-sylvester-walsh-hadamard")
    writer.add_string("prism.hadamard.axis", "input-last-dimension")
    writer.add_string("prism.hadamard.sign_mode", "identity")
    writer.add_array("prism.hadamard.weight_names", names)
    for name, values in tensors.items():
        stored = values.reshape(-1, BLOCK) @ hadamard if name in names else values
        writer.add_tensor(name, stored.reshape(values.shape).astype(np.float32))
    write_all(writer)
    return path


def test_the_default_has_feedback_and_a_marked_name(plain, rotated):
    result = ingot("quantize", "--calibration-tokens", 1024, "--validate", rotated, "Q6_K")
    path = rotated.with_name("model-rotated-Q6_K.gguf")
    assert "feedback" not in result.stderr and "quantize.feedback" in gguf.GGUFReader(path).fields
    assert relative_error(logits(path), logits(plain)) < 0.1


def test_pruning_renumbers_the_list(plain, rotated, tmp_path):
    paths = [tmp_path / "plain.gguf", tmp_path / "rotated.gguf"]
    for source, path in zip((plain, rotated), paths, strict=True):
        ingot("quantize", "--prune-layers", "0", source, path, "F32")
    assert relative_error(logits(paths[1]), logits(paths[0])) < 1e-4


def test_validation_finds_a_changed_rotation_key(rotated, tmp_path):
    broken = tmp_path / "broken.gguf"
    ingot("gguf", "set", rotated, "prism.hadamard.block_size", 128, "-o", broken)
    result = ingot("validate", "--json", broken, "--against", rotated, expect=1)
    (report,) = json.loads(result.stdout)["files"]
    assert "key-differs" in {finding["code"] for finding in report["findings"]}


def test_what_would_spoil_the_model_is_refused_or_warned_of(plain, rotated, tmp_path):
    out, saved = tmp_path / "out.gguf", tmp_path / "i.gguf"
    ingot("quantize", "--save-imatrix", saved, plain, tmp_path / "q8.gguf", "Q8_0")
    for flags, code, words in [
        (["--imatrix", saved], 1, "measured on plain weights"),
        (["--calibrate", "quick"], 0, "without error feedback"),
    ]:
        assert words in ingot("quantize", *flags, rotated, out, "Q8_0", expect=code).stderr
        assert out.exists() == (code == 0)
