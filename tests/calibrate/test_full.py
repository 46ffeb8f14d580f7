"""`--calibrate full`: what it gains, what it may not change, and how it fails."""

import json
import re
import signal
from dataclasses import replace

import gguf
import numpy as np
import pytest

from tests.calibrate.conftest import write_text
from tests.calibrate.imatrix_oracle import read_importance
from tests.support import synthetic_gguf
from tests.support.loopback_hub import LoopbackHub
from tests.support.programs import ROOT, failing_disk, file_hash, ingot, llama
from tests.support.synthetic_gguf import DENSE, EXPERTS, HYBRID, write_model

DESIGNS = {
    "dense": replace(DENSE, layers=3),
    "experts": replace(EXPERTS, layers=2, tied=True),
    "hybrid": HYBRID,
}
CHATML = (
    "{% for message in messages %}<|{{ message.role }}|>{{ message.content }}"
    "{% if message.content == 'refuse' %}{{ raise_exception('no') }}{% endif %}{% endfor %}"
)


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("full")
    return {name: write_model(folder / f"{name}.gguf", one) for name, one in DESIGNS.items()}


@pytest.fixture(scope="module")
def text(tmp_path_factory):
    return write_text(tmp_path_factory.mktemp("text") / "text.txt", 4200)


def full(model, target, text, *flags, recipe="Q3_K_M", tokens=4096, **options):
    amount = ("--calibration-text", text, "--calibration-tokens", tokens)
    more = ("--device", "cpu", "-t", 1, "--verbose", *flags)
    return ingot("quantize", "--calibrate=full", *amount, *more, model, target, recipe, **options)


def divergences(model, *files):
    """By llama-perplexity, on other text of the same kind."""
    text, base = (
        write_text(files[0].with_suffix(".txt"), 1100, seed=1),
        files[0].with_suffix(".kld"),
    )
    flags = ("-f", text, "-c", 128, "-b", 128, "-t", 1, "-fit", "off", "--kl-divergence-base", base)
    llama("perplexity", "-m", model, *flags)
    for file in files:
        # The table's rows are printed as they come, unlike the summary.
        rows = llama("perplexity", "-m", file, *flags, "--kl-divergence").stdout
        yield float(re.findall(r"^\s*\d+\s+(?:\S+ ±\s+\S+\s+){2}(\S+) ±", rows, re.MULTILINE)[0])


@pytest.mark.parametrize(
    ("name", "recipe"),
    [("dense", "Q3_K_M"), ("dense", "IQ2_S"), ("experts", "Q4_0"), ("hybrid", "Q4_K_M")],
)
def test_feedback_beats_importance_from_the_same_text(models, text, tmp_path, name, recipe):
    plain, fed = tmp_path / "plain.gguf", tmp_path / "fed.gguf"
    full(models[name], plain, text, "--no-feedback", recipe=recipe)
    said = full(models[name], fed, text, "--validate", recipe=recipe).stderr
    assert "feedback and aim" in said
    without, with_feedback = divergences(models[name], plain, fed)
    assert with_feedback < 0.8 * without
    keys = gguf.GGUFReader(fed).fields
    assert keys["quantize.calibration"].contents() == "full"
    assert keys["quantize.calibration.tokens"].contents() == 4096
    assert keys["quantize.feedback"].contents()
    assert "quantize.feedback" not in gguf.GGUFReader(plain).fields


@pytest.mark.parametrize("tokens", [32, 128, 512])
def test_feedback_does_not_lose_to_importance_on_little_text(models, text, tmp_path, tokens):
    plain, fed = tmp_path / "plain.gguf", tmp_path / "fed.gguf"
    full(models["dense"], plain, text, "--no-feedback", tokens=tokens)
    full(models["dense"], fed, text, tokens=tokens)
    without, with_feedback = divergences(models["dense"], plain, fed)
    assert with_feedback <= without


@pytest.mark.parametrize(("factor", "is_tried"), [(1, False), (100, True)])
def test_with_ample_text_a_matrix_is_tried_if_one_column_dominates(
    text, tmp_path, factor, is_tried
):
    tensors = synthetic_gguf.weights(DESIGNS["dense"])
    tensors["blk.0.attn_norm.weight"][:] = 1
    tensors["blk.0.attn_norm.weight"][5] = factor
    model = write_model(tmp_path / "m.gguf", DESIGNS["dense"], "F32", tensors)
    said = full(model, tmp_path / "q.gguf", text).stderr
    assert sum(f"blk.0.attn_{name}.weight: " in said for name in "qkv") == (3 if is_tried else 1)


