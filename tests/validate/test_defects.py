"""Defects planted in a sound file. Each is caught, by its code and the name of what it spoils."""

import json

import gguf
import numpy as np
import pytest

from tests.support.gguf_edits import read_contents, write_contents
from tests.support.programs import ingot, llama

UP, DOWN = "blk.1.ffn_up.weight", "blk.0.ffn_down.weight"
GATE, QUERY = "blk.1.ffn_gate.weight", "blk.0.attn_q.weight"
NORM = "blk.1.ffn_norm.weight"
TOKENS, EOS = "tokenizer.ggml.tokens", "tokenizer.ggml.eos_token_id"
TEMPLATE = "tokenizer.chat_template"
MERGES = "tokenizer.ggml.merges"


def findings_of(path, *flags, expect=1):
    report = json.loads(ingot("validate", "--json", path, *flags, expect=expect).stdout)
    assert report["passed"] == (expect == 0)
    return report["files"][0]["findings"]


def fill(name, where, value):
    return lambda model: model.data(name).reshape(-1).__setitem__(where, value)


def change(name, function):
    return lambda model: model.tensors[name].__setitem__(0, function(model.data(name)))


def put(*arguments):
    return lambda model: model.put(*arguments)


def edit_list(key, function):
    return lambda model: model.set(key, function(model.get(key)))


def swap(model):
    model.tensors[UP], model.tensors[GATE] = model.tensors[GATE], model.tensors[UP]


def head_from_attention(model):
    data, kind = model.tensors["blk.0.attn_output.weight"]
    model.tensors["output.weight"] = [data[: len(model.data("output.weight"))], kind]


def unpermute(rows):
    return rows.reshape(4, -1, 2, rows.shape[-1]).swapaxes(1, 2).reshape(rows.shape)


def permute_again(rows):
    return rows.reshape(4, 2, -1, rows.shape[-1]).swapaxes(1, 2).reshape(rows.shape)


def recode(name, function, kind=gguf.GGMLQuantizationType.Q4_0):
    def plant(model):
        model.tensors[name] = [
            gguf.quantize(function(gguf.dequantize(*model.tensors[name])), kind),
            kind,
        ]

    return plant


def as_bpe(merges, pre="gpt-2"):
    def plant(model):
        model.set("tokenizer.ggml.model", "gpt2")
        if merges:
            model.put(MERGES, merges, "ARRAY", "STRING")
        if pre:
            model.put("tokenizer.ggml.pre", pre, "STRING")

    return plant


def noisy(values):
    noise = np.random.default_rng(0).standard_normal(values.shape, dtype=np.float32)
    return values + noise * values.std() * 0.45


