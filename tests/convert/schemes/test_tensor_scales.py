"""FP8 and NVFP4 weights that stay as they are, with their factors in .scale tensors.

The published `gguf` package lacks F8_E4M3, so files are read with the one that llama.cpp has.
INGOT_ALL_FAMILIES=1 tries every family, which a change to scale_support.c calls for.
"""

import functools
import os
import re
from dataclasses import replace

import numpy as np
import pytest

from tests.convert.families.cases import all_cases
from tests.support import tiny_models
from tests.support.llama_conversion import convert_without_vocabulary, its_own_gguf_package
from tests.support.newer_transformers import save_and_run
from tests.support.programs import ingot, probe
from tests.support.tiny_models import Case, convert, llama_output, relative_error

MATRIX = re.compile(r"(layers?|\.h|blocks?)\.\d+\..*\.weight$|^lm_head\.weight$")
UNQUANTIZED = re.compile(r"norm|router|\.gate\.|_gate\.|conv|embed")
SOME = ["llama3", "llama-biases", "qwen2", "qwen3-moe", "deepseek-v2-lite", "glm4-moe", "qwen3.5"]
# Quantizers turn GPT-2's matrices, and these DeepSeeks are quantized already.
LEFT_OUT = ["gpt2", "deepseek-v4-release", "deepseek-v4.1"]
CASES = [
    case
    for case in all_cases()
    if case.output
    and case.name not in LEFT_OUT
    and "--mistral-format" not in case.flags
    and (case.name in SOME or os.environ.get("INGOT_ALL_FAMILIES"))
]
LLAMA = Case("llama", "LlamaForCausalLM", {"intermediate_size": 128})


def as_fp8(weight):
    import torch

    scale = weight.abs().max() / 448
    return {"weight": (weight / scale).to(torch.float8_e4m3fn), "weight_scale": scale}