def test_a_layer_searches_again_after_one_that_shrank_much(models, text, tmp_path):
    """Feedback gains little where the held-back chunks are in another alphabet."""
    chunks = re.findall(".{128}", text.read_text())
    for held in (8, 24):
        chunks[held] = "".join(
            np.random.default_rng(held + 5).choice(list("0123456789!#$%&()*+"), 128)
        )
    unlike = tmp_path / "unlike.txt"
    unlike.write_text("".join(chunks) + "end")
    said = full(models["dense"], tmp_path / "q.gguf", unlike).stderr
    # Between the shrinkages of levels 1 and 2, for 3,840 vectors of 256 or 512 columns.
    much = {"attn_q": 0.5, "attn_output": 0.5, "ffn_gate": 0.5, "ffn_down": 0.7}
    found = dict(re.findall(r"blk.1.(\w+).weight: .* shrunk by (\S+),", said))
    roles = [role for role in much if float(found[role]) > much[role]]
    assert roles and all(f"blk.2.{role}.weight: " in said for role in roles), said


@pytest.mark.parametrize("name", ["dense", "experts"])
def test_threads_memory_and_other_outputs_change_no_byte(models, text, tmp_path, name):
    alone = tmp_path / "alone.gguf"
    full(models[name], alone, text)
    several, recipes = tmp_path / "{ftype}.gguf", "Q8_0,Q3_K_M,Q4_0"
    refusal = full(
        models[name], several, text, "--memory=1M", "-t", 3, recipe=recipes, expect=2
    ).stderr
    least = re.search(r"calibrating \S+weight needs --memory (\d+MiB) or more", refusal)[1]
    full(models[name], several, text, "--memory", least, "-t", 3, recipe=recipes)
    assert file_hash(tmp_path / "q3_k_m.gguf") == file_hash(alone)
    ingot("quantize", models[name], alone, "Q8_0")
    assert file_hash(tmp_path / "q8_0.gguf") == file_hash(alone)
    assert len(list(tmp_path.iterdir())) == 4


@pytest.mark.parametrize("name", ["dense", "experts"])
def test_the_importance_is_llama_imatrixs_on_the_tokens_that_are_not_held_back(
    models, tmp_path, name
):
    """A text that repeats with each chunk gives every chunk the same activations."""
    text = tmp_path / "text.txt"
    text.write_text(write_text(text, 32).read_text() * 40)
    ours, theirs = tmp_path / "ours.gguf", tmp_path / "theirs.gguf"
    full(models[name], tmp_path / "q.gguf", text, "--dry-run", "--save-imatrix", ours, tokens=1024)
    sizes = ("-c", 32, "-b", 32, "--chunks", 32, "--no-ppl", "--process-output", "-fit", "off")
    llama("imatrix", "-m", models[name], "-f", text, "-o", theirs, "-t", 1, *sizes)
    found, given = read_importance(ours), read_importance(theirs)
    errors = []
    for entry in set(found) & set(given):
        (sums, counts), (their_sums, their_counts) = found[entry], given[entry]
        seen = their_counts.ravel() >= 64
        means, their_means = (sums / counts)[seen], their_sums[seen] / their_counts[seen]
        errors += list(
            np.linalg.norm(means - their_means, axis=1) / np.linalg.norm(their_means, axis=1)
        )
    # Our weights are rounded to BF16. If that tips a router, it does so in every chunk.
    assert len(errors) >= 22 and np.median(errors) < 0.04 and max(errors) < 0.5
    assert not (tmp_path / "q.gguf").exists()


def test_a_remote_run_reads_once_and_resumes_at_a_layer(models, text, tmp_path):
    source, target = models["dense"], tmp_path / "out/q.gguf"
    target.parent.mkdir()
    full(source, tmp_path / "whole.gguf", text)
    layers = set()
    with LoopbackHub() as hub:
        hub.publish("org/model", source.parent)
        remote = "hf://org/model/dense.gguf"
        full(remote, target, text, env=hub.env)
        assert hub.bytes_sent < 1.5 * source.stat().st_size
        assert file_hash(target) == file_hash(tmp_path / "whole.gguf")
    target.unlink()
    for attempt in range(12):
        env = failing_disk("pwrite", 24 + 4 * attempt, signal.SIGKILL)
        result = full(source, target, text, env=env, expect=None)
        layers |= set(re.findall(r"calibration goes on in layer (\d+)", result.stderr))
        if result.returncode == 0:
            break
    assert layers and file_hash(target) == file_hash(tmp_path / "whole.gguf")
    assert list(target.parent.iterdir()) == [target]


