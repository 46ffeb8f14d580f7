"""Everyday mishaps through the programs, from a disk and from the Hub.

A refusal names its cause and changes no file. Anything else gives the bytes of a clean run.
"""

import itertools
import json
import os
import shutil
import signal
import unicodedata

import numpy as np
import pytest
from gguf import GGUFReader, dequantize
from safetensors.numpy import save, save_file

from tests.convert.families.plain_llama import CONFIG, weights, without
from tests.support.loopback_hub import WAYS, LoopbackHub
from tests.support.programs import failing_disk, ingot
from tests.support.tiny_tokenizers import write_bpe, write_sentencepiece

REPO = "org/model"
INDEX = "model.safetensors.index.json"
FIRST, SECOND = (f"model-0000{number}-of-00002.safetensors" for number in (1, 2))
UP = "model.layers.1.mlp.up_proj.weight"
POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:" + b"0" * 64 + b"\nsize 9\n"
PAGE = b"<!DOCTYPE html>\n<html><title>Hugging Face</title></html>\n"
ESCAPES = "\x1b]0;title\x07\x1b[2J\r\x9b\u202e"


def write_json(path, value):
    path.write_text(json.dumps(value, indent=1) + "\n")


def write_shards(folder, tensors):
    shards = {name: SECOND if ".layers.1." in name else FIRST for name in tensors}
    for shard in (FIRST, SECOND):
        save_file({n: tensors[n] for n in tensors if shards[n] == shard}, folder / shard)
    write_json(folder / INDEX, {"weight_map": shards})


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def clean_model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clean") / "model"
    write_bpe(folder, CONFIG["vocab_size"])
    write_json(folder / "config.json", CONFIG)
    write_json(folder / "generation_config.json", {"eos_token_id": 0, "top_k": 5})
    (folder / "README.md").write_text("---\nlicense: mit\ntags:\n- café\n---\n# A model\n")
    (folder / "chat_template.jinja").write_text("{{ messages }}\n→\n")
    write_shards(folder, weights())
    return folder


@pytest.fixture
def model(clean_model, tmp_path):
    return shutil.copytree(clean_model, tmp_path / "model")


@pytest.fixture
def output(tmp_path):
    (tmp_path / "out.gguf").write_bytes(b"an earlier file")
    return tmp_path / "out.gguf"


@pytest.fixture(scope="module")
def shared_hub():
    with LoopbackHub() as hub:
        yield hub


@pytest.fixture
def hub(shared_hub):
    shared_hub.on_request = lambda request: None
    return shared_hub


def convert(source, output, *flags, **options):
    return ingot("convert", source, "--outfile", output, "--outtype", "f16", *flags, **options)


def converted(source, output, *flags, **options):
    convert(source, output, *flags, **options)
    return output.read_bytes()


@pytest.fixture(scope="module")
def right(clean_model):
    return converted(clean_model, clean_model.with_suffix(".gguf"))


@pytest.fixture(params=["disk", "hub"])
def source(request, model, hub):
    """Gives the name of `model` as it is now. Programs need `hub.env`."""

    def publish():
        hub.publish(REPO, model)
        return f"hf://{REPO}"

    return publish if request.param == "hub" else lambda: model


def with_file(name, change):
    return lambda folder: (folder / name).write_bytes(change((folder / name).read_bytes()))


def without_files(*names):
    return lambda folder: [(folder / name).unlink() for name in names]


def with_tensors(tensors):
    return lambda folder: write_shards(folder, tensors)


def with_config(**settings):
    return lambda folder: write_json(folder / "config.json", CONFIG | settings)


def with_weight(value):
    tensors = weights()
    tensors[UP][-1, -1] = value
    return with_tensors(tensors)


def with_beside_up(suffix, dtype):
    return with_tensors(weights() | {UP.replace("weight", suffix): np.ones((2, 32), dtype)})


