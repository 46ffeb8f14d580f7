"""Which base an adapter is merged into, and what the user is told of it."""

import shutil

import pytest

from tests.support.finetunes import assert_runs_as, base, edit_settings, train
from tests.support.loopback_hub import LoopbackHub
from tests.support.programs import ingot
from tests.support.tiny_models import convert
from tests.support.vocabularies import read_keys

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def test_the_base_is_found_on_the_hub_at_its_revision(tmp_path, monkeypatch):
    folder, model = base("llama")
    adapter = tmp_path / "lora"
    adapted = train(model, adapter)
    edit_settings(adapter, base_model_name_or_path="org/base", revision="step/100")
    with LoopbackHub() as hub:
        hub.publish("org/base", base("biased")[0])
        hub.publish("org/base", folder, revision="step/100")
        hub.publish("org/lora", adapter)
        said = convert("hf://org/lora", tmp_path / "merged.gguf", "--merge", env=hub.env).stderr
        assert "trained on" not in said
        convert("hf://org/lora", tmp_path / "lora.gguf", env=hub.env)
        # A config may name a repo, but not an address, nor from afar a folder of this machine.
        for name in (f"{hub.env['HF_ENDPOINT']}/org/base", str(folder)):
            edit_settings(adapter, base_model_name_or_path=name)
            hub.publish("org/lora", adapter)
            said = convert("hf://org/lora", tmp_path / "no.gguf", env=hub.env, expect=2).stderr
            assert "--base" in said
    assert_runs_as(tmp_path / "merged.gguf", adapted, "llama")
    assert read_keys(tmp_path / "merged.gguf")["convert.adapter"] == "org/lora"
    convert(folder, tmp_path / "base.gguf")
    monkeypatch.setenv("LLAMA_LOGITS_ADAPTER", str(tmp_path / "lora.gguf"))
    assert_runs_as(tmp_path / "base.gguf", adapted, "llama")


@pytest.mark.parametrize(
    ("named", "is_same"),
    [
        ("org/Tiny-Instruct", True),
        ("unsloth/tiny-instruct-unsloth-bnb-4bit", True),
        ("/cache/models--org--Tiny-Instruct/snapshots/0123", True),
        ("org/Tiny", False),
    ],
)
def test_an_adapter_of_another_model_with_the_same_shapes(tmp_path, named, is_same):
    folder, model = base("llama", tmp_path / "Tiny-Instruct")
    train(model, tmp_path / "lora")
    edit_settings(tmp_path / "lora", base_model_name_or_path=named)
    said = convert(folder, tmp_path / "out.gguf", "--lora", tmp_path / "lora").stderr
    assert (f"was trained on {named}" in said) != is_same


def test_an_adapter_of_another_folder_of_the_same_name(tmp_path):
    first, model = base("llama", tmp_path / "first/model")
    second, _ = base("llama", tmp_path / "second/model")
    train(model, tmp_path / "lora")
    edit_settings(tmp_path / "lora", base_model_name_or_path=str(first))
    assert "trained on" not in convert(tmp_path / "lora", tmp_path / "a.gguf", "--merge").stderr
    said = convert(second, tmp_path / "b.gguf", "--lora", tmp_path / "lora").stderr
    assert "warning" in said and f"was trained on {first}" in said


def test_an_adapter_left_beside_the_weights(tmp_path):
    folder, model = base("biased", tmp_path / "model")
    adapted, out = train(model, tmp_path / "lora"), tmp_path / "out.gguf"
    shutil.copytree(tmp_path / "lora", folder, dirs_exist_ok=True)
    said = convert(folder, out, expect=1).stderr
    assert "--merge" in said and "--accept-differences" in said
    convert(folder, out, "--merge")
    assert_runs_as(out, adapted, "biased")
    convert(folder, tmp_path / "plain.gguf", "--accept-differences")
    assert_runs_as(tmp_path / "plain.gguf", model, "biased")


def test_a_whole_models_type_asks_for_merging(tmp_path):
    folder, model = base("llama")
    train(model, tmp_path)
    said = convert(tmp_path, tmp_path / "a.gguf", "--base", folder, outtype="q4_k_m", expect=2)
    assert "is an adapter" in said.stderr and "--merge" in said.stderr


def test_validate_judges_a_merge(tmp_path):
    folder, model = base("llama")
    train(model, tmp_path / "lora")
    train(model, tmp_path / "other", lora_alpha=12)
    convert(folder, tmp_path / "out.gguf", "--lora", tmp_path / "lora", outtype="f16")
    command = ("validate", tmp_path / "out.gguf", "--against", folder, "--device", "cpu")
    ingot(*command, "--lora", tmp_path / "lora")
    ingot(*command, "--lora", tmp_path / "other", expect=1)
    result = ingot(*command, expect=1)
    assert "--lora" in result.stdout + result.stderr
