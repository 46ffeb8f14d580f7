"""Quantized layers decode to what their own libraries make of them; anything else is refused."""

import json

import numpy as np
import pytest
import torch

from tests.support.checkpoints import assert_reads_as, read_checkpoint, refusal, write_checkpoint
from tests.support.quantizers import BY_NAME, SCHEMES, gptq, quantize_layers

E4M3 = torch.float8_e4m3fn


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "model"


def one_layer(name, shape=(96, 192)):
    weight = torch.randn(shape, generator=torch.Generator().manual_seed(0)) / 9
    return quantize_layers(BY_NAME[name], {"layer.weight": weight})


def write(folder, name, tensors, **settings):
    return write_checkpoint(folder, tensors, quantization_config=BY_NAME[name].settings | settings)


@pytest.mark.parametrize("scheme", SCHEMES, ids=str)
def test_values_are_the_librarys(folder, scheme):
    tensors, decoded = one_layer(scheme.name)
    read = assert_reads_as(write(folder, scheme.name, tensors), decoded, tolerance=scheme.tolerance)
    assert read["layer.weight"].type == scheme.exact_type


@pytest.mark.parametrize("name", ["packed-3", "packed-8-channel", "fp8-block", "mxfp4", "gptq-3"])
def test_rows_wider_than_a_tile(folder, name):
    tensors, decoded = one_layer(name, (32, 4096 + 96))
    assert_reads_as(write(folder, name, tensors), decoded)


def test_bitsandbytes_blocks_cross_rows(folder):
    tensors, decoded = one_layer("nf4-nested", (35, 1002))
    assert_reads_as(write(folder, "nf4", tensors), decoded, tolerance=1e-6)


@pytest.mark.parametrize("stem", ["layer.weight", "experts.down_proj"])
def test_fp8_blocks_at_the_edges_are_partial(folder, stem):
    lead = (3,) if "experts" in stem else ()
    weight, scales = torch.randn(*lead, 40, 72).to(E4M3), torch.rand(*lead, 3, 3)
    spread = scales.repeat_interleave(16, -2).repeat_interleave(32, -1)[..., :40, :72]
    tensors = {stem: weight, f"{stem}_scale_inv": scales, "layer.input_scale": torch.ones(1)}
    assert_reads_as(write(folder, "fp8-deepseek", tensors), {stem: weight.float() * spread})


def test_gpt_oss_experts(folder):
    from transformers.integrations.mxfp4 import convert_moe_packed_tensors

    blocks = torch.randint(0, 256, (3, 20, 2, 16), dtype=torch.uint8)
    scales = torch.randint(110, 130, (3, 20, 2), dtype=torch.uint8)
    tensors = {"down_proj_blocks": blocks, "down_proj_scales": scales}
    write_checkpoint(folder, tensors, quantization_config={"quant_method": "mxfp4"})
    expected = convert_moe_packed_tensors(blocks, scales).transpose(1, 2)
    read = assert_reads_as(folder, {"down_proj.weight": expected})
    assert read["down_proj.weight"].type == "MXFP4"


def test_nvfp4_without_a_factor_is_exact(folder):
    tensors, _ = one_layer("nvfp4")
    write(folder, "nvfp4", tensors | {"layer.weight_global_scale": torch.ones(1)})
    assert read_checkpoint(folder)["layer.weight"].type == "NVFP4"


def test_a_scale_that_f16_cannot_hold_prevents_repacking(folder):
    tensors, _ = one_layer("packed")
    tensors["layer.weight_scale"][-1, -1] = 1e-7
    assert read_checkpoint(write(folder, "packed", tensors))["layer.weight"].type is None


def test_a_gptq_zero_of_0_borrows_from_its_neighbour(folder):
    tensors, _ = one_layer("gptq-v2")
    tensors["layer.qzeros"] = torch.randint(-(2**31), 2**31, tensors["layer.qzeros"].shape).int()
    expected = read_checkpoint(write(folder, "gptq-v2", tensors, sym=False))["layer.weight"].values
    tensors["layer.qzeros"] -= 0x11111111
    write(folder, "gptq-v2", tensors, sym=False, checkpoint_format="gptq")
    np.testing.assert_array_equal(read_checkpoint(folder)["layer.weight"].values, expected)


@pytest.mark.parametrize(("name", "label"), [("gptq", "gptq_v2"), ("gptq-v2", "gptq")])
def test_symmetric_gptq_under_the_other_versions_label(folder, name, label):
    tensors, decoded = one_layer(name)
    assert_reads_as(write(folder, name, tensors, checkpoint_format=label), decoded)


@pytest.mark.parametrize(
    ("symmetric", "meta"), [(False, {"quantizer": ["gptqmodel:6.0.3"]}), (True, {})]
)
def test_3_bit_zeros_as_gptqmodel_wrote_them_before_7(folder, symmetric, meta):
    scheme = gptq("", None, bits=3, symmetric=symmetric, format="gptq_v2")
    tensors, decoded = quantize_layers(scheme, {"layer.weight": torch.randn(96, 192) / 9})
    offsets = torch.tensor([0x24924924, 0x92492492, 0x49249249]).int()
    tensors["layer.qzeros"] -= offsets.repeat(3)
    settings = scheme.settings | {"checkpoint_format": "gptq", "meta": meta}
    assert_reads_as(write_checkpoint(folder, tensors, quantization_config=settings), decoded)