@pytest.mark.parametrize("change", ["snapshot", "text", "partial"])
def test_a_run_starts_over_if_what_it_saved_no_longer_holds(models, text, tmp_path, change):
    source, target = models["dense"], tmp_path / "q.gguf"
    own = tmp_path / "text.txt"
    own.write_text(text.read_text())
    env = failing_disk("pwrite", 48, signal.SIGKILL)
    full(source, target, own, env=env, expect=-signal.SIGKILL, tokens=2048)
    assert (tmp_path / "q.gguf.activations").exists()
    if change == "text":
        write_text(own, 4200, seed=2)
    else:
        damaged = tmp_path / {"snapshot": "q.gguf.activations", "partial": "q.gguf.partial"}[change]
        content = damaged.read_bytes()
        damaged.write_bytes(content[:100] + bytes(len(content) - 108) + content[-8:])
    assert "goes on in layer" not in full(source, target, own, tokens=2048).stderr
    full(source, tmp_path / "whole.gguf", own, tokens=2048)
    assert file_hash(target) == file_hash(tmp_path / "whole.gguf")


def test_json_lines_are_rendered_through_the_template(models, tmp_path):
    model = tmp_path / "chat.gguf"
    ingot("gguf", "set", models["dense"], "tokenizer.chat_template", CHATML, "--output", model)
    words = write_text(tmp_path / "words.txt", 300).read_text()
    chats = [
        [{"role": "user", "content": words}, {"role": "assistant", "content": "yes"}],
        [{"role": "user", "content": "refuse"}],
    ]
    spelt = [f"<|user|>{words}<|assistant|>yes", "user: refuse\n\n"]
    as_chats = "".join(json.dumps({"messages": chat}) + "\n\n" for chat in chats)
    as_texts = "".join(json.dumps({"text": document}) + "\n" for document in spelt)
    hashes = set()
    for content in [
        as_texts.encode(),
        as_chats.encode(),
        as_chats.replace("\n", "\r\n").encode("utf-16"),
    ]:
        (tmp_path / "data").write_bytes(content)
        said = full(model, tmp_path / "q.gguf", tmp_path / "data").stderr
        assert "the calibration text has only" in said
        hashes.add(file_hash(tmp_path / "q.gguf"))
    assert len(hashes) == 1


@pytest.mark.parametrize("depth", ["quick", "full"])
@pytest.mark.parametrize(
    ("content", "words"),
    [
        (
            '{"text": "a"}\n{"conversations": []}',
            "data.jsonl, line 2: is neither a text nor a chat",
        ),
        ('{"text": "a"}\n\n{"text": ', "data.jsonl, line 3"),
        ('[\n{"text": "a"}\n]', "each line must be"),
    ],
)
def test_a_bad_line_is_named(models, tmp_path, depth, content, words):
    (tmp_path / "data.jsonl").write_text(content)
    flags = ("--calibrate", depth, "--calibration-text", "data.jsonl", models["dense"], "q.gguf")
    assert words in ingot("quantize", *flags, "Q4_0", expect=1, cwd=tmp_path).stderr
    assert [path.name for path in tmp_path.iterdir()] == ["data.jsonl"]


@pytest.mark.parametrize(
    ("name", "factor", "words"),
    [
        ("blk.0.ffn_norm.weight", 1e18, "blk.0.ffn_"),
        ("blk.0.ffn_up.weight", np.nan, "blk.0.ffn_up.weight: holds NaN or infinity"),
    ],
)
def test_a_damaged_model_is_refused_and_leaves_nothing(text, tmp_path, name, factor, words):
    tensors = synthetic_gguf.weights(DESIGNS["dense"])
    tensors[name] *= factor
    model = write_model(tmp_path / "m.gguf", DESIGNS["dense"], "F32", tensors)
    assert words in full(model, tmp_path / "q.gguf", text, expect=1).stderr
    assert list(tmp_path.iterdir()) == [model]


def test_the_own_text_is_long_and_mixed(models, tmp_path):
    lines = [
        json.loads(line)
        for path in (ROOT / "calibrate/text").glob("*.jsonl")
        for line in path.read_text().splitlines()
    ]
    assert len({json.dumps(line) for line in lines}) == len(lines)
    assert sum(len(json.dumps(line, ensure_ascii=False).encode()) for line in lines) > 900_000
    assert any("tools" in line for line in lines)
    flags = ("--calibrate", "full", "--calibration-tokens", 1024, "-t", 1)
    ingot("quantize", *flags, models["dense"], tmp_path / "q.gguf", "Q4_0")
    keys = gguf.GGUFReader(tmp_path / "q.gguf").fields
    assert keys["quantize.calibration.text"].contents() == "Ingot's own"
