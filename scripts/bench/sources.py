"""Checkpoints that are already quantized: speed beside llama.cpp's converter, and peak memory."""

import json
import math
import shutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from scripts.bench.harness import Bench, Cost
from tests.support import real_models
from tests.support.programs import BIN, LLAMA_CPP_SOURCE, ORACLES

VOCABULARY = 49152  # of the tokenizer that the models borrow
GROUP = 128
ELEMENT_BYTES = {"F8_E4M3": 1, "F16": 2, "F32": 4, "I32": 4}

NOISE = np.random.default_rng(0).integers(0, 256, 1 << 22, np.uint8)
SMALL = (NOISE[: 1 << 20] + 1.0) / 2**15


@dataclass(frozen=True)
class Tensor:
    name: str
    dtype: str
    shape: tuple[int, ...]
    pattern: bytes  # repeated to fill it

    @property
    def size(self) -> int:
        return math.prod(self.shape) * ELEMENT_BYTES[self.dtype]


Layer = Callable[[str, int, int], list[Tensor]]
HALVES = SMALL.astype(np.float16).tobytes()
FLOATS = SMALL.astype(np.float32).tobytes()
CODES = NOISE.tobytes()
FINITE_FP8 = (NOISE & 0xF7).tobytes()


def fp8_layer(stem: str, outputs: int, inputs: int) -> list[Tensor]:
    return [
        Tensor(f"{stem}.weight", "F8_E4M3", (outputs, inputs), FINITE_FP8),
        Tensor(f"{stem}.weight_scale_inv", "F32", (outputs // GROUP, inputs // GROUP), FLOATS),
    ]


def gptq_layer(stem: str, outputs: int, inputs: int) -> list[Tensor]:
    groups = np.arange(inputs, dtype=np.int32) // GROUP
    return [
        Tensor(f"{stem}.qweight", "I32", (inputs // 8, outputs), CODES),
        Tensor(f"{stem}.qzeros", "I32", (inputs // GROUP, outputs // 8), b"\x77" * 4096),
        Tensor(f"{stem}.scales", "F16", (inputs // GROUP, outputs), HALVES),
        Tensor(f"{stem}.g_idx", "I32", (inputs,), groups.tobytes()),
    ]


SCHEMES: dict[str, tuple[Layer, dict[str, object]]] = {
    "FP8": (fp8_layer, {"quant_method": "fp8", "weight_block_size": [GROUP, GROUP]}),
    "GPTQ": (gptq_layer, {"quant_method": "gptq", "bits": 4, "group_size": GROUP, "sym": True}),
}


@dataclass(frozen=True)
class Shape:
    model_type: str
    layers: int
    width: int
    inner: int = 8192

    def tensors(self, layer: Layer) -> Iterator[Tensor]:
        width, inner = self.width, self.inner
        matrices = {"self_attn.o_proj": (width, width), "mlp.down_proj": (width, inner)}
        if self.model_type == "phi3":
            matrices["self_attn.qkv_proj"] = (3 * width, width)
            matrices["mlp.gate_up_proj"] = (2 * inner, width)
        else:
            matrices |= {f"self_attn.{name}_proj": (width, width) for name in "qkv"}
            matrices |= {f"mlp.{name}_proj": (inner, width) for name in ("gate", "up")}
        for name in ("model.embed_tokens", "lm_head"):
            yield Tensor(f"{name}.weight", "F16", (VOCABULARY, width), HALVES)
        yield Tensor("model.norm.weight", "F16", (width,), HALVES)
        for stem in (f"model.layers.{index}" for index in range(self.layers)):
            for name in ("input", "post_attention"):
                yield Tensor(f"{stem}.{name}_layernorm.weight", "F16", (width,), HALVES)
            for name, shape in matrices.items():
                yield from layer(f"{stem}.{name}", *shape)


LLAMA_1B = Shape("llama", layers=12, width=2048)
PHI_3 = Shape("phi3", layers=32, width=3072)


def write_safetensors(path: Path, tensors: list[Tensor]) -> None:
    header, offset = {}, 0
    for tensor in tensors:
        offsets = (offset, offset := offset + tensor.size)
        header[tensor.name] = {
            "dtype": tensor.dtype,
            "shape": tensor.shape,
            "data_offsets": offsets,
        }
    text = json.dumps(header).encode()
    text += b" " * (-len(text) % 8)
    with path.open("wb") as file:
        file.write(len(text).to_bytes(8, "little") + text)
        for tensor in tensors:
            for done in range(0, tensor.size, len(tensor.pattern)):
                file.write(tensor.pattern[: tensor.size - done])


def write_model(folder: Path, shape: Shape, scheme: str) -> None:
    layer, settings = SCHEMES[scheme]
    folder.mkdir(exist_ok=True)
    for name in ("tokenizer.json", "tokenizer_config.json"):
        shutil.copyfile(real_models.checkpoint(real_models.SMOLLM) / name, folder / name)
    config = {
        "architectures": [f"{shape.model_type.title()}ForCausalLM"],
        "model_type": shape.model_type,
        "vocab_size": VOCABULARY,
        "hidden_size": shape.width,
        "intermediate_size": shape.inner,
        "num_hidden_layers": shape.layers,
        "num_attention_heads": 32,
        "num_key_value_heads": 32,
        "max_position_embeddings": 4096,
        "original_max_position_embeddings": 4096,
        "rms_norm_eps": 1e-5,
        "bos_token_id": 1,
        "eos_token_id": 2,
        "pad_token_id": 0,
        "quantization_config": settings,
    }
    (folder / "config.json").write_text(json.dumps(config))
    write_safetensors(folder / "model.safetensors", list(shape.tensors(layer)))


def run(bench: Bench) -> None:
    folder, output = bench.work / "model", bench.work / "out.gguf"
    converter: list[str | Path] = [
        ORACLES / "bin/python",
        LLAMA_CPP_SOURCE / "convert_hf_to_gguf.py",
    ]

    def convert(outtype: str) -> Cost:
        flags: list[str | int] = [
            "--device",
            "cpu",
            "--threads",
            bench.threads,
            "--outtype",
            outtype,
        ]
        return bench.time([BIN / "convert", folder, "--outfile", output, *flags], [output])

    for scheme in SCHEMES:
        write_model(folder, LLAMA_1B, scheme)
        ours = convert("f16")
        peer = bench.time(
            [*converter, folder, "--outfile", output, "--outtype", "f16"],
            [output],
            env={"OMP_NUM_THREADS": str(bench.threads)},
        )
        bench.report_speed(f"{scheme} 1B to F16", ours, peer, at_least=5)
        detail = f"{ours.cpu_seconds:.2f} s against {peer.cpu_seconds:.2f} s"
        bench.report(f"{scheme} 1B to F16, CPU time", peer.cpu_seconds / ours.cpu_seconds, detail)

    write_model(folder, PHI_3, "GPTQ")
    cost = convert("auto")
    detail = f"{cost.seconds:.2f} s, {cost.cpu_seconds:.2f} s of CPU"
    bench.report("GPTQ of Phi-3's size, repacked: peak MiB", cost.peak_mib, detail, at_most=256)
