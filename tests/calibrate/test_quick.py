"""Quick calibration, the default: what it measures, and that its bytes never vary."""

import json
import re
import signal
from dataclasses import replace

import gguf
import numpy as np
import pytest

from tests.calibrate.imatrix_oracle import (
    LEAST_VECTORS,
    check_quick_calibration,
    measure,
    read_importance,
)
from tests.support import synthetic_gguf
from tests.support.loopback_hub import LoopbackHub
from tests.support.programs import failing_disk, file_hash, ingot, llama
from tests.support.synthetic_gguf import DENSE, EXPERTS, HYBRID, write_model

# Enough weights that the forward pass is saved several times on the way.
DEEP = replace(DENSE, layers=12, width=1024, hidden=1024, heads=16, value_heads=16)
DESIGNS = {"dense": DENSE, "experts": EXPERTS, "hybrid": HYBRID}


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("quick")
    designs = DESIGNS | {"deep": DEEP}
    return {name: write_model(folder / f"{name}.gguf", design) for name, design in designs.items()}


def keys_of(path):
    return {name: field.contents() for name, field in gguf.GGUFReader(path).fields.items()}


def data_of(path):
    return {tensor.name: tensor.data.tobytes() for tensor in gguf.GGUFReader(path).tensors}


def with_template(source, target, template):
    ingot("gguf", "set", source, "tokenizer.chat_template", template, "-o", target)
    return target


@pytest.mark.parametrize("name", DESIGNS)
def test_the_importance_is_llama_imatrixs(name, tmp_path):
    check_quick_calibration(write_model(tmp_path / "m.gguf", DESIGNS[name], "F32"))


@pytest.mark.parametrize("name", DESIGNS)
def test_every_device_and_thread_count_gives_the_same_bytes(models, name, tmp_path):
    devices = ingot("quantize", "--version").stdout.split("Devices:")[1].split()
    hashes = set()
    for device, threads in [*((device, 2) for device in devices), ("cpu", 1), ("auto", 7)]:
        ingot("quantize", "--device", device, models[name], tmp_path / "q.gguf", "Q4_0", threads)
        hashes.add(file_hash(tmp_path / "q.gguf"))
    assert len(hashes) == 1


def test_only_outputs_under_eight_bits_are_calibrated(models, tmp_path):
    def calibrations(*words):
        result = ingot("quantize", "--json", models["dense"], tmp_path / "{ftype}.gguf", *words)
        assert result.stderr == ""
        return [output["calibration"] for output in json.loads(result.stdout)["outputs"]]

    assert calibrations("Q8_0", "--tensor-type", "attn_q=q4_0") == ["quick"]
    assert calibrations("Q4_0", "--calibrate", "off") == ["off"]
    assert calibrations("Q8_0") == ["off"]
    alone = file_hash(tmp_path / "q8_0.gguf")
    assert calibrations("IQ1_S,Q6_K,Q8_0,F16") == ["quick", "quick", "off", "off"]
    assert file_hash(tmp_path / "q8_0.gguf") == alone
    keys = keys_of(tmp_path / "iq1_s.gguf")
    assert (keys["quantize.calibration"], keys["quantize.calibration.text"]) == (
        "quick",
        "Ingot's own",
    )
    assert keys["quantize.calibration.tokens"] >= LEAST_VECTORS


def test_a_file_made_again_without_calibration_does_not_claim_any(models, tmp_path):
    first, again = tmp_path / "first.gguf", tmp_path / "again.gguf"
    ingot("quantize", models["dense"], first, "Q6_K")
    ingot("quantize", first, again, "COPY")
    assert "quantize.calibration" in keys_of(again)
    ingot("quantize", "--allow-requantize", "--calibrate", "off", first, again, "Q4_0")
    assert not [key for key in keys_of(again) if "calibration" in key]


@pytest.mark.parametrize("name", DESIGNS)
def test_the_saved_importance_gives_the_same_tensors_and_suits_llama_quantize(
    models, name, tmp_path
):
    source, saved = models[name], tmp_path / "i.gguf"
    ingot("quantize", "--save-imatrix", saved, source, tmp_path / "a.gguf", "IQ3_XXS")
    ingot("quantize", "--imatrix", saved, source, tmp_path / "b.gguf", "IQ3_XXS")
    assert data_of(tmp_path / "a.gguf") == data_of(tmp_path / "b.gguf")
    ingot("calibrate", source, "-o", tmp_path / "alone.gguf")
    assert file_hash(tmp_path / "alone.gguf") == file_hash(saved)
    llama("quantize", "--imatrix", saved, source, tmp_path / "c.gguf", "Q2_K_S", 1)
    assert keys_of(tmp_path / "c.gguf")["quantize.imatrix.entries_count"] == len(
        read_importance(saved)
    )