def as_nvfp4(weight):
    """Random codes and scales, as ModelOpt lays them out, with the weight's spread."""
    import torch

    rows, columns = weight.shape
    return {
        "weight": torch.randint(256, (rows, columns // 2), dtype=torch.uint8),
        "weight_scale": (64 + 64 * torch.rand(rows, columns // 16)).to(torch.float8_e4m3fn),
        "weight_scale_2": weight.std() / 300 * (0.8 + 0.4 * torch.rand(())),
    }


def save_quantized(case, folder, encode, more=lambda stem: {}, **settings):
    """`more` gives further numbers for each quantized layer, by their suffixes."""
    import torch

    def quantize(tensors):
        for name, weight in list(tensors.items()):
            fits = weight.dim() == 2 and (encode is as_fp8 or weight.shape[1] % 64 == 0)
            if fits and MATRIX.search(name) and not UNQUANTIZED.search(name):
                stem = name.removesuffix("weight")
                parts = encode(weight) | {k: torch.tensor(v) for k, v in more(stem).items()}
                tensors |= {stem + suffix: part for suffix, part in parts.items()}
        return tensors

    save_and_run(case, folder)
    tiny_models.edit_weights(folder, quantize)
    algorithm = "FP8" if encode is as_fp8 else "NVFP4"
    config = {"quant_method": "modelopt", "quant_algo": algorithm} | settings
    tiny_models.edit_json(folder / "config.json", lambda old: old | {"quantization_config": config})


def read(path):
    """A file's keys, and each tensor's type and values."""
    with its_own_gguf_package():
        import gguf

        reader = gguf.GGUFReader(path)
        tensors = {
            t.name: (t.tensor_type.name, gguf.dequantize(t.data, t.tensor_type))
            for t in reader.tensors
        }
    return {key: field.contents() for key, field in reader.fields.items()}, tensors


def converted_twice(place, *flags):
    """With the weights repacked; and the same with the repacked ones decoded, scales kept."""
    messages = convert(place / "model", place / "auto.gguf", *flags, outtype="auto").stderr
    convert(place / "model", place / "f32.gguf", *flags)
    ingot("quantize", "--allow-requantize", place / "auto.gguf", place / "wide.gguf", "F32")
    return messages


@pytest.mark.parametrize("encode", [as_fp8, as_nvfp4])
@pytest.mark.parametrize("case", CASES, ids=str)
def test_scales_are_applied_or_the_file_is_refused(tmp_path, case, encode):
    save_quantized(case, tmp_path / "model", encode)
    messages = converted_twice(tmp_path, *case.flags)
    assert probe("tools/family_check", tmp_path / "auto.gguf").stdout == ""
    assert "no loss" in messages or case.name not in SOME
    run = functools.partial(llama_output, output=case.output)
    expected = run(tmp_path / "f32.gguf")
    # Tensors that are not repacked have 16 bits. The median, since a token may change its expert.
    errors = np.array_split(run(tmp_path / "wide.gguf") - expected, min(expected.size, 48))
    assert np.median([np.mean(part**2) for part in errors]) < 0.05**2 * np.mean(expected**2)
    if "needs llama.cpp 1.0" in messages:
        with pytest.raises(AssertionError, match="wrong number of tensors|unknown model arch"):
            run(tmp_path / "wide.gguf", runtime="b9222")
    elif "no loss" in messages:
        old = [run(tmp_path / name, runtime="b9222") for name in ("wide.gguf", "f32.gguf")]
        assert relative_error(*old) < 0.1


@pytest.mark.parametrize(("encode", "type_name"), [(as_fp8, "F8_E4M3"), (as_nvfp4, "NVFP4")])
def test_nothing_is_lost_and_the_converter_agrees(tmp_path, encode, type_name):
    qwen2 = replace(LLAMA, model_class="Qwen2ForCausalLM")
    scales = {"k_proj.": {"k_scale": 0.25}, "v_proj.": {"v_scale": 0.5}}
    save_quantized(qwen2, tmp_path / "model", encode, lambda stem: scales.get(stem[-7:], {}))
    converted_twice(tmp_path)
    convert_without_vocabulary(tmp_path / "model", tmp_path / "theirs.gguf", outtype="auto")
    (keys, ours), (_, floats), (their_keys, theirs) = (
        read(tmp_path / f"{name}.gguf") for name in ("auto", "f32", "theirs")
    )
    assert keys["general.file_type"] == their_keys["general.file_type"]
    assert ours.keys() == theirs.keys() and ours["blk.1.attn_v.v_scale"][1] == 0.5
    repacked = [name for name in ours if name.replace(".weight", ".scale") in ours.keys() - {name}]
    assert len(repacked) == 2 * 7 + 1
    for name in repacked:
        scale = name.replace(".weight", ".scale")
        assert ours[name][0] == theirs[name][0] == type_name
        np.testing.assert_array_equal(ours[name][1], theirs[name][1])
        np.testing.assert_array_equal(ours[scale][1], theirs[scale][1])
        np.testing.assert_allclose(ours[name][1] * ours[scale][1], floats[name][1], rtol=2e-7)
    # libllama rounds the activations to 8 bits.
    logits = [llama_output(tmp_path / name) for name in ("auto.gguf", "f32.gguf")]
    assert relative_error(*logits) < 0.05
    ingot("validate", tmp_path / "auto.gguf")


def test_gemma_4s_own_expert_scales_are_multiplied(tmp_path):
    [case] = [case for case in all_cases() if case.name == "gemma4-experts"]

    def apart(tensors):
        for name in [name for name in tensors if ".experts." in name]:
            stem, kind = name.rsplit(".", 1)
            parts = ["down_proj"] if kind == "down_proj" else ["gate_proj", "up_proj"]
            for index, matrix in enumerate(tensors.pop(name)):
                for part, rows in zip(parts, matrix.chunk(len(parts)), strict=True):
                    tensors[f"{stem}.{index}.{part}.weight"] = rows
        return tensors

    save_quantized(replace(case, edit_tensors=apart), tmp_path / "model", as_fp8)
    converted_twice(tmp_path)
    assert read(tmp_path / "auto.gguf")[1]["blk.0.ffn_down_exps.weight"][0] == "F8_E4M3"
    logits = [llama_output(tmp_path / name) for name in ("wide.gguf", "f32.gguf")]
    assert relative_error(*logits) < 0.03


@pytest.mark.parametrize(
    ("has_input_scales", "settings", "count"),
    [
        (True, {}, 0),
        (False, {}, 14),
        (True, {"quant_algo": "W4A16_NVFP4"}, 14),
        (True, {"quantized_layers": {"model.layers.1.mlp": {"quant_algo": "W4A16_NVFP4"}}}, 3),
    ],
)
def test_weights_made_for_wide_activations_say_so(tmp_path, has_input_scales, settings, count):
    more = {"input_scale": 0.5} if has_input_scales else {}
    save_quantized(LLAMA, tmp_path / "model", as_nvfp4, lambda stem: more, **settings)
    convert(tmp_path / "model", tmp_path / "auto.gguf", outtype="auto")
    keys, tensors = read(tmp_path / "auto.gguf")
    assert keys.get("general.tensor_extra.prec_a4", []) == [False] * count
    assert {tensors[name][0] for name in keys.get("general.tensor_extra.name", [])} <= {"NVFP4"}
    logits = [llama_output(tmp_path / "auto.gguf", runtime=name) for name in ("llama", "b9222")]
    assert relative_error(*logits) < 0.05


@pytest.mark.parametrize("outtype", ["auto", "f16"])
def test_fp8_as_q8_gives_the_converters_blocks(tmp_path, outtype):
    save_quantized(LLAMA, tmp_path / "model", as_fp8)
    files = tmp_path / "ours.gguf", tmp_path / "theirs.gguf"
    convert(tmp_path / "model", files[0], "--fp8-as-q8", outtype=outtype)
    convert_without_vocabulary(tmp_path / "model", files[1], "--fp8-as-q8", outtype="f16")
    ours, theirs = (read(file)[1] for file in files)
    assert ours["blk.0.ffn_up.weight"][0] == "Q8_0"
    np.testing.assert_equal(ours, theirs)