def test_gptq_layers_that_the_config_exempts_from_sym(folder):
    tensors, decoded = one_layer("gptq-asymmetric")
    exempt = {"sym": True, "dynamic": {"+:layer": {"sym": False}}}
    assert_reads_as(write(folder, "gptq-asymmetric", tensors, **exempt), decoded)


def test_bitnet_rounds_its_trained_floats_as_transformers_does(folder):
    from transformers.integrations.bitnet import WeightQuant

    torch.manual_seed(0)
    kept = {name: torch.randn(9, 32) for name in ("model.embed_tokens.weight", "lm_head.weight")}
    weight = torch.randn(96, 192) / 9
    settings = {"linear_class": "autobitlinear", "quantization_mode": "online"}
    write(folder, "bitlinear", kept | {"layer.weight": weight}, **settings)
    with torch.compiler.set_stance("force_eager"):
        assert_reads_as(folder, kept | {"layer.weight": WeightQuant.apply(weight)}, tolerance=1e-6)


def test_gptq_settings_in_their_own_file_and_no_g_idx(folder):
    tensors, decoded = one_layer("gptq")
    del tensors["layer.g_idx"]
    write_checkpoint(folder, tensors)
    (folder / "quantize_config.json").write_text(json.dumps({"bits": 4, "group_size": 32}))
    assert_reads_as(folder, decoded)


def test_the_zero_biases_of_autogptq_are_dropped(folder):
    tensors, decoded = one_layer("gptq")
    bias = {"layer.bias": torch.zeros(96, dtype=torch.float16)}
    assert_reads_as(write(folder, "gptq", tensors | bias), decoded)
    bias["layer.bias"][-1] = 1
    assert_reads_as(write(folder, "gptq", tensors | bias), decoded | bias)


def test_act_order_in_compressed_tensors(folder):
    tensors, _ = one_layer("packed")
    scales = tensors["layer.weight_scale"].float()
    write(folder, "packed", tensors | {"layer.weight_scale": torch.ones_like(scales)})
    codes = torch.from_numpy(read_checkpoint(folder)["layer.weight"].values)
    groups = (torch.randperm(192) // 32).int()
    write(folder, "packed", tensors | {"layer.weight_g_idx": groups})
    assert_reads_as(folder, {"layer.weight": codes * scales[:, groups]})


@pytest.mark.parametrize(
    ("name", "settings", "said"),
    [
        ("gptq", {"quant_method": "hqq"}, "'hqq' is not supported"),
        ("gptq", {"checkpoint_format": "marlin"}, "'marlin' is not supported"),
        ("gptq-asymmetric", {"sym": True}, "the config says sym"),
        ("gptq", {"quant_method": "awq"}, "AWQ"),
        ("awq", {"quant_method": "gptq"}, "GPTQ's shapes"),
        ("awq", {"version": "gemv"}, "'gemv' is not supported"),
        ("packed", {"format": "marlin-24"}, "'marlin-24' is not supported"),
        ("packed", {"transform_config": {"config_groups": {"u": {}}}}, "transform_config"),
        ("packed", {"config_groups": {}}, "fits none"),
        ("int8", {"quant_method": "fp8"}, "does not go with"),
    ],
)
def test_settings_that_do_not_fit_are_refused(folder, name, settings, said):
    assert said in refusal(write(folder, name, one_layer(name)[0], **settings))


LAYOUTS = "gptq-act-order awq packed-asymmetric fp8-deepseek nvfp4 mxfp4 nf4-nested bitlinear"
EACH_LAYOUT = pytest.mark.parametrize("name", LAYOUTS.split())


@EACH_LAYOUT
def test_packed_bytes_are_never_read_as_floats(folder, name):
    assert "is quantized with" in refusal(write_checkpoint(folder, one_layer(name)[0]))


@EACH_LAYOUT
def test_a_missing_or_short_part_is_refused(folder, name):
    tensors, _ = one_layer(name)
    for key, part in tensors.items():
        # Without zeros a layer is symmetric.
        if not key.endswith("zero_point"):
            others = {other: tensor for other, tensor in tensors.items() if other != key}
            assert "layer" in refusal(write(folder, name, others)), key
        assert "layer" in refusal(write(folder, name, tensors | {key: part.flatten()[:-1]})), key


def test_a_group_index_outside_the_layer_is_refused(folder):
    tensors, _ = one_layer("gptq")
    tensors["layer.g_idx"][5] = 6
    assert "names groups outside" in refusal(write(folder, "gptq", tensors))


def test_act_order_has_a_limit_on_columns(folder):
    columns = 2**20 + 32
    tensors = {
        "layer.weight_packed": torch.zeros(1, columns // 8, dtype=torch.int32),
        "layer.weight_scale": torch.ones(1, columns // 32),
        "layer.weight_shape": torch.tensor([1, columns]),
        "layer.weight_g_idx": torch.arange(columns, dtype=torch.int32) // 32,
    }
    assert "more columns than the limit of 1048576" in refusal(write(folder, "packed", tensors))
