"""A repo shaped like DeepSeek V3 (671B FP8 weights in 163 shards), whose bytes are made up."""

import json
import math
import os
from collections.abc import Iterator
from pathlib import Path

from scripts.bench.harness import Bench, Command
from tests.support.loopback_hub import LoopbackHub, MadeUp
from tests.support.programs import BIN, ingot
from tests.support.tiny_tokenizers import write_bpe

SHARDS = 163
PARTS = 200
WIDTH, VOCABULARY, LAYERS, DENSE_LAYERS, EXPERTS, HEADS = 7168, 129280, 61, 3, 256, 128
BLOCK = 128
CONFIG = {
    "architectures": ["DeepseekV3ForCausalLM"],
    "model_type": "deepseek_v3",
    "hidden_size": WIDTH,
    "vocab_size": VOCABULARY,
    "num_hidden_layers": LAYERS,
    "first_k_dense_replace": DENSE_LAYERS,
    "n_routed_experts": EXPERTS,
    "n_shared_experts": 1,
    "num_experts_per_tok": 8,
    "num_attention_heads": HEADS,
    "num_key_value_heads": HEADS,
    "intermediate_size": 18432,
    "moe_intermediate_size": 2048,
    "max_position_embeddings": 4096,
    "tie_word_embeddings": False,
    "quantization_config": {
        "quant_method": "fp8",
        "fmt": "e4m3",
        "weight_block_size": [BLOCK, BLOCK],
    },
}
ITEM_BYTES = {"F8_E4M3": 1, "BF16": 2, "F32": 4}

Tensor = tuple[str, str, list[int]]


def linear(name: str, rows: int, columns: int) -> Iterator[Tensor]:
    yield f"{name}.weight", "F8_E4M3", [rows, columns]
    yield f"{name}.weight_scale_inv", "F32", [math.ceil(rows / BLOCK), math.ceil(columns / BLOCK)]


def feed_forward(name: str, hidden: int) -> Iterator[Tensor]:
    yield from linear(f"{name}.gate_proj", hidden, WIDTH)
    yield from linear(f"{name}.up_proj", hidden, WIDTH)
    yield from linear(f"{name}.down_proj", WIDTH, hidden)


def layer_tensors(is_dense: bool) -> Iterator[Tensor]:
    yield "input_layernorm.weight", "BF16", [WIDTH]
    yield "post_attention_layernorm.weight", "BF16", [WIDTH]
    yield "self_attn.q_a_layernorm.weight", "BF16", [1536]
    yield "self_attn.kv_a_layernorm.weight", "BF16", [512]
    yield from linear("self_attn.q_a_proj", 1536, WIDTH)
    yield from linear("self_attn.q_b_proj", HEADS * 192, 1536)
    yield from linear("self_attn.kv_a_proj_with_mqa", 576, WIDTH)
    yield from linear("self_attn.kv_b_proj", HEADS * 256, 512)
    yield from linear("self_attn.o_proj", WIDTH, HEADS * 128)
    if is_dense:
        yield from feed_forward("mlp", 18432)
        return
    yield "mlp.gate.weight", "BF16", [EXPERTS, WIDTH]
    yield "mlp.gate.e_score_correction_bias", "F32", [EXPERTS]
    yield from feed_forward("mlp.shared_experts", 2048)
    for expert in range(EXPERTS):
        yield from feed_forward(f"mlp.experts.{expert}", 2048)


def all_tensors(layers: int, dense_layers: int) -> Iterator[Tensor]:
    yield "model.embed_tokens.weight", "BF16", [VOCABULARY, WIDTH]
    for layer in range(layers):
        for name, kind, shape in layer_tensors(layer < dense_layers):
            yield f"model.layers.{layer}.{name}", kind, shape
    yield "model.norm.weight", "BF16", [WIDTH]
    yield "lm_head.weight", "BF16", [VOCABULARY, WIDTH]


def shard(tensors: list[Tensor]) -> MadeUp:
    header, end = {}, 0
    for name, kind, shape in tensors:
        start, end = end, end + math.prod(shape) * ITEM_BYTES[kind]
        header[name] = {"dtype": kind, "shape": shape, "data_offsets": [start, end]}
    text = json.dumps(header, separators=(",", ":")).encode()
    text += b" " * (-len(text) % 8)
    return MadeUp(len(text).to_bytes(8, "little") + text, 8 + len(text) + end, is_hashed=False)


def write_repo(
    folder: Path, layers: int = LAYERS, dense_layers: int = DENSE_LAYERS
) -> dict[str, MadeUp]:
    folder.mkdir()
    write_bpe(folder, VOCABULARY)
    tensors = list(all_tensors(layers, dense_layers))
    shards = {}
    weight_map: dict[str, str] = {}
    for index in range(SHARDS):
        name = f"model-{index + 1:05}-of-{SHARDS:06}.safetensors"
        own = tensors[len(tensors) * index // SHARDS : len(tensors) * (index + 1) // SHARDS]
        shards[name] = shard(own)
        weight_map |= {tensor[0]: name for tensor in own}
    (folder / "model.safetensors.index.json").write_text(json.dumps({"weight_map": weight_map}))
    depth = {"num_hidden_layers": layers, "first_k_dense_replace": dense_layers}
    (folder / "config.json").write_text(json.dumps(CONFIG | depth))
    return shards


def measure_growth(bench: Bench) -> None:
    """Plans from sparse local files, at two depths."""
    peaks, counts = [], []
    for layers in (LAYERS // 10, LAYERS):
        folder = bench.work / f"sparse-{layers}"
        for name, made_up in write_repo(folder, layers).items():
            (folder / name).write_bytes(made_up.head)
            os.truncate(folder / name, made_up.size)
        flags: Command = ["--outtype", "q4_k_m", "--calibrate", "off", "--dry-run"]
        peaks.append(bench.time([BIN / "convert", folder, *flags]).peak_mib)
        counts.append(len(list(all_tensors(layers, DENSE_LAYERS))))
    detail = f"{peaks[1]:.0f} MiB for {counts[1]:,}"
    growth = 1024 * (peaks[1] - peaks[0]) / (counts[1] - counts[0])
    bench.report("plan, KiB for each further source tensor", growth, detail, at_most=0.8)


def run(bench: Bench) -> None:
    measure_growth(bench)
    shards = write_repo(bench.work / "repo")
    convert: Command = [
        "--remote",
        "org/giant",
        "--outtype",
        "q4_k_m",
        "--outfile",
        bench.work / "m.gguf",
    ]
    with LoopbackHub() as hub:
        hub.publish("org/giant", bench.work / "repo", made_up=shards)
        plan = json.loads(ingot("convert", *convert, "--dry-run", "--json", env=hub.env).stdout)
        detail = f"{plan['outputs'][0]['weights'] / 1e9:.0f}B weights"
        cost = bench.time([BIN / "convert", *convert, "--dry-run"], runs=2, env=hub.env)
        bench.report("plan, seconds", cost.seconds, detail, at_most=5)
        bench.report("plan, MiB", cost.peak_mib, at_most=512)

        part = bench.work / f"m-{PARTS // 2:05}-of-{PARTS:05}.gguf"
        flags: Command = ["--part", f"{PARTS // 2}/{PARTS}", "--device", "cpu", "--threads", 2]
        before = hub.bytes_sent
        cost = bench.time([BIN / "convert", *convert, *flags], [part], env=hub.env)
        detail = f"{(hub.bytes_sent - before) / 1e9:.2f} GB fetched in {cost.seconds:.0f} s"
        bench.report(f"one part of {PARTS}, MiB", cost.peak_mib, detail, at_most=256)
