"""Adapters saved by PEFT: merged into their base, and as GGUF adapters."""

import json
import re

import gguf
import numpy as np
import peft
import pytest
import torch
from safetensors.torch import load_file, save_file

from tests.convert.families.cases import all_cases
from tests.support import tiny_models
from tests.support.checkpoints import assert_reads_as, refusal, write_checkpoint
from tests.support.finetunes import (
    assert_adapts_as,
    assert_runs_as,
    base,
    edit_settings,
    train,
)
from tests.support.programs import llama_converter
from tests.support.quantizers import BY_NAME, quantize_layers
from tests.support.tiny_models import TOKENS, convert, relative_error
from tests.support.vocabularies import read_keys

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def on(*modules):
    return {"target_modules": list(modules)}


def on_parameters(*names):
    return {"target_modules": [], "target_parameters": [f"experts.{name}" for name in names]}


PATTERNS = {
    "rank_pattern": {"q_proj": 40, r"layers\.1\..*\.down_proj": 1, "proj": 7},
    "alpha_pattern": {"^model.layers.0.self_attn.k_proj": 3, "q_proj": 32},
}
DORA = {"use_dora": True}
BOTH_PARAMETERS = on_parameters("gate_up_proj", "down_proj")
# Each can be merged, and can be a GGUF adapter.
PAIRS_ONLY = {
    "plain": ("llama", {}),
    "stabilised": ("llama", {"use_rslora": True}),
    "patterns": ("llama", PATTERNS),
    "embedding-and-head": ("llama", on("embed_tokens", "lm_head", "v_proj")),
    "fused": ("fused", {}),
    "transposed": ("gpt2", {}),
    "partly-reordered-rows": ("glm4", {}),
    "reordered-rows-and-columns": ("qwen3.5", {}),
    "reordered-columns-beside-a-tower": ("qwen3.5-tower", on("out_proj")),
    "experts": ("qwen3-moe", on("q_proj", "gate_proj", "up_proj", "down_proj")),
    "experts-and-router": ("mixtral", {}),
    "fused-experts": ("qwen3-moe-fused", BOTH_PARAMETERS),
    "square-experts-alone": ("qwen3-moe", on_parameters("gate_up_proj")),
    "renamed-experts": ("granite-moe", BOTH_PARAMETERS),
    "transposed-experts": ("gpt-oss", BOTH_PARAMETERS),
    "square-transposed-experts-alone": ("gpt-oss", on_parameters("down_proj")),
    "beside-latent-attention": ("deepseek3", on("o_proj")),
}
MERGED_ONLY = {
    "whole-modules": ("llama", {"modules_to_save": ["lm_head", "input_layernorm"]}),
    "biases": ("biased", {"bias": "all"}),
    "lora-bias": ("biased", on("q_proj", "v_proj") | {"lora_bias": True}),
    "tied-embedding": ("tied", on("embed_tokens")),
    "tied-head": ("tied", on("lm_head")),
    "tied-whole": ("tied", {"modules_to_save": ["embed_tokens"]}),
    "kept-tied": ("tied", {"modules_to_save": ["embed_tokens"], "ensure_weight_tying": True}),
    "kept-tied-pair": ("tied", on("embed_tokens") | {"ensure_weight_tying": True}),
    "dora": ("llama", on("embed_tokens", "q_proj", "down_proj") | DORA),
    "dora-transposed": ("gpt2", DORA),
    "dora-reordered": ("qwen3.5", DORA),
    "tokens": ("llama", {"trainable_token_indices": TOKENS[:3]}),
    "tied-tokens": ("gemma", {"trainable_token_indices": TOKENS[:3]}),
    "tokens-of-each-end": (
        "qwen3",
        {"trainable_token_indices": {"embed_tokens": TOKENS[:2], "lm_head": [7]}},
    ),
    "tokens-alone": (
        "gpt2",
        {"config_class": peft.TrainableTokensConfig, "token_indices": TOKENS[:3]},
    ),
    "never-applied": ("deepseek3", on("q_a_proj", "q_b_proj", "kv_a_proj_with_mqa")),
    "never-applied-split": ("deepseek3", on("kv_b_proj")),
    "never-applied-head": ("deepseek3", on("lm_head")),
}