# What is planted, the code, the subject, and words of the message.
ALONE = {
    "NaN scale": (
        fill(UP, slice(18 * 1000, 18 * 1000 + 2), [0, 0x7E]),
        "not-finite",
        UP,
        "rows 62 to 62",
    ),
    "infinite scale": (fill(UP, slice(0, 2), [0, 0xFC]), "not-finite", UP, "NaN or infinity"),
    "NaN in a norm": (fill(NORM, 500, np.nan), "not-finite", NORM, "NaN"),
    "zeroed megabyte": (
        fill(DOWN, slice(70000, 70000 + 2**20), 0),
        "zeroed-bytes",
        DOWN,
        "1.00 MiB",
    ),
    "zeroed rows": (fill(UP, slice(288 * 64, 288 * 512), 0), "zeroed-bytes", UP, "pruned"),
    "dead matrix": (fill(UP, slice(None), 0), "dead-tensor", UP, "only zeros"),
    "quantized zeros": (recode(UP, np.zeros_like), "dead-tensor", UP, "only zeros"),
    "dead norm": (fill(NORM, slice(None), 0), "dead-tensor", NORM, "only zeros"),
    "quantized norm": (recode(NORM, np.copy), "quantized-vector", NORM, "Q4_0"),
    "missing tensor": (lambda model: model.tensors.pop(UP), "missing-tensor", UP, UP),
    "stray tensor": (
        lambda model: model.tensors.update({"blk.0.stray.weight": model.tensors[NORM]}),
        "unknown-tensor",
        "blk.0.stray.weight",
        "stray",
    ),
    "rows cut off": (change(UP, lambda data: data[:-8]), "misshapen-tensor", UP, "4088"),
    "a layer too many": (
        put("llama.block_count", 3, "UINT32"),
        "missing-tensor",
        "blk.2.attn_q.weight",
        "blk.2",
    ),
    "no architecture": (
        lambda model: model.keys.pop("general.architecture"),
        "missing-key",
        "general.architecture",
        "missing",
    ),
    "missing key": (
        lambda model: model.keys.pop("llama.embedding_length"),
        "missing-key",
        "llama.embedding_length",
        "embedding_length",
    ),
    "key of the wrong type": (
        put("llama.context_length", "long", "STRING"),
        "bad-key",
        "llama.context_length",
        "context_length",
    ),
    "NaN key": (
        put("llama.attention.layer_norm_rms_epsilon", np.nan, "FLOAT32"),
        "bad-key",
        "llama.attention.layer_norm_rms_epsilon",
        "nan",
    ),
    "rope base of zero": (
        put("llama.rope.freq_base", 0.0, "FLOAT32"),
        "bad-key",
        "llama.rope.freq_base",
        "impossible",
    ),
    "no tokens": (lambda model: model.keys.pop(TOKENS), "no-tokenizer", TOKENS, "missing"),
    "end token out of range": (put(EOS, 260, "UINT32"), "special-token-id", EOS, "out of range"),
    "signed end token": (put(EOS, 2, "INT32"), "special-token-id", EOS, "u32"),
    "duplicate token": (
        edit_list(TOKENS, lambda tokens: [*tokens[:-1], "<s>"]),
        "duplicate-token",
        TOKENS,
        "1 and 259",
    ),
    "a token too many": (
        edit_list(TOKENS, lambda tokens: [*tokens, "x"]),
        "vocabulary-size",
        TOKENS,
        "260 rows",
    ),
    "too few scores": (
        edit_list("tokenizer.ggml.scores", lambda scores: scores[1:]),
        "token-array-size",
        "tokenizer.ggml.scores",
        "259",
    ),
    "unknown token type": (
        edit_list("tokenizer.ggml.token_type", lambda types: [9, *types[1:]]),
        "token-type",
        "tokenizer.ggml.token_type",
        "type 9",
    ),
    "no merges": (as_bpe(None), "merges", MERGES, "missing"),
    "merge that is no pair": (as_bpe(["<s>"]), "merges", MERGES, "no pair"),
    "merge without its token": (as_bpe(["a b"]), "merges", MERGES, "makes no token"),
    "no pre-tokenizer": (
        as_bpe(["<s >"], pre=None),
        "no-pre-tokenizer",
        "tokenizer.ggml.pre",
        "guesses",
    ),
    "chat model without a template": (
        put("general.finetune", "Instruct", "STRING"),
        "no-chat-template",
        TEMPLATE,
        "add one",
    ),
    "turns that never end": (
        put(TEMPLATE, "{{ messages }}<|im_end|>", "STRING"),
        "no-end-of-turn",
        TEMPLATE,
        "stops generation",
    ),
}
AGAINST_SOURCE = {
    "swapped tensors": (swap, "swapped-tensor", UP, f"values of {GATE}"),
    "swapped with a longer name": (
        head_from_attention,
        "swapped-tensor",
        "output.weight",
        "output.weight is swapped: it holds the values of blk.0.attn_output.weight",
    ),
    "missing permutation": (change(QUERY, unpermute), "shuffled-rows", QUERY, "Q/K permutation"),
    "permuted twice": (change(QUERY, permute_again), "shuffled-rows", QUERY, "Q/K permutation"),
    "transposed": (
        recode(QUERY, lambda values: values.T.copy()),
        "damaged-rows",
        QUERY,
        "rows 0 to 511",
    ),
    "norm off by one": (
        change(NORM, lambda values: values - 1),
        "rescaled-tensor",
        NORM,
        "times 1, plus -1",
    ),
    "wrong scale": (recode(UP, lambda values: values * 2), "rescaled-tensor", UP, "times 1.9"),
    "zeroed megabyte": ALONE["zeroed megabyte"],
    "zeroed page": (fill(UP, slice(8192, 12288 + 4096), 0), "damaged-rows", UP, "within rows"),
    "flipped exponent bit": (
        lambda model: model.data(UP).__setitem__((99, 1), model.data(UP)[99, 1] ^ 0x40),
        "damaged-rows",
        UP,
        "rows 96 to 111",
    ),
    "coarser than its type": (recode(UP, noisy), "large-error", UP, "Q4_0 typically gives"),
    "lost head": (
        lambda model: model.tensors.pop("output.weight"),
        "lost-tensor",
        "output.weight",
        "source has it",
    ),
    "other shape": (change(UP, lambda data: data[:-8]), "shape-differs", UP, "[512, 4088]"),
    "floats marked as integers": (
        lambda model: model.tensors.update(
            {NORM: [model.data(NORM).view(np.int32), gguf.GGMLQuantizationType.I32]}
        ),
        "type-differs",
        NORM,
        "is I32, but the source's is F32",
    ),
    "other head count": (
        put("llama.attention.head_count", 8, "UINT32"),
        "key-differs",
        "llama.attention.head_count",
        "is 8, but the source has 4",
    ),
    "other token": (
        edit_list(TOKENS, lambda tokens: [*tokens[:-1], "x"]),
        "key-differs",
        TOKENS,
        "item 259",
    ),
}