# The mishap, and the words that its refusal must hold.
REFUSED = {
    "shard cut": (with_file(SECOND, lambda data: data[:-1]), SECOND, "truncated"),
    "shard empty": (with_file(SECOND, lambda _: b""), SECOND, "empty"),
    "shard missing": (without_files(SECOND), SECOND, "missing"),
    "shard and index missing": (without_files(SECOND, INDEX), SECOND, "missing"),
    "shard a pointer": (with_file(SECOND, lambda _: POINTER), SECOND, "Git LFS pointer"),
    "shard a page": (with_file(SECOND, lambda _: PAGE), SECOND, "HTML"),
    "index cut": (with_file(INDEX, lambda data: data[:99]), INDEX, "JSON"),
    "config missing": (without_files("config.json"), "config.json"),
    "config empty": (with_file("config.json", lambda _: b""), "config.json", "empty"),
    "config a page": (with_file("config.json", lambda _: PAGE), "config.json", "HTML"),
    "comma in an object": (with_file("config.json", lambda _: b'{"a": 1,\n}\n'), "comma", "line 2"),
    "comma in an array": (with_file("config.json", lambda _: b'{"a": [1,]}'), "comma", "line 1"),
    "config too deep": (with_file("config.json", lambda _: b"[" * 9999), "config.json", "nest"),
    "tokenizer a pointer": (
        with_file("tokenizer.json", lambda _: POINTER),
        "tokenizer.json",
        "LFS",
    ),
    "template a pointer": (with_file("chat_template.jinja", lambda _: POINTER), ".jinja", "LFS"),
    "tensors absent": (with_tensors(without(weights(), UP, "lm_head.weight")), UP, "lm_head"),
    "sizes disagree": (with_config(intermediate_size=96), "[64, 32]", "[96, 32]"),
    "unknown rope": (with_config(rope_parameters={"rope_type": "novel"}), "rope_type", "novel"),
    "NaN": (with_weight(np.nan), "blk.1.ffn_up.weight", "NaN"),
    "infinity": (with_weight(-np.inf), "blk.1.ffn_up.weight", "infini"),
    "too large for F16": (with_weight(1e5), "blk.1.ffn_up.weight", "BF16"),
    "stray qweight": (with_beside_up("qweight", np.int32), "up_proj", "GPTQ"),
    "stray absmax": (with_beside_up("weight.absmax", np.float32), "up_proj", "bitsandbytes"),
    "stray scale": (with_beside_up("weight_scale_inv", np.float32), "up_proj", "FP8"),
    "stray LoRA": (with_beside_up("lora_A.weight", np.float32), "lora_A"),
}


@pytest.mark.parametrize("mishap", REFUSED)
def test_a_refusal_names_its_cause_and_changes_nothing(mishap, model, source, output, hub):
    spoil, *words = REFUSED[mishap]
    spoil(model)
    before = contents(output.parent)
    message = convert(source(), output, env=hub.env, expect=1).stderr
    assert [word for word in words if word not in message] == [], message
    assert contents(output.parent) == before


@pytest.mark.parametrize("name", [SECOND, INDEX, "config.json", "tokenizer.json", "README.md"])
@pytest.mark.parametrize("link", [os.link, os.symlink, None])
def test_no_file_of_the_checkpoint_becomes_the_output(model, tmp_path, name, link):
    output = tmp_path / "out.gguf" if link else model / ".." / "model" / name
    if link:
        link(model / name, output)
    before = contents(tmp_path)
    assert "input" in convert(model, output, expect=1).stderr
    assert contents(tmp_path) == before


@pytest.mark.parametrize("with_signal", [0, signal.SIGINT, signal.SIGKILL])
def test_a_stopped_conversion_keeps_the_old_file_and_resumes(
    source, output, hub, right, with_signal
):
    failing = hub.env | failing_disk("pwrite", 12, with_signal)
    convert(source(), output, "--threads", 1, env=failing, expect=-with_signal or 3)
    assert output.read_bytes() == b"an earlier file"
    assert "resuming" in convert(source(), output, env=hub.env).stderr
    assert output.read_bytes() == right
    assert list(output.parent.glob("out.*")) == [output]


@pytest.mark.parametrize("way", sorted(set(WAYS) - {"stall"}))
def test_one_reply_in_three_is_spoiled(way, model, output, hub, right):
    hub.publish(REPO, model)
    ways = itertools.cycle([way, None, None])
    hub.on_request = lambda request: next(ways)
    assert converted(REPO, output, "--remote", env=hub.env) == right


def test_a_hub_that_stays_down_harms_nothing(model, output, hub):
    hub.publish(REPO, model)
    hub.on_request = lambda request: "503" if SECOND in request.path else None
    before = contents(output.parent)
    quick = hub.env | {"INGOT_HTTP_BACKOFF": "0.0001"}
    message = convert(REPO, output, "--remote", env=quick, expect=3).stderr
    assert SECOND in message and "503" in message
    assert contents(output.parent) == before


def test_links_expire_and_the_branch_moves(model, clean_model, output, hub, right):
    hub.publish(REPO, clean_model)
    with_weight(3.0)(model)

    def move_once(request):
        if request.host == "storage":
            hub.on_request = lambda request: None
            hub.publish(REPO, model)
            hub.expire_links()

    hub.on_request = move_once
    assert converted(REPO, output, "--remote", env=hub.env) == right
    assert converted(REPO, output, "--remote", env=hub.env) != right


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16-le", "utf-16-be"])
def test_text_files_as_editors_save_them(encoding, newline, model, source, output, hub, right):
    mark = "\ufeff" if "16" in encoding else ""
    for path in set(model.iterdir()) - {model / FIRST, model / SECOND}:
        path.write_text(mark + path.read_text(), encoding, newline=newline)
    assert converted(source(), output, env=hub.env) == right


@pytest.mark.parametrize("spelling", ["{}/", "{}//", "{}/.", "./{}/../model"])
def test_a_folder_as_people_name_it(spelling, model, tmp_path, right):
    home = tmp_path / "Mes modèles (2) 100% 模型"
    home.mkdir()
    model.rename(home / "model")
    assert (
        converted(spelling.format(f"{home.name}/model"), home / "é b.gguf", cwd=tmp_path) == right
    )


