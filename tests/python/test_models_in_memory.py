"""A model in memory becomes a file that llama.cpp runs as transformers runs the model."""

import re
from pathlib import Path

import gguf
import peft
import pytest
import torch
import transformers

from tests.support import finetunes, tiny_models
from tests.support.loopback_hub import LoopbackHub
from tests.support.programs import ROOT, failing_disk, file_hash


def loaded(name="llama"):
    """Its weights are no longer those of the folder that it came from."""
    model = transformers.AutoModelForCausalLM.from_pretrained(finetunes.base(name)[0]).eval()
    with torch.no_grad():
        model.model.layers[0].mlp.down_proj.weight.mul_(-2)
    return model


def adapted(name="llama", **settings):
    return finetunes.train(loaded(name), "elsewhere", **settings)


def field(path, key):
    return gguf.GGUFReader(Path(path)).fields[key].contents()


def hidden_files():
    return list(Path().rglob(".*"))


def test_a_model_is_converted_as_it_is_now(ingot, capsys):
    model = loaded()
    result = ingot.convert(model, outtype="f32")
    assert result.path.parent == Path.cwd()
    finetunes.assert_runs_as(result.path, model, "llama")
    assert "pass tokenizer=" in capsys.readouterr().err
    assert hidden_files() == []


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("llama", {}),
        ("tied", {"use_dora": True}),
        ("llama", {"modules_to_save": ["lm_head", "embed_tokens"]}),
        ("tied", {"modules_to_save": ["lm_head"]}),
        ("tied", {"trainable_token_indices": [3, 20]}),
        ("tied", {"target_modules": ["embed_tokens", "q_proj"]}),
    ],
    ids=str,
)
def test_an_adapter_is_merged_into_the_weights_in_memory(ingot, name, settings):
    model = adapted(name, **settings)
    before = {key: value.clone() for key, value in model.state_dict().items()}
    result = ingot.convert(model, "f32", "{ftype}/out.gguf")
    assert before.keys() == model.state_dict().keys()
    assert all(torch.equal(before[key], value) for key, value in model.state_dict().items())
    finetunes.assert_runs_as(result.path, model, name)
    assert hidden_files() == []


def test_the_active_adapter_is_taken_however_it_was_added(ingot):
    settings = {"r": 4, "target_modules": ["q_proj", "up_proj"], "init_lora_weights": False}
    by_peft, by_transformers = adapted(), loaded()
    by_peft.add_adapter("second", peft.LoraConfig(**settings))
    by_peft.set_adapter("second")
    by_transformers.add_adapter(peft.LoraConfig(**settings), "named")
    for model in (by_peft, by_transformers):
        finetunes.assert_runs_as(ingot.convert(model, "f32", "out.gguf").path, model, "llama")


def test_an_adapter_on_a_4_bit_base_is_merged_into_what_it_was_trained_on(ingot, tmp_path):
    # On some processors, bitsandbytes decodes wrongly unless each row is whole blocks of 64.
    case = tiny_models.Case("wide", "LlamaForCausalLM", {"intermediate_size": 128})
    tiny_models.save_model(case, tmp_path / "base")
    four_bits = transformers.BitsAndBytesConfig(load_in_4bit=True, bnb_4bit_quant_type="nf4")
    base = transformers.AutoModelForCausalLM.from_pretrained(
        tmp_path / "base", quantization_config=four_bits, device_map="cpu"
    )
    model = finetunes.train(base, "elsewhere")
    made = ingot.convert(model, "f32", "out.gguf")
    expected = peft.PeftModel.from_pretrained(base.dequantize().float(), "elsewhere").eval()
    finetunes.assert_runs_as(made.path, expected, "llama")


def test_a_model_from_the_hub_gets_the_tokenizer_of_its_commit(ingot, set_env):
    folder, _ = finetunes.base("llama")
    with LoopbackHub() as hub:
        commit = hub.publish("org/tiny", folder, revision="old")
        set_env(hub.env)
        # As transformers leaves it, without its asking the network.
        model = loaded()
        model.name_or_path, model.config._commit_hash = "org/tiny", commit
        made = ingot.convert(model, "f32")
    assert made.path.name.lower().startswith("tiny")


def test_an_adapter_can_stay_one_or_take_another_base(ingot):
    folder, _ = finetunes.base("llama")
    model = finetunes.train(transformers.AutoModelForCausalLM.from_pretrained(folder), "elsewhere")
    assert field(ingot.convert(model, "f32", "a.gguf", merge=False), "general.type") == "adapter"
    finetunes.assert_runs_as(
        ingot.convert(model, "f32", "b.gguf", base=folder).path, model, "llama"
    )


def test_what_would_give_another_model_is_refused(ingot):
    model = adapted()
    with model.disable_adapter(), pytest.raises(ingot.UsageError, match="turned on"):
        ingot.convert(model)
    model.merge_adapter()
    with pytest.raises(ingot.UsageError, match="twice"):
        ingot.convert(model)
    finetunes.assert_runs_as(ingot.convert(model.unload(), "f32").path, model, "llama")
    with pytest.raises(ingot.UsageError, match="tokenizer="):
        ingot.convert(finetunes.base("llama")[1])
    with pytest.raises(TypeError, match="not dict"):
        ingot.convert({})
    assert hidden_files() == []


@pytest.mark.parametrize("is_trained_on", [False, True])
def test_a_stopped_run_resumes_only_with_the_same_weights(
    ingot, set_env, monkeypatch, capsys, is_trained_on
):
    model = adapted()
    set_env(failing_disk("pwrite", 12))
    with pytest.raises(ingot.SystemFailure):
        ingot.convert(model, "f32", "out.gguf", threads=1)
    monkeypatch.delenv("LD_PRELOAD")
    if is_trained_on:
        with torch.no_grad():
            next(value for value in model.parameters() if value.requires_grad).mul_(2)
    ingot.convert(model, "f32", "out.gguf")
    assert ("resuming" in capsys.readouterr().err) != is_trained_on
    assert file_hash("out.gguf") == file_hash(ingot.convert(model, "f32", "right.gguf"))
    assert hidden_files() == []


def test_the_manuals_examples_run(ingot, set_env):
    folder, _ = finetunes.base("llama")
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    tokenizer.chat_template = "{% for m in messages %}Tuned: {{ m.content }}\n{% endfor %}"
    examples = re.findall(r"```python\n(.*?)```", (ROOT / "docs/library.md").read_text(), re.S)
    with LoopbackHub() as hub:
        hub.publish("org/model", folder)
        set_env(hub.env)
        exec("".join(examples), {"model": adapted(), "tokenizer": tokenizer})
    assert field("tuned.gguf", "tokenizer.chat_template") == tokenizer.chat_template
    assert f"{folder.name}-tuned-Q8_0.gguf" in Path("out/SHA256SUMS").read_text()
    assert not list(Path("out").rglob("*.safetensors"))
