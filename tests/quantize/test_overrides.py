"""The flags that change types, layers and keys."""

import math
import random
import re

import gguf
import numpy as np
import pytest

from tests.quantize.comparing import (
    decoded,
    keys_of,
    logged_types,
    outline,
    planned,
    quantize_with_both,
    refusal,
    types_of,
)
from tests.support import synthetic_gguf as synthetic
from tests.support.programs import file_hash, ingot, llama
from tests.support.synthetic_gguf import Design


@pytest.mark.parametrize(
    ("tied", "flags"),
    [
        (False, "--pure"),
        (False, "--leave-output-tensor --token-embedding-type Q8_0"),
        (False, "--output-tensor-type f16 --tensor-type output=q5_0"),
        (True, "--output-tensor-type q5_1"),
        (True, "--output-tensor-type q5_1 --token-embedding-type bf16"),
        (True, "--output-tensor-type q5_1 --tensor-type embd=q4_0"),
        (False, r"--tensor-type blk\.[0-4]\.(attn_v|FFN_down)=q8_0 --tensor-type attn_[qv]=q3_k"),
        (False, r"--prune-layers 9,2,3,2 --tensor-type blk\.2\.=q5_0"),
        (False, "--override-kv llama.attention.head_count_kv=int:1"),
    ],
)
def test_flags_choose_the_types_that_they_do_in_llama_quantize(tmp_path, tied, flags):
    source = synthetic.write_hollow_model(tmp_path / "in.gguf", Design(layers=16, tied=tied))
    recipe = "Q2_K" if "override" in flags else "Q4_K_M"
    log = llama("quantize", "--dry-run", *flags.split(), source, recipe).stderr
    assert types_of(planned(*flags.split(), source, recipe)) == logged_types(log)


@pytest.mark.parametrize(
    ("arguments", "others"), [(["Q4_0", "--pure"], "Q4_0"), (["F16"], "F16"), (["COPY"], "BF16")]
)
def test_a_pattern_applies_whatever_the_recipe(dense, arguments, others):
    types = dict(types_of(planned("--tensor-type", "attn_v=q8_0", dense, *arguments)))
    assert (types["blk.1.attn_v.weight"], types["blk.1.attn_k.weight"]) == ("Q8_0", others)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_of_patterns_equals_the_flags(tmp_path, dense, encoding):
    words = ["attn_v=q8_0", "ffn_(?=up)=Q5_K", r"^blk\.\d\.attn_norm\.weight$=f32"]
    text = f"# by hand\r\n{words[0]}\t{words[1]}  # two\r\n\r\n{words[2]}"
    (tmp_path / "types.txt").write_bytes(text.encode(encoding))
    from_file = planned("--tensor-type-file", tmp_path / "types.txt", dense, "Q4_0")
    assert from_file == planned(*(f"--tensor-type={word}" for word in words), dense, "Q4_0")
    assert dict(types_of(from_file))["blk.0.ffn_up.weight"] == "Q5_K"


def test_a_slip_in_a_file_of_patterns_is_located(tmp_path, dense):
    (tmp_path / "types.txt").write_text("attn_v=q8_0\nattn_k=q4_k_m\n")
    message = refusal(tmp_path, "--tensor-type-file", "types.txt", dense, "out.gguf", "Q4_0")
    assert re.search("types.txt: line 2: .*did you mean Q4_K[?]", message)


def test_flags_that_can_have_no_effect_say_so(tmp_path):
    source = synthetic.write_hollow_model(tmp_path / "in.gguf", Design(tied=True))
    flags = ["--tensor-type", "attn_norm=q8_0", "--leave-output-tensor"]
    said = ingot("quantize", "--dry-run", *flags, source, "Q8_0").stderr
    assert "'attn_norm' matches only tensors that keep their type" in said
    assert "use --token-embedding-type" in said


@pytest.mark.parametrize(
    ("flags", "code", "words"),
    [
        ("--tensor-type atn_v=q8_0", 1, "did you mean attn_v?"),
        (r"--tensor-type blk\.70\.=q8_0", 1, "no tensor matches"),
        ("--tensor-type attn_v", 2, "is not PATTERN=TYPE"),
        ("--tensor-type attn_(v=q8_0", 2, "missing closing parenthesis"),
        ("--tensor-type attn_v=q80", 2, "did you mean Q8_0?"),
        ("--tensor-type attn_v=i32", 2, "not a type that weights can be encoded to"),
        ("--output-tensor-type q6k", 2, "did you mean Q6_K?"),
        ("--prune-layers 2", 1, "there are 2, numbered from 0"),
        ("--prune-layers 0,1", 1, "every layer"),
        ("--prune-layers 0-1", 2, "not a list of layer numbers"),
        ("--override-kv general.name=x", 2, "KEY=str:text"),
        ("--override-kv a=int:1.5", 2, "KEY=int:5"),
        ("--override-kv a=float:nan", 2, "KEY=float:0.5"),
        ("--override-kv split.count=int:2", 2, "set by splitting"),
        ("--override-kv llama.context_length=int:-1", 1, "u32, which cannot hold -1"),
        ("--override-kv llama.context_length=str:8", 1, "write llama.context_length=int:VALUE"),
    ],
)
def test_a_bad_flag_is_refused_before_any_work(tmp_path, dense, flags, code, words):
    assert words in refusal(tmp_path, *flags.split(), dense, "out.gguf", "Q4_0", expect=code)


def test_keys_are_set_as_llama_quantize_sets_them(tmp_path, dense):
    keys = ["general.name=str:a=b:c", "llama.context_length=int:99", "x=float:0.1", "y=bool:true"]
    flags = [word for key in keys for word in ("--override-kv", key)]
    ours, theirs = quantize_with_both(tmp_path, dense, "Q8_0", *flags)
    assert outline(ours) == outline(theirs)


