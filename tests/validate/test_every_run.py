"""The checks that every run makes on what it writes, with no flag."""

import json
import signal
from dataclasses import replace

import gguf
import numpy as np
import pytest

from tests.convert.families import plain_llama
from tests.support import real_models
from tests.support.gguf_edits import read_contents, write_contents
from tests.support.programs import LLAMA_CPP_SOURCE, failing_disk, file_hash, ingot
from tests.support.synthetic_gguf import DENSE, weights, write_model

UP = "blk.0.ffn_up.weight"
TEMPLATE = "tokenizer.chat_template"


def changed(folder, change, name=UP, dtype="F32"):
    tensors = weights(DENSE)
    change(tensors[name])
    return write_model(folder / "in.gguf", tensors=tensors, dtype=dtype)


def refusal(program, *arguments, folder):
    before = set(folder.iterdir())
    said = ingot(program, *arguments, expect=1).stderr
    assert set(folder.iterdir()) == before
    return said


def refused(source, recipe, *flags):
    output = source.with_name("out.gguf")
    return refusal("quantize", *flags, source, output, recipe, folder=source.parent)


def codes(*arguments, expect=1):
    (file,) = json.loads(ingot("validate", "--json", *arguments, expect=expect).stdout)["files"]
    return {item["code"] for item in file["findings"] if item["severity"] != "notice"}


def scaled_to(rms):
    return lambda values: np.multiply(values, rms / values.std(), out=values)


def zero_some(values):
    values.reshape(-1)[20_100:40_100] = 0


