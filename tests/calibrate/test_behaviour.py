"""validate --kld."""

import json
import re
from dataclasses import replace

import pytest

from tests.calibrate.conftest import CHUNK, ONE_LAYER
from tests.support import synthetic_gguf
from tests.support.loopback_hub import LoopbackHub
from tests.support.perplexity import divergence_log, figure
from tests.support.programs import ingot

CHUNKS = 6


@pytest.fixture(scope="module")
def quantized(dense, tmp_path_factory):
    path = tmp_path_factory.mktemp("behaviour") / "q.gguf"
    ingot("quantize", dense.model, path, "Q3_K_S")
    return path


def validate(dense, *arguments, **options):
    flags = ("--kld", dense.text, "--kld-context", CHUNK, "--kld-chunks", CHUNKS, "-t", 1, "--json")
    result = ingot("validate", "--against", dense.model, *flags, *arguments, **options)
    return json.loads(result.stdout)["files"]


def codes(file):
    return [finding["code"] for finding in file["findings"] if finding["check"] == "behaviour"]


def llama_perplexity_log(dense, quantized):
    flags = ("-c", CHUNK, "-b", CHUNK, "--chunks", CHUNKS, "-t", 1)
    logits = quantized.with_suffix(".logits")
    return divergence_log(dense.model, quantized, dense.text, logits, *flags)


def test_it_agrees_with_llama_perplexity(dense, quantized):
    log = llama_perplexity_log(dense, quantized)
    ours, same = (file["behaviour"] for file in validate(dense, quantized, dense.model))
    assert ours["tokens"] == CHUNKS * (CHUNK // 2 - 1)
    for key, label, unit in [
        ("mean_kld", "Mean KLD", 1),
        ("top_token_agreement", "Same top p", 100),
        ("perplexity", "Mean PPL(Q)", 1),
        ("source_perplexity", "Mean PPL(base)", 1),
    ]:
        value, error = figure(log, label)
        assert unit * ours[key]["value"] == pytest.approx(value, abs=error / 4), key
        assert unit * ours[key]["standard_error"] == pytest.approx(error, rel=0.05), key
    for key, label in [
        ("kld_p99", "99.0%"),
        ("kld_p999", "99.9%"),
        ("max_kld", "Maximum"),
    ]:
        assert ours[key] == pytest.approx(
            float(re.search(rf"{label}\s+KLD:\s+(\S+)", log)[1]), rel=0.02
        )
    assert (same["max_kld"], same["top_token_agreement"]["value"]) == (0, 1)


def test_so_does_a_split_model_of_several_layers_of_experts(dense, tmp_path):
    design = replace(synthetic_gguf.EXPERTS, layers=3)
    experts = replace(dense, model=synthetic_gguf.write_model(tmp_path / "m.gguf", design, "F32"))
    ingot("quantize", experts.model, tmp_path / "q.gguf", "Q4_0", "--split-count", 2)
    first = tmp_path / "q-00001-of-00002.gguf"
    (file,) = validate(experts, first)
    theirs, _ = figure(llama_perplexity_log(experts, first), "Mean KLD")
    assert file["behaviour"]["mean_kld"]["value"] == pytest.approx(theirs, rel=0.05)


def test_limits_fail_the_file_that_passes_them(dense, quantized):
    limits = ("--max-kld", 0.001, "--min-top-agreement", 0.99)
    files = validate(dense, quantized, dense.model, *limits, expect=1)
    assert list(map(codes, files)) == [["large-divergence", "low-agreement"], []]


def test_a_file_that_cannot_run_is_reported_and_the_rest_are_measured(dense, quantized, tmp_path):
    unknown = synthetic_gguf.write_model(
        tmp_path / "unknown.gguf", replace(ONE_LAYER, architecture="novel")
    )
    tensors = synthetic_gguf.weights(ONE_LAYER)
    tensors["blk.0.ffn_up.weight"][0, 0] = float("nan")
    damaged = synthetic_gguf.write_model(tmp_path / "damaged.gguf", ONE_LAYER, "F32", tensors)
    files = validate(dense, unknown, damaged, quantized, expect=1)
    assert list(map(codes, files)) == [["does-not-run"], ["not-run"], []]
    assert "unknown model architecture" in files[0]["findings"][-1]["message"]
    assert files[2]["behaviour"]["mean_kld"]["value"] > 0


@pytest.mark.parametrize(
    ("flags", "env", "code", "words"),
    [
        ("--kld TEXT", {}, 2, "needs --against"),
        ("--against MODEL --max-kld 0.1", {}, 2, "need --kld"),
        ("--against MODEL --kld TEXT --min-top-agreement 90", {}, 2, "0.9 means 90%"),
        ("--against MODEL --kld TEXT --kld-context 2", {}, 2, "from 16"),
        ("--against MODEL --kld MODEL", {}, 1, "plain text"),
        ("--against MODEL --kld TEXT", {"TMPDIR": "absent"}, 3, "set TMPDIR"),
    ],
)
def test_what_cannot_be_measured_is_explained(dense, quantized, flags, env, code, words):
    paths = {"MODEL": dense.model, "TEXT": dense.text}
    arguments = [paths.get(word, word) for word in flags.split()]
    assert words in ingot("validate", quantized, *arguments, env=env, expect=code).stderr


def test_a_remote_source_is_read_once_and_gives_the_same_figures(dense, quantized, tmp_path):
    files = (quantized, dense.model)
    (tmp_path / "model.gguf").write_bytes(dense.model.read_bytes())
    with LoopbackHub() as hub:
        hub.publish("org/model", tmp_path)
        remote = validate(dense, *files, "--against", "hf://org/model/model.gguf", env=hub.env)
    assert hub.bytes_sent < 1.9 * dense.model.stat().st_size
    assert [file["behaviour"] for file in remote] == [
        file["behaviour"] for file in validate(dense, *files)
    ]