def test_a_new_integer_key_keeps_its_sign_and_size(tmp_path, dense):
    flags = ["--override-kv=a=int:-3", "--override-kv=b=int:5000000000"]
    ingot("quantize", *flags, dense, tmp_path / "out.gguf", "COPY")
    keys, kind = keys_of(tmp_path / "out.gguf"), gguf.GGUFValueType
    assert (keys["a"], keys["b"]) == (([kind.INT32], -3), ([kind.INT64], 5_000_000_000))


def test_pruning_keeps_the_other_layers(tmp_path):
    source = synthetic.write_model(tmp_path / "in.gguf", Design(layers=4, hidden=256))
    ours, theirs = quantize_with_both(tmp_path, source, "F32", "--prune-layers", "0,2")
    assert outline(ours) == outline(theirs)
    # llama-quantize is no oracle for the values: it reads them by the new names.
    before = decoded(source)
    for name, values in decoded(ours).items():
        old_name = re.sub(r"\d+", lambda number: "13"[int(number[0])], name)
        np.testing.assert_equal(values, before[old_name])


def test_a_pruned_hybrid_runs(tmp_path):
    source = synthetic.write_model(tmp_path / "in.gguf", Design("jamba", layers=3, hidden=256))
    ingot("quantize", "--prune-layers", "0", source, tmp_path / "out.gguf", "Q8_0")
    assert keys_of(tmp_path / "out.gguf")["jamba.attention.head_count_kv"][1] == [2, 0]
    assert math.isfinite(synthetic.perplexity(tmp_path / "out.gguf"))


def test_requantizing_needs_the_flag(tmp_path):
    source = synthetic.write_model(tmp_path / "in.gguf", dtype="Q8_0")
    assert "--allow-requantize" in refusal(tmp_path, source, "out.gguf", "Q4_0")
    ingot("quantize", source, tmp_path / "same.gguf", "Q8_0")
    ingot("quantize", "--allow-requantize", source, tmp_path / "{ftype}.gguf", "Q4_0,F32")
    np.testing.assert_equal(decoded(tmp_path / "f32.gguf"), decoded(source))
    ingot("quantize", tmp_path / "f32.gguf", tmp_path / "direct.gguf", "Q4_0")
    assert file_hash(tmp_path / "direct.gguf") == file_hash(tmp_path / "q4_0.gguf")


def test_a_decoded_q4_0_comes_back_exactly(tmp_path):
    source = synthetic.write_model(tmp_path / "in.gguf", dtype="Q4_0")
    ingot("quantize", "--allow-requantize", source, tmp_path / "f32.gguf", "F32")
    ingot("quantize", "--pure", tmp_path / "f32.gguf", tmp_path / "again.gguf", "Q4_0")
    np.testing.assert_equal(decoded(tmp_path / "again.gguf"), decoded(source))


def test_a_pattern_outranks_the_embedding_flag_for_the_per_layer_table(tmp_path, monkeypatch):
    shapes = synthetic.tensor_shapes(synthetic.DENSE) | {"per_layer_token_embd.weight": (8, 256)}
    monkeypatch.setattr(synthetic, "tensor_shapes", lambda design: shapes)
    source = synthetic.write_hollow_model(tmp_path / "in.gguf", synthetic.DENSE)
    flags = ["--token-embedding-type", "q8_0", "--tensor-type", "token_embd=q5_0"]
    log = llama("quantize", "--dry-run", *flags, source, "Q4_0").stderr
    assert types_of(planned(*flags, source, "Q4_0")) == logged_types(log)


def random_pattern(generator, name):
    """A regular expression that matches `name`, made of a part of it."""
    first = generator.choice([0, generator.randrange(len(name) - 4)])
    last = generator.randrange(first + 4, len(name) + 1)
    pieces = ["^"] if first == 0 and generator.random() < 0.5 else []
    for letter in name[first:last]:
        plain = re.escape(letter)
        others = [".", plain.upper(), f"[{letter}~]", f"z?{plain}", f"z*{plain}", f"z{{0}}{plain}"]
        others += [f"{plain}+", f"({plain}|zz)", f"\\x{ord(letter):02x}"]
        pieces.append(generator.choice(others) if generator.random() < 0.15 else plain)
    return generator.choice(["", "", "", "zz|"]) + "".join(pieces)


@pytest.mark.parametrize("seed", range(5))
def test_the_first_of_many_patterns_that_matches_decides(tmp_path, seed):
    generator, design = random.Random(seed), Design(layers=24)
    source = synthetic.write_hollow_model(tmp_path / "in.gguf", design)
    shapes = synthetic.tensor_shapes(design)
    names = [name for name in shapes if synthetic.is_matrix(name, shapes[name])]
    patterns = [random_pattern(generator, generator.choice(names)) for _ in range(300)]
    patterns.sort(key=lambda pattern: sum(bool(re.search(pattern, n, re.I)) for n in names))
    rows = [(pattern, generator.choice(["Q4_1", "Q5_0", "Q5_1", "Q8_0"])) for pattern in patterns]
    (tmp_path / "types").write_text("".join(f"{pattern}={type}\n" for pattern, type in rows))
    output = planned("--pure", "--tensor-type-file", tmp_path / "types", source, "Q4_0")
    types = dict(types_of(output))
    for name in names:
        matching = (type for pattern, type in rows if re.search(pattern, name, re.I))
        assert types[name] == next(matching, "Q4_0"), name
