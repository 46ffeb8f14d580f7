"""What the programs say: in JSON, in a log, and when a command is almost right."""

import contextlib
import json
import os
import re
import signal
import subprocess
import time
from dataclasses import replace

import gguf
import pytest

from tests.convert.families import plain_llama
from tests.support.loopback_hub import LoopbackHub
from tests.support.programs import BIN, failing_disk, ingot
from tests.support.synthetic_gguf import DENSE, write_hollow_model, write_model


@pytest.mark.parametrize(
    ("command", "exit_code"),
    [
        ("convert absent", 1),
        ("convert --no-such-flag", 2),
        ("quantize absent.gguf Q8_0", 1),
        ("calibrate absent.gguf -o out.gguf", 1),
        ("gguf show absent.gguf", 1),
        ("validate absent.gguf --against absent", 1),
    ],
)
def test_json_carries_the_error(tmp_path, command, exit_code):
    result = ingot(*command.split(), "--json", cwd=tmp_path, expect=exit_code)
    report = json.loads(result.stdout)
    assert (report["version"], report["error"]["exit_code"]) == (1, exit_code)
    assert f"error: {report['error']['message']}\n" in result.stderr
    assert report.get("passed") is (False if command.startswith("validate") else None)


def test_importance_of_another_model_with_the_same_shapes_is_a_warning_in_json_too(tmp_path):
    own, measured = plain_llama.write(tmp_path / "m"), tmp_path / "importance.gguf"
    other = plain_llama.write(
        tmp_path / "n", tensors={n: -v for n, v in plain_llama.weights().items()}
    )
    ingot("convert", own, "-o", tmp_path / "m.gguf")
    (tmp_path / "text").write_text("Some words. " * 100)
    flags = ("-f", tmp_path / "text", "-c", 32)
    ingot("calibrate", "-m", tmp_path / "m.gguf", "-o", measured, *flags)
    words = ("--imatrix", measured, "--outtype", "q4_0", "--json", "--quiet")
    assert json.loads(ingot("convert", own, *words).stdout)["warnings"] == []
    (warning,) = json.loads(ingot("convert", other, *words).stdout)["warnings"]
    assert "was measured on another model" in warning


def test_a_command_that_is_almost_right_names_the_right_one(tmp_path):
    model = plain_llama.write(tmp_path / "m")
    assert "--outtype q4_k_m" in ingot("convert", model, "q4_k_m", expect=2).stderr
    with LoopbackHub() as hub:
        hub.publish("org/model", model)
        for source in ("hf://org/model", model):
            said = ingot("quantize", source, "Q4_K_M", env=hub.env, expect=None).stderr
            assert f"convert {source} --outtype Q4_K_M" in said


def test_a_log_gets_progress_which_goes_on_from_where_it_stopped(tmp_path):
    design = replace(DENSE, layers=6, width=512, hidden=1024)
    source = write_model(tmp_path / "in.gguf", design)
    command = ("quantize", source, tmp_path / "out.gguf", "Q8_0", "1")
    ingot(*command, env=failing_disk("pwrite", 90, signal.SIGKILL), expect=-signal.SIGKILL)
    env = os.environ | failing_disk("pwrite", 4, signal.SIGSTOP)
    words = [BIN / command[0], *command[1:]]
    with subprocess.Popen(words, env=env, stderr=subprocess.PIPE, text=True) as process:
        os.waitid(os.P_PID, process.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
        time.sleep(5)
        process.send_signal(signal.SIGCONT)
        said = process.communicate()[1]
    assert int(re.search(r"^Q8_0: +(\d+)% of", said, re.M)[1]) > 50


def test_running_a_model_is_not_counted_in_bytes(tmp_path):
    (tmp_path / "text").write_text("Some words. " * 2000)
    words = [BIN / "calibrate", write_model(tmp_path / "in.gguf"), "-f", "text", "-o", "out"]
    screen, terminal = os.openpty()
    said = b""
    with subprocess.Popen(words, cwd=tmp_path, stderr=terminal), contextlib.suppress(OSError):
        os.close(terminal)
        while more := os.read(screen, 4096):
            said += more
    os.close(screen)
    assert (
        re.search(rb"\d%, layer \d of \d, \d+ of \d+ tokens, \d+:\d\d", said) and b"B/s" not in said
    )


@pytest.mark.parametrize("path", ["/home/ann/secret-7b", "./secret-7b", "~/secret", "C:\\secret"])
def test_a_cards_local_paths_do_not_reach_the_file(tmp_path, path):
    model = plain_llama.write(tmp_path / "m")
    (model / "README.md").write_text(f"---\nbase_model: ['{path}', org/base]\n---\n")
    ingot("convert", model, "-o", tmp_path / "m.gguf")
    assert b"secret" not in (tmp_path / "m.gguf").read_bytes().lower()
    fields = gguf.GGUFReader(tmp_path / "m.gguf").fields
    assert fields["general.base_model.count"].contents() == 1
    assert fields["general.base_model.0.name"].contents() == "Base"


@pytest.mark.ordinary_build
@pytest.mark.parametrize("is_rationed", [False, True])
def test_auto_leaves_vulkan_alone_where_gpus_are_handed_out(tmp_path, monkeypatch, is_rationed):
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    design = replace(DENSE, layers=16, width=2048, hidden=8192)
    source = write_hollow_model(tmp_path / "in.gguf", design)
    # The device is chosen before anything is written, so the run need get no further.
    env = failing_disk("pwrite", 0) | {"LD_DEBUG": "files"}
    env |= {"CUDA_VISIBLE_DEVICES": ""} if is_rationed else {}
    said = ingot("quantize", "--calibrate=off", source, "IQ3_S", 1, env=env, expect=3).stderr
    assert ("libvulkan" in said) != is_rationed