@pytest.mark.parametrize("name", PAIRS_ONLY | MERGED_ONLY)
def test_an_adapter_gives_pefts_logits(tmp_path, name):
    base_name, settings = (PAIRS_ONLY | MERGED_ONLY)[name]
    folder, model = base(base_name)
    adapted = train(model, tmp_path, **settings)
    assert relative_error(*map(tiny_models.transformers_output, (model, adapted))) > 0.01
    convert(folder, tmp_path / "out.gguf", "--lora", tmp_path)
    assert_runs_as(tmp_path / "out.gguf", adapted, base_name)
    if name in PAIRS_ONLY:
        assert_adapts_as(tmp_path, adapted, base_name)
    else:
        said = convert(tmp_path, tmp_path / "no.gguf", "--base", folder, expect=1).stderr
        assert "--lora ADAPTER" in said and "--merge" in said


@pytest.mark.parametrize(
    ("name", "module"), [("minicpm3", "q_a_proj"), ("gemma4", "per_layer_model_projection")]
)
def test_a_pair_that_llama_cpp_would_not_apply_is_refused(tmp_path, name, module):
    [case] = [case for case in all_cases() if case.name == name]
    train(tiny_models.save_model(case, tmp_path / "base"), tmp_path, **on(module))
    said = convert(tmp_path, tmp_path / "no.gguf", "--base", tmp_path / "base", expect=1).stderr
    assert "never apply it" in said


def rewrite(folder, edit):
    path = folder / "adapter_model.safetensors"
    tensors = edit({name: tensor.clone() for name, tensor in load_file(path).items()})
    save_file({name: tensor.contiguous().clone() for name, tensor in tensors.items()}, path)


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("llama", "base_model.model.", "base_model.model.base_model.model."),
        ("biased", "base_model.model.", "module.pretrained_model.base_model.model._orig_mod."),
        ("fused", ".weight", ".default.weight"),
        ("qwen3", ".self_attn.", "._checkpoint_wrapped_module.self_attn."),
        ("gpt2", "transformer.", ""),
    ],
)
def test_names_as_trainers_wrap_them(tmp_path, name, old, new):
    folder, model = base(name)
    adapted = train(model, tmp_path)
    rewrite(tmp_path, tiny_models.renaming((old, new)))
    convert(folder, tmp_path / "out.gguf", "--lora", tmp_path)
    assert_runs_as(tmp_path / "out.gguf", adapted, name)


def test_an_adapter_of_the_text_model_alone(tmp_path):
    import transformers

    folder, _ = base("qwen3.5-tower")
    model = transformers.AutoModelForCausalLM.from_pretrained(folder)
    adapted = train(model, tmp_path, **on("q_proj", "up_proj"))
    convert(folder, tmp_path / "out.gguf", "--lora", tmp_path)
    assert_runs_as(tmp_path / "out.gguf", adapted, "qwen3.5-tower")


def test_a_pair_for_each_expert_on_fused_experts(tmp_path):
    """transformers 4 gave each expert modules of its own."""
    adapted = train(base("qwen3-moe")[1], tmp_path, **BOTH_PARAMETERS)

    def one_by_one(tensors):
        pairs = {}
        for name in (name for name in tensors if "lora_A" in name):
            stem = name[: name.index(".experts.")]
            parts = ["gate_proj", "up_proj"] if "base_layer" in name else ["down_proj"]
            for expert, a in enumerate(tensors[name].chunk(4)):
                b = tensors[name.replace("lora_A", "lora_B")][:, expert::4]
                for part, rows in zip(parts, b.chunk(len(parts)), strict=True):
                    pairs[f"{stem}.experts.{expert}.{part}.lora_A.weight"] = a
                    pairs[f"{stem}.experts.{expert}.{part}.lora_B.weight"] = rows
        return pairs

    rewrite(tmp_path, one_by_one)
    for name in ("qwen3-moe", "qwen3-moe-fused"):
        convert(base(name)[0], tmp_path / "out.gguf", "--lora", tmp_path)
        assert_runs_as(tmp_path / "out.gguf", adapted, name)