@pytest.mark.parametrize("outtype", ["auto", "q8_0", "q4_0"])
def test_an_unfinished_download_is_refused(tmp_path, outtype):
    file = plain_llama.write(tmp_path / "m") / "model.safetensors"
    data = file.read_bytes()
    file.write_bytes(data[: len(data) // 2].ljust(len(data), b"\0"))
    words = (file.parent, "-o", tmp_path / "out.gguf", "--outtype", outtype)
    said = refusal("convert", *words, folder=tmp_path)
    assert "[dead-tensor]" in said and "download or save it again" in said


@pytest.mark.parametrize("seed", range(8))
def test_a_zeroed_range_anywhere_is_refused(tmp_path, seed):
    source = write_model(tmp_path / "in.gguf")
    random = np.random.default_rng(seed)
    size = int(random.integers(20, 100)) * 4096
    start = int(random.integers(8, (source.stat().st_size - size) // 4096)) * 4096
    with source.open("r+b") as file:
        file.seek(start)
        file.write(bytes(size))
    said = refused(source, ["COPY", "Q8_0", "Q4_K_M", "F32"][seed % 4])
    assert "[zeroed-bytes]" in said or "[dead-tensor]" in said


def test_a_layer_that_was_added_to_do_nothing_is_no_damage(tmp_path):
    tensors = weights(DENSE)
    tensors["blk.1.attn_output.weight"][:] = tensors["blk.1.ffn_down.weight"][:] = 0
    source = write_model(tmp_path / "in.gguf", tensors=tensors)
    assert ingot("quantize", source, tmp_path / "out.gguf", "Q4_K_M").stderr == ""
    assert codes("--strict", tmp_path / "out.gguf", expect=0) == set()


def test_placeholders_in_layers_that_share_keys_and_values_are_no_damage(tmp_path):
    model = read_contents(write_model(tmp_path / "in.gguf"))
    model.put("llama.attention.shared_kv_layers", 1, "UINT32")
    model.data("blk.1.attn_k.weight")[:] = 0
    assert codes(write_contents(tmp_path / "last.gguf", model), expect=0) == set()
    model.data("blk.0.attn_k.weight")[:] = 0
    assert codes(write_contents(tmp_path / "first.gguf", model)) == {"dead-tensor"}


@pytest.mark.parametrize("recipe", ["COPY", "F32", "Q8_0"])
def test_a_flipped_exponent_is_damage_and_no_reason_for_a_wider_type(tmp_path, recipe):
    source = changed(tmp_path, lambda values: values.put(777, 4.9e37), dtype="BF16")
    said = refused(source, recipe)
    assert UP in said and "damaged" in said and "BF16" not in said
    assert codes(source) == codes(source, "--against", source) == {"wild-weight"}


@pytest.mark.parametrize(("recipe", "rms"), [("NVFP4", 1e-4), ("Q8_0", 2e-7), ("IQ4_NL", 2e-7)])
def test_a_matrix_that_its_type_would_flush_is_refused(tmp_path, recipe, rms):
    source, output = changed(tmp_path, scaled_to(rms)), tmp_path / "out.gguf"
    said = refused(source, recipe, "--pure")
    assert f"{UP} has weights of about {rms:.1g}" in said

    ingot("quantize", "--pure", "--ignore", "flushed-tensor", source, output, recipe)
    assert codes(output, "--against", source) == {"flushed-tensor"}

    ingot("quantize", "--tensor-type", f"{UP}=BF16", source, output, recipe)
    kept, wanted = (gguf.dequantize(*read_contents(path).tensors[UP]) for path in (output, source))
    np.testing.assert_allclose(kept, wanted, rtol=2**-8)


def test_small_weights_that_their_type_still_holds_pass(tmp_path):
    source = changed(tmp_path, scaled_to(1e-5))
    assert ingot("quantize", source, tmp_path / "{ftype}.gguf", "Q8_0,F16,Q4_0").stderr == ""


@pytest.mark.parametrize("recipe", ["TQ1_0", "TQ2_0", "Q1_0"])
def test_ternary_types_are_for_ternary_weights(tmp_path, recipe):
    said = refused(write_model(tmp_path / "in.gguf"), recipe)
    assert ("not binary" if recipe == "Q1_0" else "not ternary") in said
    threshold = 0 if recipe == "Q1_0" else 0.02
    tensors = {
        name: np.sign(values) * (abs(values) > threshold) / np.float32(17)
        for name, values in weights(DENSE).items()
    }
    source = write_model(tmp_path / "in.gguf", tensors=tensors)
    assert ingot("quantize", source, tmp_path / "out.gguf", recipe).stderr == ""


@pytest.mark.parametrize(
    "template", ["{% for m in messages %}{{ m }}", "{{ a + }}", "chat.jinja", "templates/chat"]
)
def test_a_template_that_llama_cpp_cannot_use_fails(tmp_path, template):
    source = write_model(tmp_path / "in.gguf")
    before = file_hash(source)
    said = refusal("gguf", "set", source, TEMPLATE, template, folder=tmp_path)
    assert "[bad-chat-template]" in said and file_hash(source) == before
    assert "[bad-chat-template]" in refused(
        source, "Q8_0", f"--override-kv={TEMPLATE}=str:{template}"
    )

    ingot("gguf", "set", "--ignore", "bad-*", source, TEMPLATE, template)
    assert "bad-chat-template" in codes(source)
    ingot("gguf", "set", source, "general.name", "another key can still be changed")
    ingot("gguf", "set", source, TEMPLATE, "chatml")
    assert codes(source, expect=0) == set()


def test_every_template_that_llama_cpp_ships_passes(tmp_path):
    source = write_model(tmp_path / "in.gguf", replace(DENSE, layers=1, width=32, hidden=32))
    templates = sorted((LLAMA_CPP_SOURCE / "models/templates").glob("*.jinja"))
    assert len(templates) > 40
    for path in templates:
        ingot("gguf", "set", source, "--file", TEMPLATE, path)


@pytest.mark.parametrize(
    ("override", "said"),
    [
        ("llama.block_count=int:1", "[unknown-tensor]"),
        ("llama.embedding_length=int:512", "[misshapen-tensor]"),
        ("tokenizer.ggml.eos_token_id=int:9999", "[special-token-id]"),
        ("llama.context_lenght=int:512", "did you mean llama.context_length?"),
        ("qwen2.context_length=int:512", "did you mean llama.context_length?"),
        ("genral.name=str:x", "did you mean general.name?"),
    ],
)
def test_a_key_that_contradicts_the_model_is_refused(tmp_path, override, said):
    assert said in refused(write_model(tmp_path / "in.gguf"), "Q8_0", "--override-kv", override)


def test_a_new_key_that_is_merely_like_another_is_written(tmp_path):
    source, output = write_model(tmp_path / "in.gguf"), tmp_path / "out.gguf"
    for key in ("tokenizer.ggml.eos_token_id", "tokenizer.ggml.eot_token_id"):
        ingot("quantize", "--override-kv", f"{key}=int:2", source, output, "COPY")
        assert read_contents(output).get(key) == 2
        output.replace(source)


@pytest.mark.parametrize(
    ("change", "flags", "code"),
    [
        (zero_some, [], "zeroed-bytes"),
        (lambda values: values.fill(0), [], "dead-tensor"),
        (scaled_to(2e-7), [], "flushed-tensor"),
        (
            lambda values: values.put(range(0, values.size, 128), 100),
            ["--validate", f"--tensor-type={UP}=Q1_0", "--ignore=not-ternary"],
            "large-error",
        ),
    ],
)
def test_a_resumed_run_reaches_the_same_verdict(tmp_path, change, flags, code):
    source = changed(tmp_path, change)
    command = ("quantize", "-t", 1, *flags, source, tmp_path / "out.gguf", "Q8_0")
    verdict = ingot(*command, expect=1).stderr
    assert f"[{code}]" in verdict
    ingot(*command, env=failing_disk("pwrite", 36, signal.SIGKILL), expect=-signal.SIGKILL)
    resumed = ingot(*command, expect=1).stderr
    assert "resuming" in resumed and resumed.endswith(verdict[verdict.index("error: ") :])
    assert list(tmp_path.iterdir()) == [source]


@pytest.mark.parametrize(("first", "then"), [([], ["--validate"]), (["--ignore", "*"], [])])
def test_rows_that_passed_on_other_terms_are_done_again(tmp_path, first, then):
    words = (write_model(tmp_path / "in.gguf"), tmp_path / "out.gguf", "Q8_0")
    killing = failing_disk("pwrite", 30, signal.SIGKILL)
    ingot("quantize", *first, *words, env=killing, expect=-signal.SIGKILL)
    assert "starting afresh" in ingot("quantize", *then, *words).stderr


@pytest.mark.parametrize("repo", [real_models.SMOLLM, real_models.GPT2])
def test_a_healthy_default_run_prints_no_caveat(tmp_path, repo):
    words = (real_models.checkpoint(repo), "-o", tmp_path, "--outtype", "q4_k_m", "--json")
    report = json.loads(ingot("convert", *words).stdout)
    assert report["warnings"] == report["notices"] == []


def test_a_file_that_breaks_our_tables_is_quantized_if_llama_cpp_runs_it(tmp_path):
    source = write_model(tmp_path / "in.gguf", replace(DENSE, architecture="jamba", hidden=256))
    assert ingot("quantize", source, tmp_path / "sound.gguf", "Q8_0").stderr == ""
    assert "[missing-tensor]" in refused(source, "Q8_0", "--override-kv=jamba.block_count=int:3")
    ingot("gguf", "set", "--ignore=*", source, "jamba.block_count", 3)
    assert "[missing-tensor]" in refused(source, "Q8_0")
