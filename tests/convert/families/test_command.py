"""The flags of `convert`, and the names of its outputs."""

import json

import numpy as np
import pytest
from gguf import GGUFReader

from tests.convert.families.plain_llama import CONFIG, converted, refusal, weights, write
from tests.support import tiny_models
from tests.support.loopback_hub import LoopbackHub
from tests.support.programs import ingot


def names_in(folder):
    return sorted(path.name for path in folder.glob("*.gguf"))


def test_the_output_goes_beside_the_model_or_into_a_folder(tmp_path):
    folder = write(tmp_path / "Tiny")
    ingot("convert", folder, "--outtype", "f16")
    ingot("convert", folder, "--outtype", "f16,q8_0", "--outfile", tmp_path)
    assert names_in(folder) == ["Tiny-37K-F16.gguf"]
    assert names_in(tmp_path) == ["Tiny-37K-F16.gguf", "Tiny-37K-Q8_0.gguf"]


def test_a_remote_model_is_named_for_its_repo_and_has_the_same_tensors(tmp_path):
    converted(tmp_path)
    with LoopbackHub() as hub:
        hub.publish("org/model", tmp_path / "model")
        ingot("convert", "--remote", "org/model", "--outtype", "f32", env=hub.env, cwd=tmp_path)
    local, remote = (
        GGUFReader(tmp_path / name).tensors for name in ("out.gguf", "org-model-f32.gguf")
    )
    assert [tensor.data.tobytes() for tensor in remote] == [
        tensor.data.tobytes() for tensor in local
    ]


def test_fused_and_transposed_experts_are_fetched_once(tmp_path):
    width = 1 << 16
    config = CONFIG | {
        "architectures": ["Llama4ForCausalLM"],
        "num_hidden_layers": 1,
        "head_dim": 8,
        "num_local_experts": 2,
        "intermediate_size": width,
    }
    shapes = {
        "router.weight": (2, 32),
        "experts.gate_up_proj": (2, 32, 2 * width),
        "experts.down_proj": (2, width, 32),
        "shared_expert.gate_proj.weight": (width, 32),
        "shared_expert.up_proj.weight": (width, 32),
        "shared_expert.down_proj.weight": (32, width),
    }
    tensors = {name: tensor for name, tensor in weights(1).items() if ".mlp." not in name}
    tensors |= {
        f"model.layers.0.feed_forward.{name}": np.ones(shape, np.float16)
        for name, shape in shapes.items()
    }
    folder = write(tmp_path / "model", config, tensors)
    with LoopbackHub() as hub:
        hub.publish("org/model", folder)
        tiny_models.convert("hf://org/model", tmp_path / "out.gguf", outtype="q8_0", env=hub.env)
    assert hub.bytes_sent < 1.02 * (folder / "model.safetensors").stat().st_size


def test_a_vocabulary_needs_no_weights(tmp_path):
    folder = write(tmp_path / "model")
    (folder / "model.safetensors").unlink()
    ingot("convert", folder, "--vocab-only")
    [name] = names_in(folder)
    reader = GGUFReader(folder / name)
    assert name.endswith("-vocab.gguf") and reader.tensors == []
    assert len(reader.fields["tokenizer.ggml.tokens"].data) == CONFIG["vocab_size"]


def test_the_flags_about_memory_change_nothing(tmp_path):
    assert converted(tmp_path, flags=["--no-lazy", "--use-temp-file"]) == converted(tmp_path)


def test_the_card_can_be_overridden(tmp_path):
    (tmp_path / "card.json").write_text(json.dumps({"general.author": "An author"}))
    converted(tmp_path, flags=["--metadata", tmp_path / "card.json"])
    fields = GGUFReader(tmp_path / "out.gguf").fields
    assert fields["general.author"].contents() == "An author"
    assert fields["general.name"].contents() == "tiny"


@pytest.mark.parametrize("name", ["model.safetensors", "config.json", "tokenizer.json"])
def test_no_input_is_overwritten(tmp_path, name):
    path = write(tmp_path / "model") / name
    before = path.read_bytes()
    result = tiny_models.convert(path.parent, path, expect=None)
    assert result.returncode != 0 and name in result.stderr
    assert path.read_bytes() == before


@pytest.mark.parametrize(
    ("flags", "code", "expected"),
    [
        (["--mtp", "--no-mtp"], 2, "exclude each other"),
        (["--mtp"], 2, "no prediction layers"),
        (["--fuse-gate-up-exps"], 2, "cannot load Llama with fused experts"),
        (["--mmproj", "--vocab-only"], 2, "no vocabulary"),
        (["--mmproj"], 1, "a projector for LlamaForCausalLM is not supported"),
        (["--mistral-format"], 1, "has no params.json; leave out --mistral-format"),
    ],
)
def test_flags_that_do_not_suit_the_model(tmp_path, flags, code, expected):
    assert expected in refusal(tmp_path, flags=flags, expect=code)


def test_supported_models_are_listed():
    lines = ingot("convert", "--print-supported-models").stdout.splitlines()
    assert ["LlamaForCausalLM", "llama", "Llama"] in [line.split() for line in lines]