def test_a_tied_head_gets_importance(models):
    importance, bare = measure(models["hybrid"])
    assert "token_embd.weight" in importance and bare == []


def test_an_expert_that_no_token_chose_gets_what_it_would_have_seen(tmp_path):
    """Against a model whose router sends every token to that expert."""

    def means(favoured):
        design = replace(EXPERTS, layers=1)
        tensors = synthetic_gguf.weights(design)
        # Every token has a large first value, and the router looks at nothing else.
        tensors["token_embd.weight"][:, 0] = 100 * np.abs(tensors["token_embd.weight"]).max()
        tensors["blk.0.ffn_norm.weight"][0] = 1e-3
        tensors["blk.0.ffn_gate_inp.weight"][:] = 0
        tensors["blk.0.ffn_gate_inp.weight"][favoured, 0] = 100
        importance, _ = measure(write_model(tmp_path / "m.gguf", design, "F32", tensors))
        sums, counts = importance["blk.0.ffn_down_exps.weight"]
        return sums / counts, counts.ravel()

    (first, first_counts), (last, last_counts) = means([0, 1]), means([2, 3])
    assert (first_counts[2:] == LEAST_VECTORS).all() and (last_counts[2:] > LEAST_VECTORS).all()
    np.testing.assert_allclose(first, last, rtol=1e-4)
    assert not np.allclose(first[2], first[3], rtol=0.1, atol=0)


def test_the_text_goes_through_the_chat_template(models, tmp_path):
    template = "{{ strftime_now('%H') }}{% for m in messages %}<s>{{ m.content }}{% endfor %}"
    source = with_template(models["dense"], tmp_path / "chat.gguf", template)
    for zone in ("UTC", "XXX-11"):
        ingot("quantize", source, tmp_path / f"{zone}.gguf", "Q4_0", env={"TZ": zone})
    ingot("quantize", models["dense"], tmp_path / "plain.gguf", "Q4_0")
    assert file_hash(tmp_path / "UTC.gguf") == file_hash(tmp_path / "XXX-11.gguf")
    assert "chat" in keys_of(tmp_path / "UTC.gguf")["quantize.calibration.text"]
    assert data_of(tmp_path / "UTC.gguf") != data_of(tmp_path / "plain.gguf")


@pytest.mark.parametrize(
    "template",
    [
        "{{ raise_exception('no') }}",
        "{% macro again() %}{{ again() }}{% endmacro %}{{ again() }}",
        "{% set n = namespace(s='x') %}"
        "{% for i in range(64) %}{% set n.s = n.s + n.s %}{% endfor %}",
        "{{ 'ignores the messages' }}",
    ],
)
def test_a_template_that_gives_no_chat_is_left_out(models, tmp_path, template):
    source = with_template(models["dense"], tmp_path / "chat.gguf", template)
    ingot("quantize", source, tmp_path / "q.gguf", "Q4_0")
    assert keys_of(tmp_path / "q.gguf")["quantize.calibration.text"] == "Ingot's own"


def test_a_model_that_cannot_be_run_says_why_in_one_line(models, tmp_path):
    unknown = tmp_path / "unknown.gguf"
    ingot("gguf", "set", models["dense"], "general.architecture", "novel", "-o", unknown)
    for source, flags, reason in [
        (unknown, (), "unknown model architecture: 'novel'"),
        (models["dense"], ("--part", "1/1"), "a part reads only some of it"),
    ]:
        result = ingot("quantize", "--json", *flags, source, tmp_path / "q.gguf", "Q4_0")
        [line] = [line for line in result.stderr.splitlines() if "calibrat" in line]
        assert "is not calibrated" in line and reason in line
        assert json.loads(result.stdout)["outputs"][0]["calibration"] == "off"
    words = ("--save-imatrix", tmp_path / "i.gguf", unknown, tmp_path / "q.gguf", "Q4_0")
    assert "cannot be measured" in ingot("quantize", *words, expect=1).stderr


