"""The main job on real models, from the Hub to text from llama.cpp."""

import os
from xml.etree import ElementTree

import pytest
import yaml

from tests.support import real_models
from tests.support.loopback_hub import LoopbackHub
from tests.support.programs import BIN, ROOT, file_hash, ingot, llama, run

# A prompt that any sound quantization of both models continues in one way.
PROMPT, CONTINUATION = "Monday, Tuesday, Wednesday,", "Thursday"


@pytest.mark.parametrize(
    ("repo", "exact"), [(real_models.SMOLLM, "bf16"), (real_models.GPT2, "f32")]
)
def test_a_remote_model_becomes_quants_that_write_sense(tmp_path, repo, exact):
    folder = real_models.checkpoint(repo)
    with LoopbackHub() as hub:
        hub.publish(repo, folder)
        outputs = (
            "--outtype",
            f"{exact},f16,q4_0,q4_k_m",
            "--outfile",
            tmp_path / "m-{ftype}.gguf",
        )
        ingot("convert", "--remote", repo, "--validate", *outputs, env=hub.env)
    assert hub.bytes_sent <= 1.03 * (folder / "model.safetensors").stat().st_size

    files = [tmp_path / f"m-{kind}.gguf" for kind in ("f16", "q4_0", "q4_k_m")]
    for file in files:
        settings = (
            "-n",
            6,
            "--temp",
            0,
            "-t",
            1,
            "-c",
            64,
            "-no-cnv",
            "--no-warmup",
            "-fit",
            "off",
        )
        assert CONTINUATION in llama("completion", "-m", file, "-p", PROMPT, *settings).stdout
    ingot("validate", "--strict", *files, "--against", folder)

    ingot("quantize", tmp_path / f"m-{exact}.gguf", tmp_path / "two-steps.gguf", "Q4_K_M", 3)
    assert file_hash(tmp_path / "two-steps.gguf") == file_hash(files[-1])


def test_the_example_workflow_runs_the_pipeline_on_a_real_repo(tmp_path):
    workflow = yaml.safe_load((ROOT / "docs/examples/github-actions.yml").read_text())
    inputs = workflow[True]["workflow_dispatch"]["inputs"]  # YAML reads the key `on` as true
    (step,) = [step for step in workflow["jobs"]["quantize"]["steps"] if "env" in step]
    env = {
        "MODEL": inputs["model"]["default"],
        "TYPES": inputs["types"]["default"],
        "RUNNER_TEMP": str(tmp_path / "a space & more"),
        "INGOT_PROGRAMS": f"{BIN}{os.sep}",
    }
    # Running the files would take a minute; tests/run/publish does so on a small model.
    run("bash", "-ec", step["run"] + " --no-kld", env=env, cwd=ROOT)
    folder = tmp_path / "a space & more/quants"
    lines = run("sha256sum", "-c", "SHA256SUMS", cwd=folder).stdout.splitlines()
    assert lines[:3] == [
        f"SmolLM2-135M-Instruct-{kind}.gguf: OK" for kind in ("BF16", "Q4_K_M", "Q8_0")
    ]
    suites = ElementTree.parse(folder / "report.xml").getroot()
    assert [suite.get("failures") for suite in suites] == ["0"] * 3
    assert "error-by-layer" in (folder / "report.html").read_text()


def test_a_failed_pipeline_leaves_no_checksums(tmp_path):
    (tmp_path / "SHA256SUMS").write_text("of an earlier run")
    env = {"INGOT_PROGRAMS": f"{BIN}{os.sep}"}
    run(ROOT / "scripts/pipeline.sh", tmp_path / "absent", tmp_path, env=env, expect=1)
    assert [path for path in tmp_path.rglob("*") if path.is_file()] == []
