"""Quantizes matrices with each scheme's own library, and decodes them with it again.

A scheme's `quantize(weight)` gives the layer's tensors by suffix, and the matrix they stand for.
"""

import importlib
import importlib.util
import sys
import types
from collections.abc import Callable
from dataclasses import dataclass

import torch


@dataclass(frozen=True)
class Scheme:
    name: str
    settings: dict  # the quantization_config
    quantize: Callable
    exact_type: str | None = None
    tolerance: float = 0  # where the library rounds in another order

    def __str__(self):
        return self.name


def import_leaf(name):
    """Imports a module without running its packages, which need more than the tests install."""
    parts = name.split(".")
    for package in (".".join(parts[:count]) for count in range(1, len(parts))):
        if package not in sys.modules:
            module = types.ModuleType(package)
            module.__path__ = importlib.util.find_spec(package).submodule_search_locations
            sys.modules[package] = module
    return importlib.import_module(name)


def grid_of(weight, bits, size, symmetric):
    """F16 scales and whole zeros, [outputs, groups]. No zero is 0, which GPTQ cannot store."""
    groups = weight.reshape(len(weight), -1, size)
    scales = (groups.abs().amax(-1) / 2 ** (bits - 1)).half().float()
    zeros = torch.randint(1, 2**bits, scales.shape).float()
    return scales, torch.full_like(zeros, 2 ** (bits - 1)) if symmetric else zeros


def linear_of(weight):
    linear = torch.nn.Linear(*weight.shape[::-1], bias=False)
    linear.weight.data = weight
    return linear