@pytest.mark.parametrize(
    ("name", "factor", "words"),
    [
        ("blk.7.ffn_", 1e5, "NaN or overflows in layer 7, at the input of blk.7.ffn_down"),
        ("blk.7.attn_v.weight", np.nan, "tensor blk.7.attn_v.weight: holds NaN"),
        ("blk.7.attn_norm.weight", np.inf, "tensor blk.7.attn_norm.weight: holds NaN"),
    ],
)
def test_what_is_not_finite_is_named_and_leaves_nothing(tmp_path, name, factor, words):
    design = replace(DENSE, layers=9)
    tensors = synthetic_gguf.weights(design)
    tensors |= {key: factor * values for key, values in tensors.items() if key.startswith(name)}
    source = write_model(tmp_path / "in.gguf", design, "F32", tensors)
    flags = ("--save-imatrix", tmp_path / "i.gguf")
    assert words in ingot("quantize", *flags, source, tmp_path / "q.gguf", "Q4_0", expect=1).stderr
    assert list(tmp_path.iterdir()) == [source]


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--calibrate fast", "off, quick or full, not 'fast'"),
        ("--memory 1G", "goes with --calibrate full"),
        ("--calibrate quick --imatrix i.gguf", "not both"),
        ("--calibrate off --save-imatrix i.gguf", "go with calibration"),
        ("--calibration-tokens 5", "is from 32 to"),
        ("--calibration-text short.txt", "too few tokens"),
    ],
)
def test_wrong_usage_is_explained(models, tmp_path, flags, words):
    (tmp_path / "short.txt").write_text("short")
    command = ("quantize", *flags.split(), models["dense"], "q.gguf", "Q4_0")
    assert words in ingot(*command, expect=2, cwd=tmp_path).stderr
    assert [path.name for path in tmp_path.iterdir()] == ["short.txt"]


def test_a_remote_run_reads_once_and_resumes_to_the_same_bytes(models, tmp_path):
    source, target = models["deep"], tmp_path / "out/q.gguf"
    size = source.stat().st_size
    target.parent.mkdir()
    ingot("quantize", source, tmp_path / "whole.gguf", "Q4_0")
    with LoopbackHub() as hub:
        hub.publish("org/model", source.parent)

        def attempt(**options):
            before = hub.bytes_sent
            env = hub.env | options.pop("env", {})
            result = ingot(
                "quantize", "hf://org/model/deep.gguf", target, "Q4_0", 2, env=env, **options
            )
            return hub.bytes_sent - before, result.stderr

        assert attempt()[0] <= 1.02 * size
        target.unlink()
        attempt(env=failing_disk("pwrite", 800, signal.SIGKILL), expect=-signal.SIGKILL)
        assert (target.parent / "q.gguf.activations").exists()
        _, said = attempt()
    assert "resuming" in said
    assert file_hash(target) == file_hash(tmp_path / "whole.gguf")
    assert list(target.parent.iterdir()) == [target]


def test_seeded_kills_and_a_damaged_snapshot_change_nothing(models, tmp_path):
    source, target = models["deep"], tmp_path / "q.gguf"
    ingot("quantize", source, tmp_path / "whole.gguf", "Q4_0")
    random = np.random.default_rng(0)
    snapshot = tmp_path / "q.gguf.activations"
    stages = []
    for attempt in range(30):
        env = failing_disk("pwrite", random.integers(100, 300), signal.SIGKILL)
        result = ingot("quantize", "-v", source, target, "Q4_0", env=env, expect=None)
        stages += map(int, re.findall(r"the model goes on from stage (\d+)", result.stderr))
        if result.returncode == 0:
            break
        if attempt == 2:
            with snapshot.open("r+b") as file:
                file.write(b"damage")
    assert file_hash(target) == file_hash(tmp_path / "whole.gguf")
    assert len(set(stages)) > 1 and not snapshot.exists()


def test_saved_importance_knows_its_model(tmp_path):
    other = synthetic_gguf.write_model(tmp_path / "other.gguf")
    flags = ("--imatrix", tmp_path / "i.gguf", "--dry-run")
    ingot("calibrate", other, "-o", flags[1])
    assert "another model" not in ingot("quantize", *flags, other, "Q4_0").stderr
    synthetic_gguf.write_model(other, tensors=synthetic_gguf.weights(synthetic_gguf.DENSE, seed=1))
    assert "another model" in ingot("quantize", *flags, other, "Q4_0").stderr
