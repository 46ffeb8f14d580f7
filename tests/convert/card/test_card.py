"""general.* keys and default file names, against the `gguf` package that the converter uses."""

import json
import random

import gguf
import pytest

from tests.support.vocabularies import Converted, edit_json, read_keys

NAMES = [
    "SmolLM2-135M-Instruct",
    "Meta-Llama-3.1-8B-Instruct",
    "Mixtral-8x7B-Instruct-v0.1",
    "Phi-3-mini-4k-instruct",
    "Qwen3-30B-A3B-Thinking-2507",
    "bloom-7b1-petals",
    "internlm2-1_8b-fp16",
    "gpt2",
    "my model v2",
    "Llama-3-Instruct-8B-SPPO-Iter3",
]
CARD = """---
license: [mit, apache-2.0]
license_link: LICENSE
language:
- no
- en
tags: [chat]
pipeline_tag: text-generation
model_creator: Example Lab
base_model:
- org-one/base-model-7b-v2
- https://huggingface.co/two/Other-1B
datasets: wikitext
model-index:
- name: nested
  results: [{task: {type: x}}]
---
name: this is the body
"""


@pytest.fixture
def folder(tmp_path):
    return model_folder(tmp_path, "Tiny-1B")


def model_folder(parent, name):
    folder = parent / name
    folder.mkdir(exist_ok=True)
    (folder / "vocab.txt").write_text("[UNK]\n[CLS]\n[SEP]\n")
    return folder


def general(keys):
    return {key: value for key, value in keys.items() if key.startswith("general.")}


def check_against_the_package(folder, weights, experts=0, **options):
    total = weights * max(experts, 1)
    card = gguf.Metadata.load(options.get("metadata"), folder, options.get("model_name"), total)
    card.size_label = card.size_label or gguf.size_label(total, 0, weights, experts)
    writer = gguf.GGUFWriter(folder.parent / "theirs.gguf", "llama")
    writer.add_type("model")
    card.set_gguf_meta_model(writer)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.close()
    ours = Converted(folder, weights=weights, experts=experts, **options)
    assert general(ours.keys) == general(read_keys(folder.parent / "theirs.gguf")), folder.name
    parts = (card.name, card.basename, card.finetune, card.version, card.size_label, "{ftype}")
    assert ours.file_name == gguf.naming_convention(*parts) + ".gguf"


def test_names_of_released_and_made_up_models(tmp_path):
    generator = random.Random(1)
    words = ["llama", "GPT", "v2", "3.1", "7b", "4K", "8x7B", "mini", "chat", "q4_k", "2x", "a.b"]
    made_up = ["-".join(generator.choices(words, k=generator.randint(1, 5))) for _ in range(60)]
    for name in NAMES + made_up:
        weights = generator.choice([134_515_008, 8_030_000_000, 412, 9_960_000, 1_700_000_000])
        check_against_the_package(model_folder(tmp_path, name), weights)


def test_size_of_a_model_with_experts(tmp_path):
    check_against_the_package(model_folder(tmp_path, "experts"), 7_240_000_000, experts=8)


def test_card_sampling_and_overrides(folder, tmp_path):
    (folder / "README.md").write_text(CARD)
    edit_json(folder / "generation_config.json", top_k=20, temperature=0.6, top_p=1)
    edit_json(folder / "config.json", _name_or_path="some-org/Origin-1B-chat")
    check_against_the_package(folder, 10**9)
    overrides = {
        "general.name": "Overridden",
        "general.sampling.temp": 1,
        "general.tags": ["one"],
        "general.url": "https://example.org",
        "general.base_models": [{"name": "Base", "doi": "10.1/2"}],
    }
    edit_json(tmp_path / "overrides.json", **overrides)
    check_against_the_package(folder, 10**9, metadata=tmp_path / "overrides.json")
    check_against_the_package(folder, 10**9, metadata=tmp_path / "overrides.json", model_name="A B")


def test_card_as_editors_save_it(folder):
    (folder / "README.md").write_text(CARD)
    clean = Converted(folder).keys
    for encoding in ("utf-8-sig", "utf-16"):
        saved = CARD.replace("\n  ", "\n\t").replace("\n", "\r\n")
        (folder / "README.md").write_bytes(saved.encode(encoding))
        assert Converted(folder).keys == clean


@pytest.mark.parametrize(
    ("yaml", "cause"), [("a: b\nc: [d", "not valid at line"), ("a: " + "[" * 99, "limit of 64")]
)
def test_broken_card_is_left_out_with_a_warning(yaml, cause, folder):
    (folder / "README.md").write_text(f"---\n{yaml}\n---\n")
    converted = Converted(folder)
    assert "README.md" in converted.messages and cause in converted.messages
    assert converted.keys["general.name"] == "Tiny 1B"


@pytest.mark.parametrize("home", ["/home/trainer/", "C:\\Users\\trainer\\"])
def test_paths_of_the_trainer_stay_out_of_the_file(home, folder):
    (folder / "README.md").write_text(f"---\nbase_model: {home}base\n---\n")
    edit_json(folder / "config.json", _name_or_path=f"{home}run")
    converted = Converted(folder)
    assert b"trainer" not in converted.path.read_bytes().lower()
    assert converted.keys["general.name"] == "Tiny 1B"
    assert "general.base_model.0.name" not in converted.keys


def test_the_most_sources_and_the_longest_names(folder):
    names = ["-".join("v" * 256), "a" + "-1b1" * 127, "v" * 513] + ["org/name"] * 4095
    (folder / "README.md").write_text(f"---\n{json.dumps({'base_model': names})}\n---\n")
    keys = Converted(folder).keys
    assert keys["general.base_model.count"] == 4096
    assert keys["general.base_model.0.name"] == " ".join("V" * 256)
    assert keys["general.base_model.1.name"] == "A" + " 1b1" * 127
    assert keys["general.base_model.2.name"] == "Name"


def test_file_name_is_one_plain_name_whatever_the_card_says(folder):
    card = {"basename": "../up/\x1b{ftype}", "finetune": "a\\b\nc", "version": "é" * 300}
    (folder / "README.md").write_text(f"---\n{json.dumps(card)}\n---\n")
    assert Converted(folder).file_name == f"up---ftype-1B-a-b-c-{'é' * 16}-{{FTYPE}}.gguf"


def test_name_that_llama_cpp_would_take_for_phi_3_still_loads(folder):
    converted = Converted(folder, model_name="Delphi-3B on PHI3")
    assert converted.keys["general.name"] == "Delphi 3B on PHI 3"
    assert converted.ids(["a"]) == [[1, 0, 2]]


def test_wrong_overrides(folder, tmp_path):
    file = tmp_path / "overrides.json"
    file.write_text('{"general.autor": "x"}')
    assert "did you mean general.author?" in Converted(folder, metadata=file).messages
    file.write_text('{"general.sampling.top_k": 0.5}')
    assert "top_k must be a whole number" in Converted(folder, metadata=file, expect=1).messages
    file.write_text("[]")
    assert "takes an object" in Converted(folder, metadata=file, expect=1).messages
