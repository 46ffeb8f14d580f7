"""What `calibrate` measures, against llama-imatrix and NumPy, and how it fails."""

import json
import re
from dataclasses import replace

import gguf
import numpy as np
import pytest

from tests.calibrate.conftest import CHUNK, ONE_LAYER, calibrate, write_text
from tests.convert.families import plain_llama
from tests.support import synthetic_gguf
from tests.support.programs import file_hash, ingot, llama
from tests.support.synthetic_calibration import (
    coefficients_of,
    exact_coefficients,
    read_factors,
    read_tensors,
)

MIXED = replace(synthetic_gguf.EXPERTS, layers=1, tied=True)


@pytest.fixture(scope="module")
def experts(tmp_path_factory):
    return calibrate(tmp_path_factory.mktemp("experts"), MIXED, chunks=8)


def divergence(calibrated, *files):
    text = write_text(files[0].with_suffix(".txt"), 8 * CHUNK, seed=1)
    flags = ("--kld", text, "--kld-context", CHUNK, "--json", "-t", 1, "--device", "cpu")
    report = json.loads(ingot("validate", *files, "--against", calibrated.model, *flags).stdout)
    return [file["behaviour"]["mean_kld"]["value"] for file in report["files"]]


@pytest.mark.parametrize("name", ["dense", "experts"])
def test_the_importance_is_llama_imatrixs(name, request, tmp_path):
    calibrated = request.getfixturevalue(name)
    chunks = calibrated.report["tokens"] // CHUNK
    flags = ("-c", CHUNK, "-b", CHUNK, "--chunks", chunks, "-t", 1, "--process-output")
    path = tmp_path / "theirs.gguf"
    llama(
        "imatrix", "-m", calibrated.model, "-f", calibrated.text, *flags, "-o", path, "-fit", "off"
    )
    theirs = {
        name: data
        for name, data in read_tensors(path).items()
        if "gate_inp" not in name and name.endswith((".in_sum2", ".counts"))
    }
    ours = read_tensors(calibrated.plain)
    assert set(ours) == set(theirs)
    for name, values in theirs.items():
        # Our weights are rounded to BF16, which moves a few tokens from expert to expert.
        assert np.linalg.norm(ours[name].ravel() - values.ravel()) < 0.03 * np.linalg.norm(values)


def test_llama_quantize_reads_the_plain_file(experts, tmp_path):
    llama("quantize", "--imatrix", experts.plain, experts.model, tmp_path / "q.gguf", "Q2_K_S", 1)
    keys = gguf.GGUFReader(tmp_path / "q.gguf").fields
    assert keys["quantize.imatrix.entries_count"].contents() == len(read_tensors(experts.plain)) / 2
    assert keys["quantize.imatrix.dataset"].contents() == "text.txt"


def test_a_factor_is_that_of_the_shrunk_hessian(dense):
    """The first layer's input follows from the embeddings alone."""
    tokens = np.array([1, 259, *(3 + byte for byte in dense.text.read_bytes())])[: 8 * CHUNK]
    tokens[::CHUNK] = 1
    weights = synthetic_gguf.weights(ONE_LAYER)
    rows = weights["token_embd.weight"][tokens].astype("f8")
    rows *= weights["blk.0.attn_norm.weight"] / np.sqrt(np.mean(rows**2, 1, keepdims=True) + 1e-5)
    importance = (rows**2).sum(axis=0)
    rows = np.delete(rows, np.s_[4 * CHUNK : 5 * CHUNK], axis=0)  # the chunk that is held back
    hessian = rows.T @ rows
    diagonal = np.diag(hessian)
    said = float(re.search(r"attn_.\.weight: feedback; shrunk by ([\d.]+\d)", dense.said)[1])
    odds = 4 * 2.5 ** np.arange(-5.0, 6) * 256 / len(rows)
    shrinkage = min(np.maximum(odds / (1 + odds), 0.02), key=lambda level: abs(level - said))
    shrunk = (1 - shrinkage) * hessian + np.diag(shrinkage * diagonal + 1e-4 * diagonal.mean())

    keys = gguf.GGUFReader(dense.file).fields
    owners = {
        keys[key].contents() for key in keys if key.startswith("calibration.input_of.blk.0.attn")
    }
    (owner,) = owners
    factor = read_factors(dense.file, owner)[0]
    panels = importance[factor.order].reshape(-1, 32).sum(axis=1)
    np.testing.assert_allclose(panels, np.sort(importance.reshape(-1, 32).sum(1))[::-1], rtol=2e-3)
    exact = exact_coefficients(shrunk, factor.order)
    assert np.linalg.norm(coefficients_of(factor) - exact) < 0.04 * np.linalg.norm(exact)


def test_the_report_counts_shared_inputs_once(dense):
    expected = {"version": 1, "tokens": 8 * CHUNK, "passes": 1, "inputs": 5, "factors": 5}
    expected |= {"sensitivities": 0, "bytes": dense.file.stat().st_size}
    assert {key: dense.report[key] for key in expected} == expected
    assert gguf.GGUFReader(dense.file).fields["general.type"].contents() == "calibration"


def test_activations_on_disk_give_the_same_file(dense, tmp_path):
    tight = calibrate(tmp_path, ONE_LAYER, "--memory", "2MiB")
    assert "and 0 B is left for activations" in tight.said
    assert file_hash(tight.file) == file_hash(dense.file)


def test_each_expert_and_a_tied_head_have_their_own_factor(experts):
    factors = read_factors(experts.file, "blk.0.ffn_down_exps.weight")
    assert list(factors) == list(range(MIXED.experts))
    assert len({factor.panels.tobytes() for factor in factors.values()}) == len(factors) > 1
    assert list(read_factors(experts.file, "token_embd.weight")) == [0]


