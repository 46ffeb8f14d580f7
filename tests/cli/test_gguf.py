"""The `gguf` program, beside llama.cpp's tools and the `gguf` package."""

import hashlib
import json
import shutil
import signal
import struct

import gguf
import numpy as np
import pytest

from tests.support.gguf_edits import read_contents, write_contents
from tests.support.loopback_hub import LoopbackHub
from tests.support.programs import BUILD, failing_disk, file_hash, ingot, llama
from tests.support.synthetic_gguf import perplexity, write_model

TEMPLATE = "tokenizer.chat_template"


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return write_model(tmp_path_factory.mktemp("gguf") / "model.gguf", dtype="Q8_0")


@pytest.fixture
def model(original, tmp_path):
    return shutil.copy(original, tmp_path / "my model.gguf")


def as_json(*arguments, **options):
    document = json.loads(ingot("gguf", *arguments, "--json", **options).stdout)
    assert document["version"] == 1
    return document


def model_hash(path):
    return ingot("gguf", "hash", "--model", path).stdout.split()[1]


def test_show_agrees_with_the_gguf_package(original):
    shown = as_json("show", "--full", original)
    keys = {name: value for name, (value, *_) in read_contents(original).keys.items()}
    keys["llama.attention.layer_norm_rms_epsilon"] = 1e-5
    assert {key["name"]: key["value"] for key in shown["keys"]} == keys
    assert [
        (t["name"], t["type"], t["shape"], t["offset"], t["bytes"]) for t in shown["tensors"]
    ] == [
        (t.name, t.tensor_type.name, t.shape.tolist(), t.data_offset, t.n_bytes)
        for t in gguf.GGUFReader(original).tensors
    ]
    assert (
        '["<unk>", "<s>", "</s>", "<0x00>", "<0x01>", "<0x02>", ...] (260 items)'
        in ingot("gguf", "show", original).stdout
    )


def test_a_remote_file_costs_only_its_header(original):
    with LoopbackHub() as hub:
        hub.publish("org/model", original.parent)
        assert as_json("show", "hf://org/model/model.gguf", env=hub.env) == as_json(
            "show", original
        )
        assert hub.bytes_sent <= 64 << 10


@pytest.mark.parametrize("offline", ["0", "1"])
def test_a_hub_name_is_not_edited_in_the_cache(original, tmp_path, offline):
    with LoopbackHub() as hub:
        commit = hub.publish("org/model", original.parent)
        snapshot = tmp_path / "models--org--model/snapshots" / commit
        snapshot.mkdir(parents=True)
        cached = shutil.copy(original, snapshot)
        env = hub.env | {"HF_HUB_CACHE": str(tmp_path), "HF_HUB_OFFLINE": offline}
        name = f"hf://org/model@{commit}/model.gguf"
        command = ("gguf", "set", name, "general.name", "edited")
        assert f"{name}: is remote" in ingot(*command, env=env, expect=2).stderr
        ingot(*command, "-o", tmp_path / "copy.gguf", env=env)
    assert file_hash(cached) == file_hash(original)
    assert read_contents(tmp_path / "copy.gguf").get("general.name") == "edited"


def test_get_prints_a_value_or_suggests_a_key(original):
    assert ingot("gguf", "get", original, "llama.block_count").stdout == "2\n"
    assert len(ingot("gguf", "get", original, "tokenizer.ggml.tokens").stdout.splitlines()) == 260
    said = ingot("gguf", "get", original, "llama.blockcount", expect=1).stderr
    assert "did you mean llama.block_count?" in said


@pytest.mark.parametrize(
    ("kind", "text", "stored", "value"),
    [
        ("u8", "255", "UINT8", 255),
        ("i8", "-128", "INT8", -128),
        ("u16", "65535", "UINT16", 65535),
        ("i32[]", "[-1, 2]", "INT32", [-1, 2]),
        ("u64", "18446744073709551615", "UINT64", 2**64 - 1),
        ("i64", "-9223372036854775808", "INT64", -(2**63)),
        ("f32[]", "[0.5, 3]", "FLOAT32", [0.5, 3]),
        ("f64", "0.1", "FLOAT64", 0.1),
        ("bool[]", "[true, false]", "BOOL", [True, False]),
        ("string", "1.0", "STRING", "1.0"),
        ("string[]", r'["a\u0000b", "é"]', "STRING", ["a\0b", "é"]),
    ],
)
def test_set_and_unset_a_key_of_any_type(original, model, kind, text, stored, value):
    ingot("gguf", "set", "--no-filler", "--type", kind, model, "my.key", text)
    found, own_kind, item_kind = read_contents(model).keys["my.key"]
    assert (found, (own_kind if item_kind is None else item_kind).name) == (value, stored)
    assert as_json("get", model, "my.key")["value"] == value
    ingot("gguf", "unset", "--no-filler", model, "my.key")
    assert file_hash(model) == file_hash(original)


