"""Figures beside NumPy's, sampling, and checking while writing."""

import json
from dataclasses import replace

import gguf
import numpy as np
import pytest

from tests.support.gguf_edits import read_contents, write_contents
from tests.support.loopback_hub import LoopbackHub
from tests.support.programs import file_hash, ingot
from tests.support.synthetic_gguf import DENSE, weights, write_model


def report_of(*arguments, **options):
    return json.loads(ingot("validate", "--json", *arguments, **options).stdout)["files"][0]


@pytest.mark.parametrize(
    "device", ["cpu", pytest.param("vulkan", marks=pytest.mark.ordinary_build)]
)
def test_each_error_is_what_numpy_measures(sound, source, device):
    own, wanted = read_contents(sound), read_contents(source)
    tensors = report_of(sound, "--against", source, "--device", device)["tensors"]
    assert len(tensors) == len(own.tensors)
    for tensor in tensors:
        values, truth = (gguf.dequantize(*model.tensors[tensor["name"]]) for model in (own, wanted))
        error = np.linalg.norm(values.astype("f8") - truth) / np.linalg.norm(truth.astype("f8"))
        assert tensor["error"] == pytest.approx(error, rel=1e-4)


def test_padding_rows_and_tiny_weights_raise_no_alarm(tmp_path):
    tensors = weights(DENSE)
    tensors["token_embd.weight"][30:250] = 0
    tensors["output.weight"][30:250] *= 1e-20
    tensors["blk.0.ffn_up.weight"][256:] = 0
    tensors["blk.0.ffn_down.weight"][:, 256:] = 0
    tensors["blk.1.attn_k.weight"][:100] *= 1e-6
    source = write_model(tmp_path / "in.gguf", tensors=tensors)
    ingot("quantize", "--validate", source, tmp_path / "q-{ftype}.gguf", "F16,Q8_0,Q4_K_M,Q2_K")
    files = list(tmp_path.glob("q-*"))
    ingot("validate", "--strict", source, *files)
    ingot("validate", "--strict", *files, "--against", source)


def test_a_sample_of_a_remote_file_costs_a_small_share_and_finds_a_swap(tmp_path):
    (tmp_path / "repo").mkdir()
    design = replace(DENSE, layers=1, width=1024, hidden=16384)
    source = write_model(tmp_path / "repo/source.gguf", design, dtype="F16")
    ingot("quantize", source, tmp_path / "good.gguf", "Q8_0")
    model = read_contents(tmp_path / "good.gguf")
    up, gate = "blk.0.ffn_up.weight", "blk.0.ffn_gate.weight"
    model.tensors[up], model.tensors[gate] = model.tensors[gate], model.tensors[up]
    size = write_contents(tmp_path / "repo/bad.gguf", model).stat().st_size + source.stat().st_size
    with LoopbackHub() as hub:
        hub.publish("org/model", tmp_path / "repo")
        names = ("hf://org/model/bad.gguf", "--against", "hf://org/model/source.gguf")
        report = report_of(*names, "--sample", env=hub.env, expect=1)
    assert {item["subject"] for item in report["findings"] if item["code"] == "swapped-tensor"} == {
        up,
        gate,
    }
    assert 0.01 <= report["checked_share"] < 0.03
    assert hub.bytes_sent < 0.04 * size


def test_validate_while_writing_changes_no_byte(source, tmp_path):
    ingot("quantize", "--validate", source, tmp_path / "checked.gguf", "Q4_K_M")
    ingot("quantize", source, tmp_path / "plain.gguf", "Q4_K_M")
    assert file_hash(tmp_path / "checked.gguf") == file_hash(tmp_path / "plain.gguf")


def test_validate_while_writing_fails_before_the_rename(source, tmp_path):
    output = tmp_path / "out.gguf"
    output.write_bytes(b"earlier")
    override = ("--override-kv", "llama.block_count=int:3")
    said = ingot("quantize", "--validate", *override, source, output, "Q8_0", expect=1).stderr
    assert "failed validation" in said
    assert "blk.2.attn_q.weight" in said
    assert output.read_bytes() == b"earlier"
    assert list(tmp_path.iterdir()) == [output]