def test_experts_the_other_way_up(tmp_path):
    """Older versions of PEFT add the product transposed, which shows unless all is square."""
    folder, model = base("qwen3-moe")
    adapted = train(model, tmp_path, **BOTH_PARAMETERS)

    def swapped(tensors):
        for name in [name for name in tensors if "lora_A" in name]:
            other = name.replace("lora_A", "lora_B")
            a, b = tensors[name].view(4, 4, -1), tensors[other].view(-1, 4, 4)
            tensors[name] = b.permute(2, 1, 0).flatten(0, 1)
            tensors[other] = a.permute(2, 1, 0).flatten(1)
        return tensors

    rewrite(tmp_path, swapped)
    edit_settings(tmp_path, peft_version="0.18.0")
    convert(folder, tmp_path / "out.gguf", "--lora", tmp_path)
    assert_runs_as(tmp_path / "out.gguf", adapted, "qwen3-moe")
    rewrite(tmp_path, lambda tensors: {n: t for n, t in tensors.items() if "base_layer" in n})
    assert "which way up" in refusal(folder, tmp_path)


@pytest.mark.parametrize(
    ("name", "changes"),
    [
        ("llama", {"unsloth_training_method": "qlora", "unsloth_options": {"fast": True}}),
        ("biased", {"fan_in_fan_out": True, "use_gradient_checkpointing": True}),
        ("gpt2", {"fan_in_fan_out": False, "init_lora_weights": "mica", "seed": 7, "tags": ["a"]}),
    ],
)
def test_settings_that_change_no_weight(tmp_path, name, changes):
    folder, model = base(name)
    adapted = train(model, tmp_path)
    edit_settings(tmp_path, **changes)
    convert(folder, tmp_path / "out.gguf", "--lora", tmp_path)
    assert_runs_as(tmp_path / "out.gguf", adapted, name)


def test_a_gguf_adapter_is_the_one_that_llama_cpp_writes(tmp_path):
    folder, model = base("llama")
    train(model, tmp_path / "lora", {"safe_serialization": False})
    convert(tmp_path / "lora", tmp_path / "ours.gguf", "--base", folder)
    arguments = [tmp_path / "lora", "--base", folder, "--outfile", tmp_path / "theirs.gguf"]
    llama_converter(*arguments, script="convert_lora_to_gguf.py")
    ours, theirs = (gguf.GGUFReader(tmp_path / f"{name}.gguf") for name in ("ours", "theirs"))
    for key in ("general.architecture", "general.type", "adapter.type", "adapter.lora.alpha"):
        assert ours.fields[key].contents() == theirs.fields[key].contents()
    np.testing.assert_equal(*({t.name: t.data for t in file.tensors} for file in (ours, theirs)))


@pytest.mark.parametrize("use_dora", [False, True])
def test_a_wide_quantized_base(tmp_path, use_dora):
    scheme = BY_NAME["nf4-nested"]
    tensors, decoded = quantize_layers(scheme, {"layer.weight": torch.randn(35, 4200)})
    write_checkpoint(tmp_path / "base", tensors, quantization_config=scheme.settings)
    model = torch.nn.ModuleDict({"layer": torch.nn.Linear(4200, 35, bias=False)})
    model.load_state_dict(decoded)
    adapted = train(model, tmp_path / "lora", r=45, use_dora=use_dora, **on("layer"))
    expected = adapted.merge_and_unload().state_dict()
    assert_reads_as(tmp_path / "base", expected, tmp_path / "lora", tolerance=1e-6)


@pytest.mark.parametrize("name", ["fused-experts", "transposed-experts", "tokens", "dora"])
def test_any_run_of_a_merged_tensor_reads_as_the_whole(tmp_path, name):
    base_name, settings = (PAIRS_ONLY | MERGED_ONLY)[name]
    folder, model = base(base_name, tmp_path / "base")
    expected = train(model, tmp_path / "lora", **settings).merge_and_unload().state_dict()
    assert_reads_as(folder, expected, tmp_path / "lora", tolerance=1e-6)


@pytest.mark.parametrize("use_dora", [False, True])
def test_a_pair_on_a_convolution(tmp_path, use_dora):
    model = torch.nn.ModuleDict({"patches": torch.nn.Conv3d(3, 8, (2, 4, 4), bias=False)})
    write_checkpoint(tmp_path / "base", model.state_dict())
    merged = train(model, tmp_path, use_dora=use_dora, **on("patches")).merge_and_unload()
    assert_reads_as(tmp_path / "base", merged.state_dict(), tmp_path, tolerance=1e-6)