@pytest.mark.parametrize(
    ("arguments", "exit_code", "said"),
    [
        (("set", "llama.block_count", "-1"), 1, "'-1' is no u32 value"),
        (("set", "llama.block_count", "4294967296"), 1, "no u32 value"),
        (("set", "llama.block_count", "2.5"), 1, "no u32 value"),
        (("set", "llama.attention.layer_norm_rms_epsilon", "1e39"), 1, "no f32 value"),
        (("set", "tokenizer.ggml.tokens", '["a", 1]'), 1, "item 1 is no string"),
        (
            ("set", "llama.blok_count", "3"),
            1,
            "did you mean llama.block_count? To add it, give its --type",
        ),
        (("set", "general.alignment", "64"), 2, "layout depends on it"),
        (("set", "general.name"), 2, "a value after each key"),
        (("unset", "general.name", "absent"), 1, "has no key absent"),
    ],
)
def test_a_bad_edit_changes_nothing(original, model, arguments, exit_code, said):
    assert said in ingot("gguf", arguments[0], model, *arguments[1:], expect=exit_code).stderr
    assert file_hash(model) == file_hash(original)
    assert list(model.parent.iterdir()) == [model]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_template_comes_from_a_file_however_it_was_saved(model, tmp_path, encoding):
    template = "{% for m in messages %}\né\x1b[2J{{ m.content }}{% endfor %}\n"
    (tmp_path / "chat.jinja").write_text(template, encoding=encoding, newline="\r\n")
    ingot("gguf", "set", "--file", model, TEMPLATE, tmp_path / "chat.jinja")
    assert ingot("gguf", "get", "--raw", model, TEMPLATE).stdout == template
    for command in (("get", model, TEMPLATE), ("show", model), ("show", "--json", model)):
        assert "\x1b" not in ingot("gguf", *command).stdout


@pytest.mark.parametrize("call", ["pwrite", "fsync", "rename"])
@pytest.mark.parametrize("with_signal", [0, signal.SIGKILL])
def test_an_edit_that_is_cut_short_leaves_the_file_whole(original, model, call, with_signal):
    command = ("gguf", "set", model, "general.name", "another name")
    ingot(*command, env=failing_disk(call, 0, with_signal), expect=-with_signal or 3)
    assert file_hash(model) == file_hash(original)
    ingot(*command)
    assert read_contents(model).get("general.name") == "another name"
    assert list(model.parent.iterdir()) == [model]


def test_an_edit_shares_the_data_where_the_disk_can(original, model, tmp_path):
    sharing = {"LD_PRELOAD": str(BUILD / "tests/shims/sharing_disk.so")}
    for name in ("x" * 100, "y" * 9000, "z"):
        assert as_json("set", model, "general.name", name, env=sharing)["shares_data"]
        plain = tmp_path / "plain.gguf"
        ingot("gguf", "set", "--no-filler", original, "general.name", name, "-o", plain)
        assert model_hash(model) == model_hash(plain)
        ingot("gguf", "diff", model, plain)
    assert perplexity(model) == perplexity(original)


@pytest.mark.parametrize("flags", [(), ("--all", "--uuid"), ("--sha256", "--no-layer")])
def test_hash_prints_what_llama_gguf_hash_prints(original, flags):
    assert (
        ingot("gguf", "hash", *flags, original).stdout
        == llama("gguf-hash", *flags, original).stdout
    )


def test_the_model_hash_is_as_documented(original):
    def numbers(*values):
        return struct.pack(f"<{len(values)}Q", *values)

    def text(string):
        return numbers(len(string.encode())) + string.encode()

    keys = read_contents(original).keys
    content = numbers(len(keys))
    for name, (value, kind, item_kind) in sorted(keys.items()):
        items, kind = ([value], kind) if item_kind is None else (value, item_kind)
        content += text(name) + numbers(kind, item_kind is not None, len(items))
        if kind == gguf.GGUFValueType.STRING:
            content += b"".join(map(text, items))
        else:
            content += np.array(items, gguf.GGUFReader.gguf_scalar_to_np[kind]).tobytes()
    tensors = sorted(gguf.GGUFReader(original).tensors, key=lambda tensor: tensor.name)
    content += numbers(len(tensors))
    for tensor in tensors:
        content += text(tensor.name) + numbers(tensor.tensor_type, *[*tensor.shape, 1, 1, 1][:4])
        content += hashlib.sha256(tensor.data).digest()
    assert model_hash(original) == hashlib.sha256(content).hexdigest()


