"""Every recipe means what it means to llama-quantize, and llama.cpp runs the result."""

import math
import os
import random
import re
from dataclasses import replace

import numpy as np
import pytest

from tests.convert.families.cases import all_cases
from tests.quantize.comparing import (
    decoded,
    keys_of,
    logged_types,
    outline,
    planned,
    quantize_with_both,
    report,
    their_recipes,
    types_of,
)
from tests.support import synthetic_gguf as synthetic
from tests.support.llama_conversion import convert_without_vocabulary
from tests.support.newer_transformers import save_and_run
from tests.support.programs import ingot, llama, probe
from tests.support.synthetic_gguf import Design


def random_design(seed):
    pick = random.Random(seed).choice
    architecture = pick(["llama", "llama", "qwen2moe", "jamba", "falcon"])
    experts = {"falcon": [0], "qwen2moe": [2, 4, 8, 16]}.get(architecture, [0, 2, 4, 8])
    return Design(
        architecture,
        layers=pick(range(2, 36)),
        width=pick([256, 384, 512]),
        hidden=pick([256, 384]),
        heads=8,
        value_heads=pick([1, 2, 4, 8]),
        experts=pick(experts),
        tied=pick([False, architecture != "qwen2moe"]),
    )


DESIGNS = {
    "dense": Design(layers=19),
    "tied, with shared values": Design(layers=32, value_heads=1, tied=True),
    "65B": Design(layers=80, value_heads=4),
    "70B": Design(layers=80, value_heads=1),
    "70B with two heads to a value": Design(layers=80),
    "eight experts": Design(layers=17, experts=8),
    "shared experts": Design("qwen2moe", layers=24, experts=4),
    "falcon": Design("falcon", layers=34),
    "hybrid": Design("jamba", layers=32, experts=16),
    "rows that fit only short blocks": Design(layers=9, width=384, hidden=640, tied=True),
    **{f"random {seed}": random_design(seed) for seed in range(4)},
}


def assert_same_types_for_every_recipe(source, imatrix=None, left_out=None):
    numbers = sorted({number for name, number in their_recipes().items() if name != left_out})
    flags = ["--imatrix", imatrix] if imatrix else []
    ours = report("--dry-run", *flags, source, ",".join(map(str, numbers)))["outputs"]
    log = probe("oracles/llama_recipes", source, "with" if imatrix else "without", *numbers).stdout
    for number, output, part in zip(numbers, ours, log.split("\nrecipe ")[1:], strict=True):
        assert output["file_type"] == number
        assert types_of(output) == logged_types(part), output["type"]


@pytest.mark.parametrize("has_importance", [False, True])
@pytest.mark.parametrize("design", DESIGNS.values(), ids=DESIGNS)
def test_each_tensor_gets_llama_quantizes_type(tmp_path, design, has_importance):
    source = synthetic.write_hollow_model(tmp_path / "in.gguf", design)
    imatrix = synthetic.write_importance(tmp_path / "i.dat", synthetic.importance(design))
    assert_same_types_for_every_recipe(source, imatrix if has_importance else None)


@pytest.mark.parametrize("is_tied", [False, True])
@pytest.mark.parametrize(
    ("name", "body"), [("Q4_K_L", "Q4_K_M"), ("Q5_K_L", "Q5_K_M"), ("Q6_K_L", "Q6_K")]
)
def test_a_large_recipe_is_what_publishers_ask_of_llama_quantize(tmp_path, name, body, is_tied):
    source = synthetic.write_hollow_model(tmp_path / "in.gguf", Design(layers=3, tied=is_tied))
    flags = ("--output-tensor-type", "q8_0", "--token-embedding-type", "q8_0")
    log = llama("quantize", "--dry-run", *flags, source, body)
    ours = planned(source, name)
    assert (ours["type"], ours["file_type"]) == (name, their_recipes()[body])
    assert types_of(ours) == logged_types(log.stdout + log.stderr)


def converted_cases():
    """A dense, an expert and two hybrid models. INGOT_ALL_FAMILIES=1 takes every family."""
    cases = [case for case in all_cases() if case.converter and case.output]
    if os.environ.get("INGOT_ALL_FAMILIES"):
        return cases
    names = ["qwen3", "deepseek-v3", "qwen3.5", "nemotron-h-moe"]
    return [
        replace(case, config=widened(case.config))
        for name in names
        for case in [next(case for case in cases if case.name == name)]
    ]


def widened(config):
    """Rows of 256 fit every type's blocks."""
    if "text_config" in config:
        return config | {"text_config": widened(config["text_config"])}
    return config | {"hidden_size": 256, "intermediate_size": 256, "moe_intermediate_size": 256}


@pytest.mark.parametrize("case", converted_cases(), ids=str)
def test_the_converters_files_get_llama_quantizes_types_and_size(tmp_path, case):
    source = tmp_path / "in.gguf"
    save_and_run(case, tmp_path / "model")
    convert_without_vocabulary(tmp_path / "model", source, *case.flags, outtype="f16")
    # llama-quantize fails on rows that do not fit Q1_0.
    assert_same_types_for_every_recipe(source, left_out="Q1_0")
    ours, theirs = quantize_with_both(tmp_path, source, "Q4_K_M")
    assert outline(ours) == outline(theirs)