def gptq(name, exact_type, bits=4, size=32, symmetric=True, shuffled=False, format="gptq"):
    """AutoRound's GPTQ layers; AutoGPTQ and GPTQModel need a compiler and a GPU to install."""

    def quantize(weight):
        import_leaf("auto_round.utils.bit_packing")
        sys.modules["auto_round.utils"].get_packing_device = lambda device: "cpu"
        module = "qlinear_torch_zp" if format == "gptq" else "qlinear_torch"
        layer_class = import_leaf(f"auto_round_extension.torch.{module}").QuantLinear
        outputs, inputs = weight.shape
        layer = layer_class(bits, size, inputs, outputs, bias=False)
        layer.device = "cpu"
        layer.pack(linear_of(weight), *grid_of(weight, bits, layer.group_size, symmetric))
        groups = torch.arange(inputs, dtype=torch.int32) // layer.group_size
        layer.register_buffer("g_idx", groups[torch.randperm(inputs)] if shuffled else groups)
        tensors = dict(layer.state_dict())
        layer.scales = layer.scales.float()
        # It decodes only as many outputs as g_idx is long.
        layer.g_idx = layer.g_idx.repeat(-(-outputs // inputs))
        return tensors, layer(torch.eye(inputs)).T

    settings = {"quant_method": "gptq", "bits": bits, "group_size": size, "sym": symmetric}
    settings |= {"desc_act": shuffled, "checkpoint_format": format}
    return Scheme(name, settings, quantize, exact_type)


def quantize_awq(weight):
    unpack = import_leaf("awq.utils.packing_utils").dequantize_gemm
    layer_class = import_leaf("awq.modules.linear.gemm").WQLinear_GEMM
    scales, zeros = (grid.T.contiguous() for grid in grid_of(weight, 4, 32, symmetric=False))
    # The packer does not clamp.
    codes = torch.randint(0, 16, weight.shape)
    on_grid = (codes - zeros.repeat_interleave(32, 0).T) * scales.repeat_interleave(32, 0).T
    layer = layer_class.from_linear(linear_of(on_grid), 4, 32, scales=scales, zeros=zeros)
    return layer.state_dict(), unpack(layer.qweight, layer.qzeros, scales, 4, 32).T


def compressed(name, exact_type, format, scale_dtype=torch.bfloat16, tolerance=0, **weights):
    def quantize(weight):
        from compressed_tensors import quantization
        from compressed_tensors.compressors import BaseCompressor
        from compressed_tensors.quantization import utils

        arguments = quantization.QuantizationArgs(**fields)
        scheme = quantization.QuantizationScheme(targets=["Linear"], weights=arguments)
        rows, columns = weights.get("block_structure", (1, weights.get("group_size")))
        blocks = weight.reshape(len(weight) // rows, rows, -1, columns or weight.shape[1])
        low, high = blocks.amin((1, 3)), blocks.amax((1, 3))
        if weights["strategy"] == "tensor":
            low, high = low.min(), high.max()
        state = {"weight": weight}
        if weights["strategy"] == "tensor_group":
            state["weight_global_scale"] = utils.generate_gparam(weight.min(), weight.max())
        scales, zeros = utils.calculate_qparams(
            low, high, arguments, global_scale=state.get("weight_global_scale")
        )
        state |= {"weight_scale": scales.to(scale_dtype), "weight_zero_point": zeros}
        compressor = BaseCompressor.get_value_from_registry(format)
        tensors = compressor.compress(state, scheme)
        wide = dict(tensors)
        if wide["weight_scale"].dtype == scale_dtype:
            wide["weight_scale"] = wide["weight_scale"].float()
        return tensors, compressor.decompress(wide, scheme)["weight"].float()

    fields = {"type": "int", "symmetric": True} | weights
    saved = {key: value for key, value in fields.items() if not isinstance(value, torch.dtype)}
    if format.startswith(("mx", "nv")):
        fields["scale_dtype"] = torch.uint8 if format.startswith("mx") else torch.float8_e4m3fn
    settings = {"quant_method": "compressed-tensors", "format": format}
    settings["config_groups"] = {"group_0": {"targets": ["Linear"], "weights": saved}}
    return Scheme(name, settings, quantize, exact_type, tolerance)


def packed(name, exact_type, bits=4, **weights):
    weights = (
        weights if "strategy" in weights else {"strategy": "group", "group_size": 32} | weights
    )
    return compressed(name, exact_type, "pack-quantized", num_bits=bits, **weights)


def fp8(name, **weights):
    return compressed(name, None, "float-quantized", num_bits=8, type="float", **weights)


def renamed(name, scheme, settings, **suffixes):
    """The same numbers as another library saves them. A suffix maps to (new suffix, function)."""

    def quantize(weight):
        tensors, decoded = scheme.quantize(weight)
        for old, (new, change) in suffixes.items():
            tensors[new] = change(tensors.pop(old))
        return tensors, decoded

    return Scheme(name, settings, quantize, scheme.exact_type, scheme.tolerance)


def bitsandbytes_4bit(name, **options):
    def quantize(weight):
        from bitsandbytes import functional

        codes, state = functional.quantize_4bit(weight, **options)
        tensors = {f"weight.{key}": value for key, value in state.as_dict(packed=True).items()}
        # Given rows, its CPU kernel assumes that no block crosses them; its quantizer does not.
        state.shape = torch.Size([1, weight.numel()])
        decoded = functional.dequantize_4bit(codes, state).reshape(weight.shape)
        assert (decoded - weight).norm() < 0.2 * weight.norm()
        return tensors | {"weight": codes}, decoded

    return Scheme(name, {"quant_method": "bitsandbytes"}, quantize, tolerance=1e-6)


def quantize_bitsandbytes_8bit(weight):
    import bitsandbytes

    layer = bitsandbytes.nn.Linear8bitLt(*weight.shape[::-1], bias=False, has_fp16_weights=False)
    layer.load_state_dict({"weight": weight})
    tensors = layer.to("cpu").state_dict()
    decode = bitsandbytes.functional.int8_vectorwise_dequant
    return tensors, decode(tensors["weight"], tensors["SCB"])


def bitnet(linear_class, exact_type):
    def quantize(weight):
        from transformers.integrations import bitnet as library

        codes = library.pack_weights(weight.sign().to(torch.int8) * (weight.abs() > 0.05))
        multiplies = linear_class == "autobitlinear"
        scale = torch.tensor([0.11 if multiplies else 9.0], dtype=torch.bfloat16)
        layer_class = library.AutoBitLinear if multiplies else library.BitLinear
        layer = layer_class(*weight.shape[::-1], bias=False, dtype=torch.float32)
        with torch.compiler.set_stance("force_eager"):
            layer.load_state_dict({"weight": codes.clone(), "weight_scale": scale})
            decoded = layer(torch.eye(weight.shape[1])).T
        return {"weight": codes, "weight_scale": scale}, decoded

    settings = {"quant_method": "bitnet", "linear_class": linear_class}
    return Scheme(linear_class, settings, quantize, exact_type, 1e-6)


FP8_BLOCK = fp8("fp8-block", strategy="block", block_structure=[16, 32])
FP8_TENSOR = fp8("fp8-tensor", strategy="tensor")
FP4 = {"num_bits": 4, "type": "float"}
# The library decodes it to BF16.
NVFP4 = compressed(
    "nvfp4",
    None,
    "nvfp4-pack-quantized",
    tolerance=2**-7,
    strategy="tensor_group",
    group_size=16,
    **FP4,
)

SCHEMES = [
    gptq("gptq", "Q4_0"),
    gptq("gptq-asymmetric", "Q5_0", symmetric=False),
    gptq("gptq-act-order", None, symmetric=False, shuffled=True),
    gptq("gptq-v2", "Q4_0", size=64, format="gptq_v2"),
    gptq("gptq-2", "Q4_0", bits=2, symmetric=False),
    gptq("gptq-3", "Q4_0", bits=3, symmetric=False),
    gptq("gptq-8", "Q8_0", bits=8, size=-1),
    gptq("gptq-small-groups", None, size=16),
    Scheme(
        "awq", {"quant_method": "awq", "group_size": 32, "version": "GEMM"}, quantize_awq, "Q5_0"
    ),
    packed("packed", "Q4_0"),
    packed("packed-asymmetric", "Q5_0", symmetric=False),
    packed("packed-3", "Q4_0", bits=3, symmetric=False),
    packed("packed-6", "Q8_0", bits=6),
    packed("packed-8-channel", "Q8_0", bits=8, strategy="channel"),
    packed("packed-f32-scales", None, scale_dtype=torch.float32),
    compressed("int8", "Q8_0", "int-quantized", num_bits=8, strategy="channel"),
    compressed(
        "int8-asymmetric", None, "int-quantized", num_bits=8, strategy="channel", symmetric=False
    ),
    FP8_BLOCK,
    FP8_TENSOR,
    fp8("fp8-channel", strategy="channel"),
    renamed(
        "fp8-deepseek",
        FP8_BLOCK,
        {"quant_method": "fp8", "weight_block_size": [16, 32]},
        weight_scale=("weight_scale_inv", torch.Tensor.float),
    ),
    renamed("fp8-modelopt", FP8_TENSOR, {"quant_algo": "FP8"}),
    compressed(
        "mxfp8", None, "mxfp8-quantized", num_bits=8, type="float", strategy="group", group_size=32
    ),
    compressed("mxfp4", "MXFP4", "mxfp4-pack-quantized", strategy="group", group_size=32, **FP4),
    NVFP4,
    renamed(
        "nvfp4-modelopt",
        NVFP4,
        {"quant_method": "modelopt", "quant_algo": "NVFP4"},
        weight_packed=("weight", torch.clone),
        weight_global_scale=("weight_scale_2", torch.reciprocal),
    ),
    bitsandbytes_4bit("nf4", quant_type="nf4"),
    bitsandbytes_4bit("fp4", quant_type="fp4", blocksize=256, quant_storage=torch.bfloat16),
    bitsandbytes_4bit("nf4-nested", quant_type="nf4", compress_statistics=True),
    Scheme("llm-int8", {"load_in_8bit": True}, quantize_bitsandbytes_8bit, tolerance=1e-6),
    bitnet("bitlinear", None),
    bitnet("autobitlinear", "Q4_0"),
]
BY_NAME = {scheme.name: scheme for scheme in SCHEMES}


def quantize_layers(scheme, weights, is_quantized=lambda name: True):
    """The checkpoint's tensors, and the weights that they stand for."""
    torch.manual_seed(0)
    tensors, decoded = dict(weights), dict(weights)
    with torch.no_grad():
        for name in filter(is_quantized, weights):
            parts, decoded[name] = scheme.quantize(tensors.pop(name).clone())
            tensors |= {name.removesuffix("weight") + key: part for key, part in parts.items()}
    return tensors, decoded
