"""Importance files, and the importance that the head gets without one."""

from dataclasses import replace

import numpy as np
import pytest

from tests.quantize.comparing import decoded, keys_of, planned, refusal
from tests.support import synthetic_gguf as synthetic
from tests.support.programs import file_hash, ingot, llama
from tests.support.synthetic_gguf import DENSE, EXPERTS, importance, write_importance

OFF = "--calibrate=off"
DOWN = "blk.1.ffn_down.weight"


def quantized(folder, source, *flags):
    ingot("quantize", "--pure", *flags, source, folder / "out.gguf", "Q3_K_S")
    return decoded(folder / "out.gguf")


def weighted_error(values, source, weights):
    return float((np.square(values - source) * weights).sum())


def weighted_names(*arguments):
    tensors = planned(*arguments, "Q4_0")["tensors"]
    return {tensor["name"] for tensor in tensors if tensor["has_importance"]}


@pytest.mark.parametrize("name", ["i.gguf", "i.dat"])
def test_each_expert_is_encoded_by_its_own_importance(tmp_path, name):
    source = synthetic.write_model(tmp_path / "in.gguf", EXPERTS)
    tensor = "blk.1.ffn_up_exps.weight"
    means = {key: values**3 for key, values in importance(EXPERTS).items()}
    values = quantized(tmp_path, source, "--imatrix", write_importance(tmp_path / name, means))
    plain, exact = quantized(tmp_path, source)[tensor], decoded(source)[tensor]
    for expert, weights in enumerate(means[tensor]):
        error = weighted_error(values[tensor][expert], exact[expert], weights)
        assert error < 0.7 * weighted_error(plain[expert], exact[expert], weights)


def test_both_forms_that_llama_imatrix_writes_are_read(tmp_path, dense):
    (tmp_path / "text.txt").write_text("Pack my box with five dozen liquor jugs. " * 8)
    results = []
    for form in ("gguf", "dat"):
        flags = ["-c", 64, "--chunks", 2, "-t", 1, "--process-output", "--output-format", form]
        path = tmp_path / f"i.{form}"
        llama("imatrix", "-m", dense, "-f", tmp_path / "text.txt", "-o", path, *flags)
        results.append(quantized(tmp_path, dense, "--imatrix", path))
        keys = keys_of(tmp_path / "out.gguf")
        assert keys["quantize.imatrix.entries_count"][1] == 15
        assert keys["quantize.imatrix.chunks_count"][1] == 2
        assert str(tmp_path).encode() not in (tmp_path / "out.gguf").read_bytes()
    np.testing.assert_equal(*results)


def test_where_the_file_lies_does_not_change_the_output(tmp_path, dense):
    hashes = set()
    for folder, dataset in ((tmp_path / "a", "/data/wiki.txt"), (tmp_path / "bb", r"C:\wiki.txt")):
        folder.mkdir()
        path = write_importance(folder / "i.gguf", importance(DENSE), dataset)
        ingot("quantize", "--imatrix", path, dense, folder / "out.gguf", "Q4_0")
        hashes.add(file_hash(folder / "out.gguf"))
    assert len(hashes) == 1


def test_an_unseen_expert_gets_uniform_importance_and_a_notice(tmp_path):
    source = synthetic.write_model(tmp_path / "in.gguf", EXPERTS)
    means, path, hashes = importance(EXPERTS), tmp_path / "i.gguf", set()
    for value in (0, 1):
        means["blk.0.ffn_down_exps.weight"][2] = value
        write_importance(path, means)
        said = ingot("quantize", "--imatrix", path, source, tmp_path / "out.gguf", "Q2_K").stderr
        assert ("uniform importance: 1, such as in blk.0.ffn_down_exps" in said) == (value == 0)
        hashes.add(file_hash(tmp_path / "out.gguf"))
    assert len(hashes) == 1


def test_pruned_layers_keep_their_own_importance(tmp_path, dense):
    flags = ["--imatrix", write_importance(tmp_path / "i.gguf", importance(DENSE))]
    pruned = quantized(tmp_path, dense, *flags, "--prune-layers", "0")["blk.0.ffn_down.weight"]
    np.testing.assert_equal(pruned, quantized(tmp_path, dense, *flags)[DOWN])


