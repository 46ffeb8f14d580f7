"""Calibration of real models, and of sources that are not local GGUF files."""

import json

import pytest

from tests.calibrate.imatrix_oracle import TEXT, read_importance
from tests.support import real_models, tiny_models
from tests.support.loopback_hub import LoopbackHub
from tests.support.programs import file_hash, ingot


@pytest.fixture(scope="module")
def checkpoint(tmp_path_factory):
    folder = tmp_path_factory.mktemp("checkpoint")
    tiny_models.save_model(tiny_models.Case("llama", "LlamaForCausalLM"), folder)
    return folder


@pytest.mark.parametrize("has_text", [False, True])
def test_a_folder_a_repo_and_a_gguf_give_the_same_file(checkpoint, tmp_path, has_text):
    (tmp_path / "text.txt").write_text(TEXT)
    flags = ("-f", tmp_path / "text.txt", "-c", 64, "-t", 1) if has_text else ()
    ingot("convert", checkpoint, "-o", tmp_path / "m.gguf", "--outtype", "f32")
    out = tmp_path / "out"
    out.mkdir()
    with LoopbackHub() as hub:
        hub.publish("org/model", checkpoint)
        for name, source in enumerate([checkpoint, "hf://org/model", tmp_path / "m.gguf"]):
            ingot("calibrate", source, "-o", out / f"{name}.gguf", *flags, env=hub.env)
    assert len(list(out.iterdir())) == 3
    assert len({file_hash(path) for path in out.iterdir()}) == 1


def test_smollm_runs_through_its_template_and_shows_its_outlier_channels(tmp_path):
    folder, saved = real_models.checkpoint(real_models.SMOLLM), tmp_path / "i.gguf"
    flags = ("--outtype", "q4_k_m", "-o", tmp_path / "q.gguf", "--save-imatrix", saved)
    report = json.loads(ingot("convert", folder, *flags, "--validate", "--json").stdout)
    assert report["outputs"][0]["calibration"] == "quick"
    assert "as a chat" in ingot("gguf", "show", tmp_path / "q.gguf").stdout
    # This one channel carries the first token's massive activation. Its share of the importance
    # once made --validate judge the whole tensor by a few weights.
    sums, _ = read_importance(saved)["blk.11.ffn_down.weight"]
    assert sums.max() > 0.5 * sums.sum()