def assert_caught(sound, path, defect, *flags):
    plant, code, subject, words = defect
    model = read_contents(sound)
    plant(model)
    findings = findings_of(write_contents(path, model), "--strict", *flags)
    named = [item for item in findings if (item["code"], item["subject"]) == (code, subject)]
    assert named, findings
    assert named[0]["severity"] == "error"
    assert any(words in item["message"] for item in named), named


def test_the_sound_file_passes(sound, source, tmp_path):
    copy = write_contents(tmp_path / "copy.gguf", read_contents(sound))
    findings = findings_of(copy, "--strict", "--against", source, expect=0)
    assert [item["code"] for item in findings] == ["no-chat-template"]


@pytest.mark.parametrize(
    ("token", "key"),
    [("<|im_end|>", None), ("[EOS]", None), ("<stop>", "eot"), ("<stop>", "fim_pad")],
)
def test_a_turn_may_end_with_any_token_that_llama_cpp_stops_at(sound, tmp_path, token, key):
    model = read_contents(sound)
    model.set(TOKENS, [*model.get(TOKENS)[:-1], token])
    model.put(TEMPLATE, "{{ messages }}" + token, "STRING")
    if key:
        model.put(f"tokenizer.ggml.{key}_token_id", len(model.get(TOKENS)) - 1, "UINT32")
    assert findings_of(write_contents(tmp_path / "chat.gguf", model), "--strict", expect=0) == []


@pytest.mark.parametrize("name", ALONE)
def test_a_defect_is_named(sound, tmp_path, name):
    assert_caught(sound, tmp_path / "bad.gguf", ALONE[name])


@pytest.mark.parametrize("name", AGAINST_SOURCE)
def test_a_defect_is_named_beside_the_source(sound, source, tmp_path, name):
    assert_caught(sound, tmp_path / "bad.gguf", AGAINST_SOURCE[name], "--against", source)


@pytest.mark.parametrize(("base", "words"), [(1e4, "is 10000, but"), (None, "is missing, but")])
def test_a_wrong_rope_base_is_named(sound, tmp_path, base, words):
    key = "llama.rope.freq_base"
    model = read_contents(sound)
    model.put(key, 5e5, "FLOAT32")
    source = write_contents(tmp_path / "source.gguf", model)
    plant = put(key, base, "FLOAT32") if base else lambda model: None
    defect = (plant, "key-differs", key, f"{words} the source has 500000")
    assert_caught(sound, tmp_path / "bad.gguf", defect, "--against", source)


@pytest.mark.parametrize(
    ("spoil", "code", "words"),
    [
        (lambda content: content[:-1000], "unreadable", "is truncated, from tensor"),
        (lambda content: content[:3000], "unreadable", "header runs past the end"),
        (lambda content: content + content[-4096:], "trailing-bytes", "4096 bytes after"),
    ],
)
def test_a_file_of_the_wrong_length_is_named(sound, tmp_path, spoil, code, words):
    (tmp_path / "bad.gguf").write_bytes(spoil(sound.read_bytes()))
    finding = findings_of(tmp_path / "bad.gguf", "--strict")[0]
    assert finding["code"] == code
    assert words in finding["message"]


def test_a_missing_split_is_named(sound, source, tmp_path):
    llama("gguf-split", "--split-max-tensors", 8, sound, tmp_path / "m")
    first, second, _ = sorted(tmp_path.iterdir())
    findings_of(first, "--against", source, expect=0)
    second.unlink()
    assert second.name in findings_of(first)[0]["message"]


def test_an_unknown_architecture_gets_a_notice_and_the_other_checks(sound, tmp_path):
    model = read_contents(sound)
    model.set("general.architecture", "novel")
    findings = findings_of(write_contents(tmp_path / "novel.gguf", model), "--strict", expect=0)
    assert (findings[0]["code"], findings[0]["severity"]) == ("unknown-architecture", "notice")
    assert_caught(tmp_path / "novel.gguf", tmp_path / "bad.gguf", ALONE["NaN scale"])


def test_limits_and_ignore_patterns_decide_the_verdict(sound, source):
    against = (sound, "--against", source)
    assert findings_of(*against, "--max-error", 0.05)[-1]["code"] == "large-error"
    findings_of(*against, "--max-error-ratio", 0.5)
    findings_of(*against, "--max-error", 0.1, expect=0)
    findings_of(*against, "--max-error", 0.05, "--ignore", "large-error", expect=0)
    findings_of(*against, "--max-error", 0.05, "--ignore", "blk.*")
    findings_of(*against, "--max-error", 0.05, "--ignore", "blk.*", "--ignore", "token*", expect=0)
