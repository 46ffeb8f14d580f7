"""--rotate: Hadamard-rotated weights, as llama.cpp 1.0 runs them."""

import json
from dataclasses import replace

import gguf
import numpy as np
import pytest

from tests.convert.families.cases import all_cases
from tests.support import tiny_models
from tests.support.programs import file_hash, ingot, probe
from tests.support.synthetic_gguf import DENSE, write_model
from tests.support.tiny_models import TOKENS, llama_output, relative_error

BY_NAME = {case.name: case for case in all_cases()}
NAMES = "llama3 llama-biases mixtral qwen3 qwen3-moe qwen3-next qwen3.5 qwen3.5-moe"
CASES = [BY_NAME[name] for name in NAMES.split()] + [
    tiny_models.Case("tied", "LlamaForCausalLM", {"tie_word_embeddings": True}),
    tiny_models.Case("odd-rows", "LlamaForCausalLM", {"intermediate_size": 72}),
    replace(BY_NAME["qwen3-next-draft"], name="prediction-layer", flags=(), output="logits"),
    replace(BY_NAME["qwen3.5-moe"], name="fused-experts", flags=("--fuse-gate-up-exps",)),
]


def keys_of(path):
    fields = gguf.GGUFReader(path).fields
    prefix = "prism.hadamard."
    return {key.removeprefix(prefix): fields[key].contents() for key in fields if prefix in key}


def values_of(path):
    return {tensor.name: tensor.data for tensor in gguf.GGUFReader(path).tensors}


def logits(synthetic):
    return llama_output(synthetic, range(10, 250, 7))


def findings(path, source):
    result = ingot("validate", "--json", "--strict", path, "--against", source, expect=None)
    (report,) = json.loads(result.stdout)["files"]
    return {finding["code"] for finding in report["findings"]}


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    return write_model(tmp_path_factory.mktemp("rotation") / "model-F32.gguf", DENSE, "F32")


@pytest.fixture(scope="module")
def rotated(plain):
    ingot("quantize", "--rotate", plain, "F32")
    return plain.with_name("model-rotated-F32.gguf")


@pytest.mark.parametrize("case", CASES, ids=str)
def test_llama_cpp_gives_the_same_logits_and_b9222_refuses(case, tmp_path):
    folder, before, after, again = (
        tmp_path / name for name in ("model", "plain.gguf", "rotated.gguf", "again.gguf")
    )
    tiny_models.save_model(case, folder)
    tiny_models.convert(folder, before, *case.flags)
    tiny_models.convert(folder, after, "--rotate", *case.flags)
    assert relative_error(llama_output(after), llama_output(before)) < case.tolerance
    old, new = values_of(before), values_of(after)
    keys = keys_of(after)
    changed = {name for name in old if not np.array_equal(old[name], new[name])}
    assert changed == {*keys["weight_names"], *keys.get("inverse_weight_names", [])}
    assert ("output.weight" if "output.weight" in old else "token_embd.weight") in changed

    refusal = probe("oracles/b9222_logits", after, tmp_path / "f", "logits", *TOKENS, expect=None)
    assert refusal.returncode != 0 and "wrong number of tensors" in refusal.stderr

    ingot("quantize", "--rotate", before, again, "F32")
    assert keys_of(again) == keys
    assert all(data.tobytes() == new[name].tobytes() for name, data in values_of(again).items())
    assert findings(after, folder) == findings(before, folder)


def test_a_matrix_is_the_sources_times_signs_times_sylvesters_matrix(plain, rotated):
    keys = keys_of(rotated)
    block = np.ones((1, 1))
    while len(block) < keys["block_size"]:
        block = np.kron([[1, 1], [1, -1]], block) / np.sqrt(2)
    assert (keys["block_size"], keys["sign_widths"]) == (256, [256, 512])
    signs = np.array(keys["sign_values"][256:])
    assert abs(signs.mean()) < 0.2
    name = "blk.1.ffn_down.weight"
    expected = (values_of(plain)[name] * signs) @ np.kron(np.eye(2), block)
    assert relative_error(values_of(rotated)[name], expected) < 1e-6


def test_one_step_and_two_give_the_same_bytes_on_any_threads(plain, rotated, tmp_path):
    few = ("--calibration-tokens", 256, "--validate")
    one = ingot("quantize", "--rotate", *few, plain, tmp_path / "one.gguf", "Q4_K_M", 1)
    ingot("quantize", *few, rotated, tmp_path / "two.gguf", "Q4_K_M", 1)
    assert "feedback" not in one.stderr
    old, new = values_of(tmp_path / "one.gguf"), values_of(tmp_path / "two.gguf")
    assert all(np.array_equal(old[name], new[name]) for name in old)
    assert findings(tmp_path / "one.gguf", plain) == findings(rotated, rotated)
    ingot("quantize", "--rotate", plain, tmp_path / "threads.gguf", "F32", 5)
    assert file_hash(tmp_path / "threads.gguf") == file_hash(rotated)


def test_a_rotated_source_is_not_rotated_or_marked_again(rotated):
    assert "rotated already" in ingot("quantize", "--rotate", rotated, "F16").stderr
    again = rotated.with_name("model-rotated-F16.gguf")
    assert relative_error(logits(again), logits(rotated)) < 0.01


def test_pruning_renumbers_the_list_and_keeps_the_guard(plain, rotated, tmp_path):
    paths = [tmp_path / "plain.gguf", tmp_path / "rotated.gguf"]
    for source, path in zip((plain, rotated), paths, strict=True):
        ingot("quantize", "--prune-layers", "0", source, path, "F32")
    assert relative_error(logits(paths[1]), logits(paths[0])) < 1e-4
    assert "blk.0.attn_k.k_scale" in values_of(paths[1])


def test_validation_finds_a_file_that_lost_its_rotation_keys(plain, rotated, tmp_path):
    broken = tmp_path / "broken.gguf"
    ingot("gguf", "set", rotated, "prism.hadamard.block_size", 128, "-o", broken)
    assert "key-differs" in findings(broken, rotated)
    assert findings(broken, plain) > findings(rotated, plain)


def test_what_would_spoil_the_model_is_refused_or_warned_of(plain, rotated, tmp_path):
    out, saved, quantized = tmp_path / "out.gguf", tmp_path / "i.gguf", tmp_path / "q8.gguf"
    ingot("quantize", "--save-imatrix", saved, plain, quantized, "Q8_0")
    other = write_model(tmp_path / "other.gguf", replace(DENSE, architecture="falcon"))
    for flags, source, code, words in [
        (["--rotate", "--imatrix", saved], plain, 2, "leave out --imatrix"),
        (["--imatrix", saved], rotated, 1, "measured on plain weights"),
        (["--rotate"], quantized, 1, "--allow-requantize"),
        (["--rotate"], other, 1, "cannot run this architecture rotated"),
        (["--calibrate", "quick"], rotated, 0, "without error feedback"),
    ]:
        assert words in ingot("quantize", *flags, source, out, "Q8_0", expect=code).stderr
        assert out.exists() == (code == 0)
