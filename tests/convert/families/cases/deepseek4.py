"""DeepSeek V4 and V4.1."""

import json

from tests.convert.families.cases.decoders import YARN
from tests.support.tiny_models import (
    VOCABULARY,
    Case,
    adding,
    as_class,
    chained,
    dropping,
    renaming,
    with_settings,
)

V4 = {
    "num_hidden_layers": 3,
    "layer_types": [
        "sliding_attention",
        "compressed_sparse_attention",
        "heavily_compressed_attention",
    ],
    "mlp_layer_types": ["hash_moe", "moe", "moe"],
    "num_key_value_heads": 1,
    "head_dim": 32,
    "partial_rotary_factor": 0.25,
    "q_lora_rank": 32,
    "o_groups": 2,
    "o_lora_rank": 16,
    "index_n_heads": 32,
    "index_head_dim": 64,
    "index_topk": 4,
    "sliding_window": 8,
    "swiglu_limit": 1.5,
    "rope_parameters": YARN,
}
FP8 = {"quant_method": "fp8", "fmt": "e4m3", "scale_fmt": "ue8m0", "weight_block_size": [128, 128]}
RELEASED = {
    "compress_ratios": [0, 4, 128],
    "num_hash_layers": 1,
    "rope_scaling": {"type": "yarn", "factor": 4, "original_max_position_embeddings": 64},
    "quantization_config": FP8,
}
NEWER_NAMES = ("layer_types", "mlp_layer_types", "rope_parameters", "compress_rates")
V41 = RELEASED | {
    "compress_ratios": [0, 2, 2],
    "kv_source_layer_ids": [1],
    "index_source_layer_ids": [1],
    "candidate_source_layer_id": 1,
    "candidate_topk_blocks": 4,
    "candidate_block_size": 2,
    "engram_layer_ids": [1, 2],
    "engram_max_ngram_size": 3,
    "engram_n_heads": 2,
    "engram_head_dim": 32,
    "engram_vocab_size": 10,
    "engram_num_embeddings": [11 + 13 + 17 + 19, 23 + 29 + 31 + 37],
    "engram_pad_token_id": 2,
    "num_hash_layers": 0,
}


def route_by_token(model):
    import torch

    table = model.model.layers[0].mlp.gate.tid2eid
    table.copy_(torch.rand(VOCABULARY, 4).argsort()[:, :2])


def as_released(tensors):
    """The releases' names, and random MXFP4 codes and scales in place of the experts."""
    import torch

    tensors = renaming(
        ("model.", ""),
        ("embed_tokens", "embed"),
        ("hc_head.hc_", "hc_head_"),
        ("attn.norm", "attn.kv_norm"),
    )(tensors)
    for name in [name for name in tensors if ".experts." in name]:
        rows, columns = tensors[name].shape
        tensors[name] = torch.randint(-128, 128, (rows, columns // 2), dtype=torch.int8)
        scales = torch.randint(120, 124, (rows, columns // 32), dtype=torch.uint8)
        tensors[name.replace("weight", "scale")] = scales.view(torch.float8_e8m0fnu)
    return tensors


def with_draft(tensors):
    layer = {n.replace("layers.0", "mtp.0"): t for n, t in tensors.items() if "layers.0." in n}
    head = {f"mtp.0.{name}": 2 * tensor for name, tensor in tensors.items() if "hc_head" in name}
    shapes = dict.fromkeys(("enorm.weight", "hnorm.weight", "norm.weight"), (64,))
    shapes |= {"e_proj.weight": (64, 64), "h_proj.weight": (64, 64), "ffn.gate.bias": (4,)}
    return adding(shapes, [0], "mtp.#.")(tensors | dropping("tid2eid")(layer) | head)


def with_engram_tables(tensors):
    import torch

    for layer, rows in zip(V41["engram_layer_ids"], V41["engram_num_embeddings"], strict=True):
        name = f"layers.{layer}.engram.embed"
        tensors[f"{name}.weight"] = torch.randn(rows, 32).to(torch.float8_e4m3fn)
        scales = torch.randint(125, 128, (rows, 1), dtype=torch.uint8)
        tensors[f"{name}.scale"] = scales.view(torch.float8_e8m0fnu)
    return tensors


def with_counted_ids(folder, _):
    """The config must state how many tokens differ, as the converter counts them."""
    from tests.support.llama_conversion import its_own_gguf_package

    with its_own_gguf_package():
        from conversion.deepseek41 import engram_compressed_token_map
    config = json.loads((folder / "config.json").read_text())
    config["engram_compressed_vocab_size"] = engram_compressed_token_map(folder)[1]
    (folder / "config.json").write_text(json.dumps(config))


COMPRESSOR = {"wkv.weight": (32, 64), "wgate.weight": (32, 64), "norm.weight": (32,)}
as_v41 = chained(
    as_released,
    dropping("hc_head", "tid2eid", "compressor"),
    adding(COMPRESSOR, [1], "layers.#.attn.compressor."),
    adding({"wk.weight": (64, 32), "k_norm.weight": (64,)}, [1], "layers.#.attn.indexer."),
    adding({"ffn.gate.bias": (4,)}, [0], "layers.#."),
    adding(
        {"wkv.weight": (320, 128), "q_weight": (4, 64), "k_weight": (4, 64)},
        [1, 2],
        "layers.#.engram.",
    ),
    with_engram_tables,
)

# The converter opens the tokenizer through transformers, so V4.1 gets a model type that it knows.
CASES = [
    # The converter takes only the releases' form.
    Case(
        "deepseek-v4",
        "DeepseekV4ForCausalLM",
        V4,
        prepare=route_by_token,
        converter=False,
    ),
    Case(
        "deepseek-v4-release",
        "DeepseekV4ForCausalLM",
        V4,
        prepare=route_by_token,
        edit_config=with_settings(*NEWER_NAMES, **RELEASED),
        edit_tensors=chained(as_released, with_draft),
        is_stand_in=True,
    ),
    Case(
        "deepseek-v4-draft",
        "DeepseekV4ForCausalLM",
        V4,
        edit_config=with_settings(*NEWER_NAMES, **RELEASED | {"compress_ratios": [0, 4, 128, 0]}),
        edit_tensors=chained(as_released, with_draft),
        flags=("--mtp",),
        output=None,
        differs=("*.eh_proj.weight",),  # the converter always quantizes it
    ),
    Case(
        "deepseek-v4.1",
        "DeepseekV4ForCausalLM",
        V4,
        edit_config=as_class("DeepseekV41ForCausalLM", *NEWER_NAMES, **V41, model_type="llama"),
        edit_tensors=as_v41,
        edit_folder=with_counted_ids,
        differs=("feed_forward_length",),  # a default of that model type
        is_stand_in=True,
    ),
]
