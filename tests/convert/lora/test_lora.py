"""Adapters saved by PEFT: merged into their base, and as GGUF adapters."""

import copy
import shutil

import gguf
import numpy as np
import peft
import pytest
import torch

from tests.support import tiny_models
from tests.support.checkpoints import assert_reads_as, refusal, write_checkpoint
from tests.support.loopback_hub import LoopbackHub
from tests.support.programs import llama_converter
from tests.support.quantizers import BY_NAME, quantize_layers
from tests.support.tiny_models import EXACT, GELU, Case, convert, llama_output, relative_error

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

BASES = {
    "llama": Case("llama", "LlamaForCausalLM"),
    "tied": Case("tied", "LlamaForCausalLM", {"tie_word_embeddings": True}),
    "biased": Case("biased", "Qwen2ForCausalLM"),
    "fused": Case("fused", "Phi3ForCausalLM"),
    "gpt2": Case("gpt2", "GPT2LMHeadModel", tolerance=GELU),
}
PATTERNS = {
    "rank_pattern": {"q_proj": 40, r"layers\.1\..*\.down_proj": 1, "proj": 7},
    "alpha_pattern": {"^model.layers.0.self_attn.k_proj": 3, "q_proj": 32},
}
ENDS = {"target_modules": ["embed_tokens", "lm_head", "v_proj"]}
# Each can be merged, and can be a GGUF adapter.
PAIRS_ONLY = {
    "plain": ("llama", {}),
    "stabilised": ("llama", {"use_rslora": True}),
    "patterns": ("llama", PATTERNS),
    "embedding-and-head": ("llama", ENDS),
    "fused": ("fused", {}),
    "transposed": ("gpt2", {}),
}
MERGED_ONLY = {
    "whole-modules": ("llama", {"modules_to_save": ["lm_head", "input_layernorm"]}),
    "biases": ("biased", {"bias": "all"}),
    "tied-embedding": ("tied", {"target_modules": ["embed_tokens"]}),
    "tied-head": ("tied", {"target_modules": ["lm_head"]}),
    "tied-whole": ("tied", {"modules_to_save": ["embed_tokens"]}),
    "kept-tied": ("tied", {"modules_to_save": ["embed_tokens"], "ensure_weight_tying": True}),
    "kept-tied-pair": ("tied", {"target_modules": ["embed_tokens"], "ensure_weight_tying": True}),
}


@pytest.fixture(scope="module")
def bases(tmp_path_factory):
    folders = {name: tmp_path_factory.mktemp(name) for name in BASES}
    return {
        name: (folders[name], tiny_models.save_model(BASES[name], folders[name])) for name in BASES
    }


def train(model, folder, safe_serialization=True, **settings):
    """Saves an adapter that changes the model a great deal, and returns the adapted model."""
    torch.manual_seed(0)
    config = peft.LoraConfig(**{"r": 4, "lora_alpha": 6, "target_modules": "all-linear"} | settings)
    adapted = peft.get_peft_model(copy.deepcopy(model), config).eval()
    with torch.no_grad():
        for parameter in adapted.parameters():
            if parameter.requires_grad:
                parameter.add_(0.1 * torch.randn_like(parameter))
    adapted.save_pretrained(folder, safe_serialization=safe_serialization)
    return adapted


def edit_settings(folder, **changes):
    tiny_models.edit_json(folder / "adapter_config.json", tiny_models.with_settings(**changes))


@pytest.mark.parametrize("name", PAIRS_ONLY | MERGED_ONLY)
def test_a_merged_model_gives_pefts_logits(bases, tmp_path, name):
    base_name, settings = (PAIRS_ONLY | MERGED_ONLY)[name]
    base, model = bases[base_name]
    expected = tiny_models.transformers_output(train(model, tmp_path / "lora", **settings))
    assert relative_error(tiny_models.transformers_output(model), expected) > 0.05
    convert(base, tmp_path / "out.gguf", "--lora", tmp_path / "lora")
    assert (
        relative_error(llama_output(tmp_path / "out.gguf"), expected) < BASES[base_name].tolerance
    )


@pytest.mark.parametrize("name", PAIRS_ONLY)
def test_a_gguf_adapter_gives_pefts_logits(bases, tmp_path, monkeypatch, name):
    base_name, settings = PAIRS_ONLY[name]
    base, model = bases[base_name]
    expected = tiny_models.transformers_output(train(model, tmp_path / "lora", **settings))
    convert(base, tmp_path / "base.gguf")
    convert(tmp_path / "lora", tmp_path / "lora.gguf", "--base", base)
    monkeypatch.setenv("LLAMA_LOGITS_ADAPTER", str(tmp_path / "lora.gguf"))
    assert (
        relative_error(llama_output(tmp_path / "base.gguf"), expected) < BASES[base_name].tolerance
    )


def test_a_gguf_adapter_is_the_one_that_llama_cpp_writes(bases, tmp_path):
    base, model = bases["llama"]
    train(model, tmp_path / "lora", safe_serialization=False)
    convert(tmp_path / "lora", tmp_path / "ours.gguf", "--base", base)
    arguments = [tmp_path / "lora", "--base", base, "--outfile", tmp_path / "theirs.gguf"]
    llama_converter(*arguments, script="convert_lora_to_gguf.py")
    ours, theirs = (gguf.GGUFReader(tmp_path / f"{name}.gguf") for name in ("ours", "theirs"))
    for key in ("general.architecture", "general.type", "adapter.type", "adapter.lora.alpha"):
        assert ours.fields[key].contents() == theirs.fields[key].contents()
    np.testing.assert_equal(*({t.name: t.data for t in file.tensors} for file in (ours, theirs)))


