"""Checkpoints as trainers leave them give the same model as clean ones."""

import shutil

import pytest
import safetensors.torch
import torch
import transformers

from tests.support.finetunes import assert_runs_as, base, edit_config
from tests.support.loopback_hub import LoopbackHub
from tests.support.programs import llama
from tests.support.tiny_models import convert, edit_weights, renaming
from tests.support.tiny_tokenizers import CHAT_TEMPLATE, write_bpe
from tests.support.vocabularies import edit_json, read_keys

VALUE_HEAD = {"v_head.summary.weight": torch.ones(1, 64), "v_head.summary.bias": torch.ones(1)}


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out.gguf"


@pytest.mark.parametrize(
    ("name", "architecture", "prefix"),
    [
        ("biased", "FSDPQwen2ForCausalLM", "_fsdp_wrapped_module."),
        ("mixtral", "OptimizedModule", "_forward_module._orig_mod."),
        ("gpt2", "AutoModelForCausalLMWithValueHead", "pretrained_model."),
        ("qwen3.5-tower", "PeftModelForCausalLM", "base_model.model."),
    ],
)
def test_wrappers_of_the_class_and_of_the_names(tmp_path, out, name, architecture, prefix):
    folder, model = base(name, tmp_path / "model")
    edit_config(folder, architectures=[architecture])
    edit_weights(folder, lambda tensors: {prefix + key: value for key, value in tensors.items()})
    convert(folder, out)
    assert_runs_as(out, model, name)


def test_a_wrapper_does_not_make_an_unknown_class_known(tmp_path, out):
    folder, _ = base("llama", tmp_path / "model")
    edit_config(folder, architectures=["FSDPLlamaWithMemory"])
    assert "LlamaWithMemory is not supported" in convert(folder, out, expect=1).stderr


@pytest.mark.parametrize("name", ["qwen3", "fused", "gpt2"])
def test_a_value_head_is_left_out(tmp_path, out, name):
    folder, model = base(name, tmp_path / "model")
    (folder / "model.safetensors").unlink()
    torch.save(model.state_dict() | VALUE_HEAD, folder / "pytorch_model.bin")
    assert "v_head is left out" in convert(folder, out).stderr
    assert_runs_as(out, model, name)


@pytest.mark.parametrize("name", ["tied", "gemma", "gpt2"])
def test_a_tied_matrix_kept_only_as_the_head(tmp_path, out, name):
    folder, model = base(name, tmp_path / "model")
    safetensors.torch.save_model(model, folder / "model.safetensors")
    assert "lm_head.weight" in safetensors.torch.load_file(folder / "model.safetensors")
    convert(folder, out)
    assert_runs_as(out, model, name)


def test_an_untied_head_does_not_stand_in_for_the_embedding(tmp_path, out):
    folder, _ = base("llama", tmp_path / "model")
    edit_weights(folder, lambda tensors: {k: v for k, v in tensors.items() if "embed" not in k})
    assert "embed_tokens.weight is missing" in convert(folder, out, expect=1).stderr


def train_further(model):
    with torch.no_grad():
        [p for p in model.parameters() if p.dim() == 2][2].add_(0.01)


@pytest.mark.parametrize("name", ["llama", "mixtral", "gpt2"])
def test_shards_saved_over_a_single_file(tmp_path, out, name):
    folder, model = base(name, tmp_path / "model")
    model.save_pretrained(folder, max_shard_size="200KB")
    assert "warning" not in convert(folder, out).stderr
    train_further(model)
    model.save_pretrained(folder, max_shard_size="200KB")
    assert "two versions of the weights: model.safetensors" in convert(folder, out, expect=1).stderr
    (folder / "model.safetensors").unlink()
    convert(folder, out)
    assert_runs_as(out, model, name)


def test_other_weights_in_another_format(tmp_path, out):
    folder, model = base("biased", tmp_path / "model")
    torch.save(model.bfloat16().state_dict(), folder / "pytorch_model.bin")
    assert "warning" not in convert(folder, out).stderr
    train_further(model)
    torch.save(model.state_dict(), folder / "pytorch_model.bin")
    assert "pytorch_model.bin holds other weights" in convert(folder, out).stderr


def test_one_process_shard_of_a_sharded_model(tmp_path, out):
    folder, _ = base("llama", tmp_path / "model")
    edit_weights(folder, renaming(("mlp.up_proj.weight", "_flat_param")))
    assert "FULL_STATE_DICT" in convert(folder, out, expect=1).stderr


@pytest.mark.parametrize("name", ["llama", "biased", "fused"])
def test_a_checkpoint_without_a_tokenizer(tmp_path, out, name):
    source, _ = base(name)
    convert(source, tmp_path / "clean.gguf")
    clean = {k: v for k, v in read_keys(tmp_path / "clean.gguf").items() if "tokenizer" in k}
    folder = tmp_path / "checkpoint-500"
    shutil.copytree(source, folder, ignore=shutil.ignore_patterns("tokenizer*"))
    assert "--tokenizer" in convert(folder, out, expect=1).stderr
    convert(folder, out, "--tokenizer", source)
    assert clean.items() <= read_keys(out).items()
    # The fine-tune's own template stays.
    (folder / "chat_template.jinja").write_text("{{ own }}")
    with LoopbackHub() as hub:
        hub.publish("org/base", source)
        convert(folder, out, "--tokenizer", "org/base", env=hub.env)
    assert (clean | {"tokenizer.chat_template": "{{ own }}"}).items() <= read_keys(out).items()


def test_a_chosen_tokenizer_replaces_the_folders(tmp_path, out):
    write_bpe(tmp_path / "other", 380, ("<stop>",))
    convert(base("llama")[0], out, "--tokenizer", tmp_path / "other")
    assert read_keys(out)["tokenizer.ggml.tokens"][0] == "<stop>"
    (tmp_path / "other/tokenizer.json").unlink()
    said = convert(base("llama")[0], out, "--tokenizer", tmp_path / "other", expect=1).stderr
    assert "other: has no tokenizer.json" in said


@pytest.mark.parametrize("name", ["llama", "qwen3", "gpt2"])
def test_a_chat_model_that_adds_an_end_token(tmp_path, out, name):
    folder, _ = base(name, tmp_path / "model")
    transformers.AutoTokenizer.from_pretrained(folder, add_eos_token=True).save_pretrained(folder)
    assert "add_eos_token" in convert(folder, out).stderr
    llama("completion", "-m", out, "-p", "tea", "-n", 1, "-t", 1, "-c", 64, "-no-cnv")


@pytest.mark.parametrize("content", ["", " \n", "Entry not found", '{"error":"Invalid token"}'])
def test_a_template_file_that_holds_no_template(tmp_path, out, content):
    folder, _ = base("llama", tmp_path / "model")
    (folder / "chat_template.jinja").write_text(content)
    assert "chat_template.jinja" in convert(folder, out, "--vocab-only").stderr
    assert read_keys(out)["tokenizer.chat_template"] == CHAT_TEMPLATE


def test_a_template_in_another_place(tmp_path, out):
    folder, _ = base("llama", tmp_path / "model")
    edit_json(folder / "tokenizer_config.json", chat_template=None)
    (folder / "template.jinja").write_text("{{ stray }}")
    assert "template.jinja is not read" in convert(folder, out, "--vocab-only").stderr
    edit_json(folder / "processor_config.json", chat_template="{{ processor }}")
    assert "warning" not in convert(folder, out, "--vocab-only").stderr
    assert read_keys(out)["tokenizer.chat_template"] == "{{ processor }}"
