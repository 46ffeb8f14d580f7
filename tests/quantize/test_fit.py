"""--fit, against what llama.cpp says that it allocates."""

import json
import re
from dataclasses import replace

import pytest

from tests.convert.families.cases import all_cases
from tests.support import tiny_models
from tests.support.programs import ingot, llama
from tests.support.synthetic_gguf import DENSE, write_model

MEBIBYTE = 2**20
TOKENS = 16384
ATTEMPTS = 10
BY_NAME = {case.name: case for case in all_cases()}
KINDS = {
    "dense": "llama3",
    "windows": "gemma3",
    "latent": "deepseek-v3",
    "recurrent": "mamba2",
    "hybrid": "qwen3-next",
}


def allocated(path, program, *flags):
    """The bytes of llama.cpp's buffers, less the weights. It lists them before it reads a text."""
    flags = ("-m", path, "-t", 1, "-v", "--fit", "off", "--no-warmup", "-p", "a", *flags)
    # llama.cpp logs on a thread of its own, and may exit before the last lines are printed.
    for _ in range(ATTEMPTS):
        said = llama(program, *flags, expect=None).stderr
        sizes = re.findall(r"CPU +(KV|RS|output|compute) buffer size = +([\d.]+) MiB", said)
        if "compute" in dict(sizes):
            break
    assert "compute" in dict(sizes), said[-2000:]
    return MEBIBYTE * sum(float(size) for _, size in sizes)


def allocated_by_server(path, tokens):
    """These flags give llama-server's four sequences with one cache."""
    return allocated(path, "perplexity", "-c", tokens // 4, "-b", tokens, "--kv-unified")


def reserved(path, *flags):
    def least(*target):
        said = ingot("quantize", "--dry-run", "--calibrate", "off", *target, path, expect=1).stderr
        return int(re.search(r"cannot be made smaller than (\d+)", said)[1])

    return least("--fit", 1, *flags) - least("--target-size", 1)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return write_model(tmp_path_factory.mktemp("fit") / "in.gguf", replace(DENSE, layers=8))


@pytest.mark.parametrize("kind", KINDS)
def test_the_reserve_is_what_llama_cpp_allocates(kind, tmp_path):
    folder, path = tmp_path / "model", tmp_path / "model.gguf"
    tiny_models.save_model(BY_NAME[KINDS[kind]], folder)
    tiny_models.convert(folder, path)
    ours = reserved(path, "--ctx-size", TOKENS)
    # The log rounds each of up to five buffers to a hundredth.
    assert abs(ours - allocated_by_server(path, TOKENS)) < 0.03 * MEBIBYTE
    assert allocated(path, "completion", "-c", TOKENS, "-n", 1) < ours + 0.03 * MEBIBYTE


def test_the_file_and_its_buffers_fill_the_memory(model, tmp_path):
    memory = int(allocated_by_server(model, 4096)) + 3_000_000
    ingot("quantize", "--fit", memory, model, tmp_path / "out.gguf")
    used = (tmp_path / "out.gguf").stat().st_size + allocated_by_server(tmp_path / "out.gguf", 4096)
    assert memory - 0.06 * MEBIBYTE < used < memory + 0.03 * MEBIBYTE


def test_a_shorter_context_or_fewer_layers_leave_more_for_the_weights(model):
    def size(*flags):
        result = ingot("quantize", "--dry-run", "--json", "--fit", memory, *flags, model)
        return json.loads(result.stdout)["outputs"][0]["bytes"]

    memory = reserved(model) + 2_000_000
    assert size("--ctx-size", 3840) > size() + 1_000_000
    assert size("--prune-layers", 7) > size() + 1_000_000


def test_what_cannot_be_done_is_explained(model, tmp_path):
    unknown = tmp_path / "unknown.gguf"
    ingot("gguf", "set", model, "general.architecture", "unheard-of", "-o", unknown)
    for words, code, expected in [
        (["--fit", "1M", model], 1, "lower --ctx-size"),
        (["--fit", "8G,x", model], 2, "--fit needs a size such as 8G"),
        (["--fit", "8G", "--ctx-size", 2**32, model], 2, "--ctx-size is from"),
        (["--ctx-size", 4096, model, "Q4_0"], 2, "--ctx-size goes with --fit"),
        (["--fit", "8G", unknown], 1, "unknown model architecture"),
    ]:
        assert expected in ingot("quantize", "--dry-run", *words, expect=code).stderr
