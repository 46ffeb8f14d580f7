"""`publish` with the options of `convert` that change how the files are made."""

import json

import pytest
from gguf import GGUFReader

from tests.run.publish.conftest import write_llama
from tests.run.publish.test_folder import listed, publish
from tests.support.loopback_hub import LoopbackHub


def publish_remote(tmp_path, *flags):
    """Returns the files from small to large, each of which has been measured and listed."""
    with LoopbackHub() as hub:
        hub.publish("org/tiny", write_llama(tmp_path / "tiny", width=256))
        flags += ("--kld-chunks", 1, "--json")
        result = publish("hf://org/tiny", tmp_path / "out", *flags, env=hub.env)
    weights = (tmp_path / "tiny/model.safetensors").stat().st_size
    assert hub.bytes_sent < 2 * weights, "the source is fetched once"
    files = json.loads(result.stdout)["models"]
    card = (tmp_path / "out/README.md").read_text()
    for file in files:
        assert f"[{file['type']}]({file['file']})" in card and 0 < file["divergence"] < 2
    models = {name for name in listed(tmp_path / "out") if name.startswith("tiny-")}
    assert models == {file["file"] for file in files}
    return files


def test_full_calibration_reaches_every_type(tmp_path):
    small, large = publish_remote(
        tmp_path, "--outtype", "q4_k_m,q6_k", "--calibration-tokens", 1024, "--calibrate", "full"
    )
    assert small["divergence"] > 4 * large["divergence"]
    for file in (small, large):
        assert "quantize.feedback" in GGUFReader(tmp_path / "out" / file["file"]).fields
    assert "tiny.imatrix.gguf" in listed(tmp_path / "out")


@pytest.mark.parametrize("types", [(), ("--outtype", "q8_0")])
def test_size_targets_are_met_beside_any_types(tmp_path, types):
    files = publish_remote(tmp_path, "--target-size", "450K,600K", *types)
    assert len(files) == 2 + bool(types)
    for file, target in zip(files, (450e3, 600e3), strict=False):
        assert 0.9 * target < file["bytes"] <= target and file["type"].endswith("bpw")
    assert files[0]["divergence"] > files[1]["divergence"]