def test_a_snapshot_of_links_in_the_cache(model, tmp_path, output, right):
    repo = tmp_path / "models--org--model"
    snapshot = repo / "snapshots" / ("0123456789" * 4)
    snapshot.mkdir(parents=True)
    for path in model.rename(repo / "blobs").iterdir():
        (snapshot / path.name).symlink_to(f"../../blobs/{path.name}")
    assert converted(snapshot, output) == right
    (repo / "blobs" / SECOND).unlink()
    assert SECOND in convert(snapshot, output, expect=1).stderr


@pytest.mark.parametrize("name", ["tokenizer_config.json", "chat_template.jinja"])
def test_a_link_to_nothing_is_not_taken_for_an_absent_file(name, model, output):
    (model / name).unlink()
    (model / name).symlink_to("../blobs/gone")
    assert name in convert(model, output, expect=1).stderr


@pytest.mark.parametrize("tail", ["", "/", "/tree/main", "?library=transformers"])
def test_a_link_pasted_from_the_browser(tail, model, output, hub, right):
    hub.publish(REPO, model)
    assert converted(f"{hub.url}/{REPO}{tail}", output, env=hub.env) == right


def test_what_else_lies_in_a_folder_changes_nothing(model, source, output, hub, right):
    (model / "consolidated.safetensors").write_bytes(save({"output.weight": np.ones(4)}))
    for name in (f"._{FIRST}", ".DS_Store", "training_args.bin", "optimizer.pt"):
        (model / name).write_bytes(b"\0\5\x16\7")
    assert converted(source(), output, env=hub.env) == right


def test_a_header_of_odd_length(model, source, output, hub, right):
    data = (model / FIRST).read_bytes()
    end = 8 + int.from_bytes(data[:8], "little")
    (model / FIRST).write_bytes((end - 5).to_bytes(8, "little") + data[8:end] + b"   " + data[end:])
    assert converted(source(), output, env=hub.env) == right


def test_saved_attention_masks_are_dropped(model, output, right):
    masks = {
        f"model.layers.0.attn.{name}": np.ones((4, 4), bool) for name in ("bias", "masked_bias")
    }
    write_shards(model, weights() | masks)
    assert converted(model, output) == right


def test_gemma_without_its_sentencepiece_file(model, output):
    write_sentencepiece(model, CONFIG["vocab_size"], add_prefix=False)
    with_config(architectures=["GemmaForCausalLM"], head_dim=8)(model)
    write_shards(model, without(weights(), "lm_head.weight"))

    def tokens():
        convert(model, output)
        return GGUFReader(output).fields["tokenizer.ggml.tokens"].contents()

    expected = tokens()
    (model / "tokenizer.model").unlink()
    assert tokens() == expected


@pytest.mark.parametrize("scale", [0, 1e-11])
def test_a_dead_tensor_gets_finite_scales(scale, model, tmp_path):
    write_shards(model, weights() | {UP: weights()[UP] * np.float32(scale)})
    words = ("-o", tmp_path / "{ftype}.gguf", "--outtype", "q4_0,q5_1,iq4_nl", "--ignore=*-tensor")
    ingot("convert", model, *words)
    for name in ("q4_0", "q5_1", "iq4_nl"):
        tensors = {tensor.name: tensor for tensor in GGUFReader(tmp_path / f"{name}.gguf").tensors}
        tensor = tensors["blk.1.ffn_up.weight"]
        assert np.abs(dequantize(tensor.data, tensor.tensor_type)).max() < 1e-6


def assert_harmless(result):
    shown = result.stdout + result.stderr
    assert {char for char in shown if unicodedata.category(char) in ("Cc", "Cf")} <= {"\n"}
    assert "title" in shown


@pytest.mark.parametrize(
    "spoil",
    [
        with_config(architectures=[ESCAPES]),
        with_config(hidden_act=ESCAPES),
        with_tensors(weights() | {ESCAPES: np.ones(4, np.float32)}),
        with_file(INDEX, lambda data: data.replace(b"model-0", b"\\u001b[2Jtitle", 1)),
    ],
)
def test_a_checkpoints_text_cannot_drive_the_terminal(spoil, model, output):
    spoil(model)
    assert_harmless(convert(model, output, expect=1))


def test_a_cards_text_cannot_drive_the_terminal_or_choose_the_path(model, tmp_path):
    name = json.dumps(f"../{ESCAPES}")
    (model / "README.md").write_text(f"---\nmodel_name: {name}\nlicense: {name}\n---\n")
    before = contents(tmp_path)
    assert_harmless(ingot("convert", model, "--verbose"))
    (path,) = set(contents(tmp_path)) - set(before)
    assert path.parent == model and path.name.isprintable()
    for flags in ([], ["--json"]):
        assert_harmless(ingot("gguf", "show", path, *flags))