def test_fragments_select_which_tensors_get_importance(tmp_path, dense):
    flags = ["--imatrix", write_importance(tmp_path / "i.gguf", importance(DENSE)), dense]
    assert weighted_names(*flags) == {*importance(DENSE), "output.weight"}
    assert weighted_names("--include-weights", "1.ffn_down", *flags) == {DOWN, "output.weight"}
    excluded = ["--exclude-weights=attn", "--exclude-weights=output", "--exclude-weights=blk.0"]
    assert weighted_names(*excluded, *flags) == {
        DOWN,
        "blk.1.ffn_up.weight",
        "blk.1.ffn_gate.weight",
    }
    assert "did you mean ffn_down?" in refusal(tmp_path, "--include-weights=fn_dwn", *flags, "Q4_0")
    assert "not both" in refusal(
        tmp_path, "--include-weights=a", *excluded, *flags, "Q4_0", expect=2
    )


@pytest.mark.parametrize(("tied", "head"), [(False, "output.weight"), (True, "token_embd.weight")])
def test_the_head_is_weighed_by_the_final_norm(tmp_path, tied, head):
    design = synthetic.Design("falcon", layers=1, tied=tied)
    tensors = synthetic.weights(design)
    tensors["output_norm.weight"][::16] = 30
    tensors["output_norm.bias"][5::16] = -30
    source = synthetic.write_model(tmp_path / "in.gguf", design, tensors=tensors)
    assert weighted_names(source, OFF) == {head}
    exact, weighed = decoded(source)[head], quantized(tmp_path, source, OFF)[head]
    plain = quantized(tmp_path, source, OFF, "--exclude-weights", head)[head]
    for part in ("weight", "bias"):
        weights = np.square(tensors[f"output_norm.{part}"])
        assert weighted_error(weighed, exact, weights) < 0.7 * weighted_error(plain, exact, weights)


@pytest.mark.parametrize(
    ("means", "words"),
    [
        (
            importance(replace(DENSE, width=512)),
            "512 values for blk.0.attn_q.weight, which needs 256",
        ),
        (importance(replace(DENSE, layers=3)), "covers 3 layers, not 2"),
        (importance(replace(DENSE, layers=1)), "covers 1 layers, not 2"),
        ({f"{key}2": value for key, value in importance(DENSE).items()}, "this model lacks"),
        (importance(DENSE) | {DOWN: np.full((1, 512), np.inf, "f4")}, f"of {DOWN} holds inf"),
        (importance(DENSE) | {DOWN: np.full((1, 512), -1, "f4")}, f"of {DOWN} holds -1"),
    ],
)
@pytest.mark.parametrize("name", ["i.gguf", "i.dat"])
def test_a_file_that_does_not_fit_is_refused(tmp_path, dense, name, means, words):
    write_importance(tmp_path / name, means)
    message = refusal(tmp_path, "--imatrix", name, dense, "out.gguf", "Q4_0")
    assert name in message and words in message


@pytest.mark.parametrize("name", ["i.gguf", "i.dat"])
def test_a_truncated_file_is_refused(tmp_path, dense, name):
    content = write_importance(tmp_path / name, importance(DENSE)).read_bytes()
    for size in (0, 3, 11, 40, 1000, len(content) // 2, len(content) - 33):
        (tmp_path / name).write_bytes(content[:size])
        assert name in refusal(tmp_path, "--imatrix", name, dense, "out.gguf", "Q4_0")


def test_other_files_are_not_taken_for_importance(tmp_path, dense):
    (tmp_path / "text.txt").write_text("The calibration text itself.")
    assert "an importance file" in refusal(tmp_path, "--imatrix", "text.txt", dense, "Q4_0")
    assert "holds no importance" in refusal(tmp_path, "--imatrix", dense, dense, "Q4_0")


def test_the_lowest_types_need_importance_for_every_matrix(tmp_path, dense):
    assert "pass --imatrix" in refusal(tmp_path, OFF, dense, "out.gguf", "IQ2_XS")
    assert "warning: IQ2_XS makes" in ingot("quantize", OFF, "--dry-run", dense, "IQ2_XS").stderr
    means = importance(DENSE)
    del means[DOWN]
    flags = ["--imatrix", write_importance(tmp_path / "i.gguf", means), dense, "out.gguf"]
    assert f"makes {DOWN} Q2_K" in refusal(tmp_path, *flags, "Q2_K_S")
    said = ingot("quantize", *flags, "Q2_K", cwd=tmp_path).stderr
    assert f"lacks 1 of the model's matrices, such as {DOWN}" in said


def test_the_importance_file_is_never_overwritten(tmp_path, dense):
    path = write_importance(tmp_path / "i.gguf", importance(DENSE))
    before = file_hash(path)
    assert ingot("quantize", "--imatrix", path, dense, path, "Q4_0", expect=None).returncode != 0
    assert file_hash(path) == before
