"""Every recipe means what it means to llama-quantize, and llama.cpp runs the result."""

import math
import random
import re
from dataclasses import replace

import numpy as np
import pytest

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
from tests.support.programs import ingot, probe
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


@pytest.mark.parametrize("has_importance", [False, True])
@pytest.mark.parametrize("design", DESIGNS.values(), ids=DESIGNS)
def test_each_tensor_gets_llama_quantizes_type(tmp_path, design, has_importance):
    source = synthetic.write_hollow_model(tmp_path / "in.gguf", design)
    imatrix = synthetic.write_importance(tmp_path / "i.dat", synthetic.importance(design))
    numbers = sorted(set(their_recipes().values()))
    flags = ["--imatrix", imatrix] if has_importance else []
    ours = report("--dry-run", *flags, source, ",".join(map(str, numbers)))["outputs"]
    mode = "with" if has_importance else "without"
    log = probe("oracles/llama_recipes", source, mode, *numbers).stdout
    for number, output, part in zip(numbers, ours, log.split("\nrecipe ")[1:], strict=True):
        assert output["file_type"] == number
        assert types_of(output) == logged_types(part), output["type"]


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
        recipes = [*map(str, set(their_recipes().values())), "MXFP4", "NVFP4"]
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