def test_too_few_tokens_give_importance_alone(tmp_path):
    few = calibrate(tmp_path, ONE_LAYER, "-c", 48, chunks=2)
    assert read_factors(few.file, "blk.0.ffn_down.weight") == {}
    result = ingot(
        "quantize", "--imatrix", few.file, few.model, tmp_path / "q.gguf", "Q4_0", "--json"
    )
    tensors = {
        tensor["name"]: tensor for tensor in json.loads(result.stdout)["outputs"][0]["tensors"]
    }
    assert tensors["blk.0.ffn_up.weight"]["has_feedback"]
    assert tensors["blk.0.ffn_down.weight"]["has_importance"]
    assert not tensors["blk.0.ffn_down.weight"]["has_feedback"]


def test_its_feedback_lowers_the_divergence(dense, tmp_path):
    plain, fed = tmp_path / "plain.gguf", tmp_path / "fed.gguf"
    ingot("quantize", "--imatrix", dense.plain, dense.model, plain, "Q3_K_M")
    ingot("quantize", "--imatrix", dense.file, dense.model, fed, "Q3_K_M")
    without, with_feedback = divergence(dense, plain, fed)
    assert with_feedback < 0.8 * without


@pytest.mark.parametrize("choice", [["Q4_0"], ["--target-bpw", 7]])
def test_convert_gives_what_quantize_gives(dense, tmp_path, choice):
    folder, source = plain_llama.write(tmp_path / "model"), tmp_path / "f32.gguf"
    ingot("convert", folder, "--outtype", "f32", "--outfile", source)
    sizes = ("-c", 64, "--chunks", 2, "-t", 1)
    ingot("calibrate", source, "-f", dense.text, *sizes, "-o", tmp_path / "calib")
    one, two, flags = (
        tmp_path / "one.gguf",
        tmp_path / "two.gguf",
        ("--imatrix", tmp_path / "calib"),
    )
    ingot("convert", folder, *flags, "--outfile", one, *["--outtype"] * (len(choice) == 1), *choice)
    ingot("quantize", *flags, source, two, *choice)
    assert gguf.GGUFReader(one).fields["quantize.feedback"].contents()
    assert file_hash(one) == file_hash(two)


def test_a_text_as_windows_saves_it_gives_the_same_file(dense, tmp_path):
    lines = dense.text.read_text()[:60] + "\n" + dense.text.read_text()[60:120] + "\n"
    hashes = set()
    for content in (lines.encode(), lines.replace("\n", "\r\n").encode("utf-16")):
        (tmp_path / "text.txt").write_bytes(content)
        flags = ("-f", tmp_path / "text.txt", "-c", 96, "-t", 1)
        ingot("calibrate", dense.model, *flags, "-o", tmp_path / "out")
        hashes.add(file_hash(tmp_path / "out"))
    assert len(hashes) == 1


@pytest.mark.parametrize(
    ("flags", "code", "words"),
    [
        ("MODEL -f short.txt -o out", 2, "too few tokens for one chunk"),
        ("MODEL -f MODEL -o out", 1, "plain text"),
        ("MODEL -f absent.txt -o out", 1, "absent.txt"),
        ("TEXT -f TEXT -o out", 1, "GGUF"),
        ("MODEL -f TEXT -o MODEL", 1, "never overwritten"),
        ("MODEL -f TEXT -o out --save-imatrix TEXT", 1, "never overwritten"),
        ("MODEL -f TEXT -o short.txt/out", 1, "cannot create"),
        ("MODEL -f TEXT -o out -c 4", 2, "--ctx-size is from 16"),
        ("MODEL -f TEXT", 2, "an output (-o)"),
        ("MODEL -o out --chunks 2", 2, "need a text (-f)"),
        ("MODEL -o MODEL", 1, "never overwritten"),
    ],
)
def test_bad_input_is_named_and_leaves_nothing(dense, tmp_path, flags, code, words):
    (tmp_path / "short.txt").write_text("short")
    paths = {"MODEL": dense.model, "TEXT": dense.text}
    arguments = [paths.get(word, word) for word in flags.split()]
    assert words in ingot("calibrate", *arguments, expect=code, cwd=tmp_path).stderr
    assert [path.name for path in tmp_path.iterdir()] == ["short.txt"]


def test_a_model_that_overflows_is_refused(dense, tmp_path):
    tensors = synthetic_gguf.weights(ONE_LAYER)
    tensors["blk.0.ffn_norm.weight"] *= 1e18
    model = synthetic_gguf.write_model(tmp_path / "m.gguf", ONE_LAYER, "F32", tensors)
    flags = ("-f", dense.text, "--chunks", 1, "-t", 1, "-o", tmp_path / "out")
    assert "is NaN or overflows in layer 0" in ingot("calibrate", model, *flags, expect=1).stderr
    assert list(tmp_path.iterdir()) == [model]


def test_no_library_is_loaded_to_run_or_factor(dense, tmp_path):
    target = tmp_path / "q.gguf"
    for command in [
        ("quantize", "--imatrix", dense.file, "--target-bpw", 4, dense.model, target),
        ("validate", target, "--against", dense.model),
        ("calibrate", dense.model, "-f", dense.text, "--device=cpu", "-o", tmp_path / "c"),
    ]:
        loaded = ingot(*command, env={"LD_DEBUG": "files"}).stderr
        assert "file=libc.so" in loaded
        assert not [word for word in ("libllama", "libggml", "lapack", "blas") if word in loaded]