def test_each_module_gets_the_first_of_many_patterns_that_matches(tmp_path):
    """The patterns are indexed; Python's `re`, as PEFT calls it, is the judge."""
    random = np.random.default_rng(0)
    modules = [f"layers.{a}.experts.{b}.up_proj" for a in range(12) for b in range(12)]
    forms = ["{}", "^{}", r".*\.{}", "^.*{}", "{}|none", "(x.)?{}"]
    patterns = {}
    for module in random.choice(modules, 150):
        tail = ".".join(module.split(".")[random.choice([0, 0, 0, 1, 2]) :])
        tail = random.choice([tail, re.escape(tail), tail.replace("up_", ".*"), tail + "?"])
        patterns[random.choice(forms).format(tail)] = len(patterns) + 2
    ones = {f"{module}.lora_{half}.weight": torch.ones(1, 1) for module in modules for half in "AB"}
    write_checkpoint(tmp_path / "base", {f"{m}.weight": torch.zeros(1, 1) for m in modules})
    save_file(ones, tmp_path / "adapter_model.safetensors")
    settings = {"peft_type": "LORA", "r": 1, "lora_alpha": 1, "alpha_pattern": patterns}
    (tmp_path / "adapter_config.json").write_text(json.dumps(settings))
    alphas = {m: patterns.get(peft.utils.other.get_pattern_key(patterns, m), 1) for m in modules}
    assert len(set(alphas.values())) > 20
    expected = {f"{module}.weight": torch.tensor([[alpha]]) for module, alpha in alphas.items()}
    assert_reads_as(tmp_path / "base", expected, tmp_path)


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"peft_type": "IA3"}, "'IA3'"),
        ({"use_dora": True}, "use_dora"),
        ({"some_later_variant": {"on": 1}}, "some_later_variant"),
        ({"use_qalora": True}, "use_qalora"),
        ({"layer_replication": [[0, 2], [1, 2]]}, "layer_replication"),
        ({"init_lora_weights": "pissa"}, "'pissa'"),
        ({"alora_invocation_tokens": [5, 6]}, "activated LoRA"),
        ({"r": 8}, "has the rank 4"),
        ({"rank_pattern": {"(": 4}}, "not a regular expression"),
        ({"alpha_pattern": {str(number): 1 for number in range(4097)}}, "limit of 4096"),
    ],
)
def test_settings_that_are_not_supported_are_refused(tmp_path, changes, said):
    folder, model = base("llama")
    train(model, tmp_path)
    edit_settings(tmp_path, **changes)
    assert said in refusal(folder, tmp_path)


def test_an_activated_adapter_keeps_its_invocation(tmp_path):
    folder, model = base("llama")
    train(model, tmp_path)
    edit_settings(tmp_path, alora_invocation_tokens=[5, 6])
    convert(tmp_path, tmp_path / "out.gguf", "--base", folder)
    assert read_keys(tmp_path / "out.gguf")["adapter.alora.invocation_tokens"] == [5, 6]


@pytest.mark.parametrize(
    ("edit", "said"),
    [
        (lambda tensors: tensors | {"layer.lora_E.weight": torch.ones(2)}, "layer.lora_E.weight"),
        (lambda tensors: {name: torch.ones(0) for name in tensors}, "zero_to_fp32.py"),
        (lambda tensors: {}, "it has no tensors"),
        (lambda t: t | tiny_models.renaming((".model.model.", ".model."))(t), "more than one pair"),
    ],
)
def test_tensors_that_cannot_be_used_are_refused(tmp_path, edit, said):
    folder, model = base("llama")
    train(model, tmp_path)
    rewrite(tmp_path, edit)
    assert said in refusal(folder, tmp_path)


def test_a_pair_outside_the_language_model_is_not_dropped(tmp_path):
    folder, model = base("llama", tmp_path / "base")
    model.vision_tower = torch.nn.Linear(4, 4, bias=False)
    model.save_pretrained(folder)
    train(model, tmp_path / "lora")
    arguments = (tmp_path / "lora", tmp_path / "out.gguf", "--base", folder)
    assert "vision_tower.lora_A" in convert(*arguments, expect=1).stderr


def test_the_wrong_base_is_refused(tmp_path):
    train(base("llama")[1], tmp_path)
    assert "is it the adapter's base?" in refusal(base("fused")[0], tmp_path)


def test_pairs_left_in_a_checkpoint_are_refused(tmp_path):
    adapted = train(base("llama")[1], tmp_path / "lora")
    assert "never merged" in refusal(write_checkpoint(tmp_path / "model", adapted.state_dict()))