def test_check_sees_a_changed_key_only_with_the_model_hash(model, tmp_path):
    theirs, ours = tmp_path / "theirs.txt", tmp_path / "ours.txt"
    theirs.write_text(llama("gguf-hash", "--all", model).stdout, newline="\r\n")
    ours.write_text(ingot("gguf", "hash", "--model", model).stdout)
    ingot("gguf", "hash", "--check", ours, model)
    ingot("gguf", "set", model, "llama.context_length", 512)
    ingot("gguf", "hash", "--check", theirs, model)
    assert "Mismatch" in ingot("gguf", "hash", "--check", ours, model, expect=1).stdout
    other = model.rename(tmp_path / "other.gguf")
    assert "has no line for" in ingot("gguf", "hash", "-c", ours, other, expect=1).stderr


@pytest.mark.parametrize(
    "flags",
    [
        (),
        ("--split-max-tensors", 8),
        ("--split-max-size", "1M"),
        ("--split-max-tensors", 8, "--no-tensor-first-split"),
    ],
)
def test_split_writes_llama_gguf_splits_bytes_and_merge_undoes_it(original, tmp_path, flags):
    ingot("gguf", "split", *flags, original, tmp_path / "ours")
    llama("gguf-split", *flags, original, tmp_path / "theirs")
    ours, theirs = sorted(tmp_path.glob("ours*")), sorted(tmp_path.glob("theirs*"))
    assert [file_hash(path) for path in ours] == [file_hash(path) for path in theirs]
    assert [path.name.removeprefix("ours") for path in ours] == [
        path.name.removeprefix("theirs") for path in theirs
    ]
    assert model_hash(ours[0]) == model_hash(original)
    ingot("gguf", "merge", theirs[0], tmp_path / "merged.gguf")
    assert file_hash(tmp_path / "merged.gguf") == file_hash(original)


def test_a_split_set_is_edited_by_its_first_file(original, tmp_path):
    ingot("gguf", "split", "--split-max-tensors", 12, original, tmp_path / "m")
    first, second = sorted(tmp_path.iterdir())
    assert "edit that" in ingot("gguf", "set", second, "general.name", "x", expect=1).stderr
    ingot("gguf", "set", first, "general.name", "x")
    assert perplexity(first) == perplexity(original)
    assert len(as_json("show", first)["tensors"]) == 12 + len(as_json("show", second)["tensors"])


@pytest.mark.parametrize("command", ["split", "merge", "hash"])
def test_a_truncated_file_is_refused(model, command):
    model.write_bytes(model.read_bytes()[:-5000])
    output = [] if command == "hash" else [model.with_name("out.gguf")]
    assert "is truncated" in ingot("gguf", command, model, *output, expect=1).stderr
    assert list(model.parent.iterdir()) == [model]


def test_diff_lists_keys_types_and_values(original, tmp_path):
    contents = read_contents(original)
    contents.get("tokenizer.ggml.tokens")[200] = "new"
    contents.put("added", True, "BOOL")
    del contents.tensors["output.weight"]
    contents.data("output_norm.weight")[:] *= 1.5
    query = "blk.0.attn_q.weight"
    contents.tensors[query] = [
        gguf.dequantize(*contents.tensors[query]),
        gguf.GGMLQuantizationType.F32,
    ]
    other = write_contents(tmp_path / "other.gguf", contents)
    changes = {item["name"]: item for item in as_json("diff", original, other, expect=1)["changes"]}
    assert len(changes) == 5
    assert changes["tokenizer.ggml.tokens"]["second"].endswith("item 200 new")
    assert (changes["added"]["first"], changes["output.weight"]["second"]) == (None, None)
    assert changes["output_norm.weight"]["error"] == pytest.approx(0.5)
    assert changes[query]["second"] == "F32 [256, 256]"
    assert "error" not in changes[query]
    assert len(as_json("diff", "--headers-only", original, other, expect=1)["changes"]) == 4