def test_matrices_of_other_architectures_get_llama_quantizes_types(tmp_path, monkeypatch):
    names = [
        *("blk.0.indexer.k_proj", "blk.0.indexer.q_proj", "blk.0.indexer.attn_k"),
        *("blk.0.engram_gate", "blk.0.ffn_gate_tid2eid", "blk.0.attn_qkv_gate", "blk.0.hc_attn_fn"),
        *("v.blk.0.conv2d_spatial", "a.rvq.codebook", "mm.a.code_embd", "a.gen.wav.quant.0"),
        *("a.conv1d.1", "mm.a.conv1d.1", "a.blk.0.conv_dw", "blk.0.ffn_up_chexps"),
    ]
    shapes = synthetic.tensor_shapes(synthetic.DENSE) | {f"{n}.weight": (4, 256) for n in names}
    monkeypatch.setattr(synthetic, "tensor_shapes", lambda design: shapes)
    assert_same_types_for_every_recipe(
        synthetic.write_hollow_model(tmp_path / "in.gguf", synthetic.DENSE)
    )


def test_every_name_in_any_case_has_its_number(dense):
    for spell in (str.lower, str.title):
        names = ",".join(map(spell, their_recipes()))
        outputs = report("--dry-run", dense, names)["outputs"]
        assert {output["type"]: output["file_type"] for output in outputs} == their_recipes()


def test_the_help_lists_every_recipe():
    listed = re.findall(r"^ +(\d+)  (\w+) ", ingot("quantize", "--help").stdout, re.M)
    assert {name: int(number) for number, name in listed}.items() >= their_recipes().items()


SHARED_EXPERTS = Design("qwen2moe", layers=1, hidden=256, experts=2)


@pytest.mark.parametrize(
    ("design", "recipe", "has_importance"),
    [
        (synthetic.DENSE, "Q4_0", False),
        (synthetic.DENSE, "Q4_K_M", True),
        (synthetic.DENSE, "F16", False),
        (synthetic.HYBRID, "Q3_K_M", True),
        (SHARED_EXPERTS, "MXFP4_MOE", False),
        (SHARED_EXPERTS, "IQ3_XS", True),
        (SHARED_EXPERTS, "COPY", False),
    ],
)
def test_the_file_has_llama_quantizes_size_keys_and_shapes(
    tmp_path, design, recipe, has_importance
):
    source = synthetic.write_model(tmp_path / "in.gguf", design)
    synthetic.write_importance(tmp_path / "i.gguf", synthetic.importance(design))
    flags = ["--imatrix", "i.gguf"] if has_importance else []
    ours, theirs = quantize_with_both(tmp_path, source, recipe, *flags)
    assert outline(ours) == outline(theirs)


@pytest.mark.parametrize("design", [synthetic.DENSE, synthetic.EXPERTS, synthetic.HYBRID])
def test_llama_cpp_runs_the_result(tmp_path, design):
    """The hybrid model takes one recipe of each family of types; the others, every one."""
    source = synthetic.write_model(tmp_path / "in.gguf", design)
    imatrix = synthetic.write_importance(tmp_path / "i.gguf", synthetic.importance(design))
    recipes = ["Q4_0", "Q4_K_M", "IQ2_M", "MXFP4_MOE"]
    if design != synthetic.HYBRID:
        recipes = [*map(str, set(their_recipes().values())), "MXFP4", "NVFP4", "F8_E4M3"]
    target = tmp_path / "{ftype}.gguf"
    _, expected = synthetic.predictions(source)
    for output in report("--imatrix", imatrix, source, target, ",".join(recipes))["outputs"]:
        _, values = synthetic.predictions(output["files"][0]["path"])
        # Two layers make the weights' error about five times larger; a scrambled model gives 1.4.
        # The median, because the least error can send a few tokens to another expert.
        drift = np.median(np.std(values - expected, axis=-1)) / np.std(expected)
        assert drift < 0.02 + 8 * (output["relative_error"] or 0), output["type"]


@pytest.mark.parametrize("recipe", ["MXFP4", "NVFP4"])
def test_types_without_a_recipe_in_llama_quantize_are_reachable(dense, recipe):
    types = dict(types_of(planned(dense, recipe)))
    assert (types["blk.0.attn_q.weight"], types["output.weight"]) == (recipe, "Q6_K")


def test_fallbacks_are_explained_and_their_cost_is_told(tmp_path):
    source = synthetic.write_model(tmp_path / "in.gguf", Design(layers=1, hidden=320))
    result = ingot("quantize", "--dry-run", "--pure", source, "Q4_K_M")
    assert re.search(r"ffn_down.weight .* Q5_0 .* rows of 320 do not fit Q4_K", result.stdout)
    # One bit more for each of 320 x 256 weights.
    assert re.search(r"1 of 12 tensors .* add 10.0 KiB", result.stderr)


def test_rows_that_fit_no_block_become_f16(tmp_path):
    source = synthetic.write_model(tmp_path / "in.gguf", Design(layers=1, hidden=200))
    for output in report(source, tmp_path / "{ftype}.gguf", "Q4_0,Q6_K,Q1_0")["outputs"]:
        assert dict(types_of(output))["blk.0.ffn_down.weight"] == "F16"
    assert math.isfinite(synthetic.perplexity(tmp_path / "q4_0.gguf"))


def test_copy_keeps_every_value_and_the_file_type(tmp_path):
    source = synthetic.write_model(tmp_path / "in.gguf", replace(synthetic.DENSE, layers=1), "Q4_0")
    ingot("quantize", source, tmp_path / "out.gguf", "copy")
    np.testing.assert_equal(decoded(tmp_path / "out.gguf"), decoded(source))
    assert keys_of(tmp_path / "out.gguf")["general.file_type"][1] == 2