def test_the_base_that_the_adapter_names_is_found_on_the_hub(bases, tmp_path, monkeypatch):
    base, model = bases["llama"]
    expected = tiny_models.transformers_output(train(model, tmp_path / "lora"))
    edit_settings(tmp_path / "lora", base_model_name_or_path="org/base")
    with LoopbackHub() as hub:
        hub.publish("org/base", base)
        hub.publish("org/lora", tmp_path / "lora")
        convert("hf://org/base", tmp_path / "merged.gguf", "--lora", "hf://org/lora", env=hub.env)
        convert("hf://org/lora", tmp_path / "lora.gguf", env=hub.env)
        # A config may name a repo, but not an address, nor from afar a folder of this machine.
        for name in (f"{hub.env['HF_ENDPOINT']}/org/base", str(base)):
            edit_settings(tmp_path / "lora", base_model_name_or_path=name)
            hub.publish("org/lora", tmp_path / "lora")
            said = convert("hf://org/lora", tmp_path / "no.gguf", env=hub.env, expect=2).stderr
            assert "--base" in said
    assert relative_error(llama_output(tmp_path / "merged.gguf"), expected) < EXACT
    convert(base, tmp_path / "base.gguf")
    monkeypatch.setenv("LLAMA_LOGITS_ADAPTER", str(tmp_path / "lora.gguf"))
    assert relative_error(llama_output(tmp_path / "base.gguf"), expected) < EXACT


def test_a_wide_quantized_base(tmp_path):
    scheme = BY_NAME["nf4-nested"]
    tensors, decoded = quantize_layers(scheme, {"layer.weight": torch.randn(70, 1100)})
    write_checkpoint(tmp_path / "base", tensors, quantization_config=scheme.settings)
    model = torch.nn.ModuleDict({"layer": torch.nn.Linear(1100, 70, bias=False)})
    model.load_state_dict(decoded)
    merged = train(model, tmp_path / "lora", r=45, target_modules=["layer"]).merge_and_unload()
    assert_reads_as(tmp_path / "base", merged.state_dict(), tmp_path / "lora", tolerance=1e-6)


@pytest.mark.parametrize("name", MERGED_ONLY)
def test_what_a_gguf_adapter_cannot_hold_is_refused(bases, tmp_path, name):
    base_name, settings = MERGED_ONLY[name]
    base, model = bases[base_name]
    train(model, tmp_path / "lora", **settings)
    said = convert(tmp_path / "lora", tmp_path / "out.gguf", "--base", base, expect=1).stderr
    assert "--lora ADAPTER" in said


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"peft_type": "IA3"}, "'IA3'"),
        ({"use_dora": True}, "use_dora"),
        ({"some_later_variant": {"on": 1}}, "some_later_variant"),
        ({"init_lora_weights": "pissa"}, "'pissa'"),
        ({"alora_invocation_tokens": [5, 6]}, "activated LoRA"),
        ({"r": 8}, "has the rank 4"),
        ({"rank_pattern": {"(": 4}}, "not a regular expression"),
        ({"alpha_pattern": {str(number): 1 for number in range(4097)}}, "limit of 4096"),
    ],
)
def test_settings_that_are_not_supported_are_refused(bases, tmp_path, changes, said):
    base, model = bases["llama"]
    train(model, tmp_path)
    edit_settings(tmp_path, **changes)
    assert said in refusal(base, tmp_path)


def test_an_activated_adapter_keeps_its_invocation(bases, tmp_path):
    base, model = bases["llama"]
    train(model, tmp_path / "lora")
    edit_settings(tmp_path / "lora", alora_invocation_tokens=[5, 6])
    convert(tmp_path / "lora", tmp_path / "out.gguf", "--base", base)
    fields = gguf.GGUFReader(tmp_path / "out.gguf").fields
    assert fields["adapter.alora.invocation_tokens"].contents() == [5, 6]


def test_a_tensor_that_is_no_half_of_a_pair_is_refused(bases, tmp_path):
    base, model = bases["llama"]
    train(model, tmp_path, use_dora=True)
    edit_settings(tmp_path, use_dora=False)
    assert "lora_magnitude_vector" in refusal(base, tmp_path)


def test_a_pair_outside_the_language_model_is_not_dropped(bases, tmp_path):
    base, model = bases["llama"]
    model = copy.deepcopy(model)
    model.vision_tower = torch.nn.Linear(4, 4, bias=False)
    model.save_pretrained(shutil.copytree(base, tmp_path / "base"))
    train(model, tmp_path / "lora")
    arguments = (tmp_path / "lora", tmp_path / "out.gguf", "--base", tmp_path / "base")
    assert "vision_tower.lora_A" in convert(*arguments, expect=1).stderr


def test_the_wrong_base_is_refused(bases, tmp_path):
    train(bases["llama"][1], tmp_path)
    assert "is it the adapter's base?" in refusal(bases["fused"][0], tmp_path)


def test_pairs_left_in_a_checkpoint_are_refused(bases, tmp_path):
    adapted = train(bases["llama"][1], tmp_path / "lora")
    assert "never merged" in refusal(write_checkpoint(tmp_path / "model", adapted.state_dict()))
