"""Hybrids of linear attention with sparse or latent attention: Qwen, GLM, Kimi and MiniMax."""

from tests.convert.families.cases.deepseek import INDEXER, LATENT
from tests.convert.families.cases.recurrent import DELTA_NET, SECTIONS, SHARED
from tests.support.tiny_models import (
    Case,
    adding,
    as_class,
    chained,
    dropping,
    renaming,
    with_settings,
    with_text_settings,
)

QWEN4 = (
    DELTA_NET
    | SECTIONS
    | SHARED
    | {
        "partial_rotary_factor": 0.25,
        "hc_lowrank": 32,
        "output_gate_type": "sigmoid",
        "ple_layer_ids": [1],
        "heads_per_ngram": 2,
        "ngram_vocab_size_base": 100,
        "split_ngram_parts": 4,
        "indexer_n_heads": 32,
        "indexer_kv_heads": 1,
        "indexer_head_dim": 32,
        "indexer_budget": 16,
        "indexer_compress_ratio": 4,
    }
)
# The converter knows only the releases' name for the sparse layers, and fuses matrices.
QWEN4_LAYERS = {"layer_types": DELTA_NET["layer_types"], "full_attention_interval": 2}
QWEN4_DIFFERS = (
    "*.attn_qkv*",
    "*.attn_gate.*",
    "*_alpha.*",
    "*_beta.*",
    "*_inject.*",
    "blk.?.hc_*_down.*",
)
# Under this transformers, it also misses the main layers that are sparse.
QWEN4_DIFFERS += ("attention.compress_ratios",)
KDA = LATENT | {
    "linear_head_dim": 16,
    "linear_num_heads": 4,
    "layer_types": ["linear_attention", "full_attention"],
}
KDA_RELEASED = {
    "first_k_dense_replace": 1,
    "linear_attn_config": {
        "full_attn_layers": [2],
        "kda_layers": [1],
        "head_dim": 16,
        "num_heads": 4,
        "short_conv_kernel_size": 4,
        "gate_lower_bound": -5.0,
    },
}
GLM5 = (
    KDA
    | INDEXER
    | {
        "qk_rope_head_dim": 0,
        "index_kpool": 4,
        "swiglu_limit": 1.5,
        "mlp_layer_types": ["dense", "sparse"],
    }
)
KIMI = KDA | {"num_experts": 4}
KIMI_RELEASED = KDA_RELEASED | {"moe_router_activation_func": "sigmoid", "num_experts": 4}
K3 = KIMI_RELEASED | {
    "hidden_act": "situ",
    "activation_situ_beta": 4.0,
    "activation_situ_linear_beta": 25.0,
    "attn_res_block_size": 1,
    "routed_expert_hidden_size": 32,
    "latent_moe_use_norm": True,
    "mla_use_nope": True,
    "mla_use_output_gate": True,
}
K31 = {
    "dsa_config": {"dsa_layers": [2], "index_num_heads": 4, "index_head_dim": 64, "index_topk": 16}
}
MINIMAX = dict.fromkeys(
    ("full_attn_alpha_factor", "linear_attn_alpha_factor", "mlp_alpha_factor"), 1.5
)
MINIMAX |= {
    "num_hidden_layers": 8,
    "layer_types": ["linear_attention"] * 7 + ["full_attention"],
    "rms_norm_eps": 1e-6,
}
MINIMAX_RELEASED = {"rotary_dim": 16, "attn_type_list": [0] * 7 + [1]} | {
    f"layernorm_{place}_{name}": factor
    for place in ("full_attention", "linear_attention", "mlp")
    for name, factor in (("alpha", 1.5), ("beta", 1))
}


def with_qwen4_prediction(tensors):
    mixer = {
        "mtp." + name[name.index("hyper_connection_mixer") :]: 2 * tensor
        for name, tensor in tensors.items()
        if "hyper_connection_mixer" in name
    }
    layer = {
        "mtp.layers.0." + n.split(".layers.1.")[1]: t
        for n, t in tensors.items()
        if ".layers.1." in n
    }
    shapes = {
        "fc_embedding.weight": (64, 64),
        "fc_hidden.weight": (64, 64),
        "pre_fc_norm_embedding.weight": (64,),
        "pre_fc_norm_hidden.weight": (256,),
    }
    return adding(shapes, [0], "mtp.")(tensors | mixer | layer)


def scores(name):
    return {f"{name}_res_norm.weight": (64,), f"{name}_res_proj.weight": (1, 64)}


with_dense_mlp = renaming(("layers.0.block_sparse_moe", "layers.0.mlp"))
LATENT_EXPERTS = {
    f"experts.{index}.w{kind}.weight": (32, 32) for index in range(4) for kind in "123"
} | {
    "routed_expert_down_proj.weight": (32, 64),
    "routed_expert_up_proj.weight": (64, 32),
    "routed_expert_norm.weight": (32,),
}
as_k3 = chained(
    with_dense_mlp,
    dropping("g_a_proj", "g_b_proj"),
    adding(scores("self_attention") | scores("mlp")),
    adding(scores("output_attn"), [0], "model."),
    adding({"self_attn.g_proj.weight": (64, 64), "self_attn.A_log": (8,)}, [0]),
    adding({"self_attn.g_proj.weight": (96, 64)}, [1]),
    adding(LATENT_EXPERTS, [1], "model.layers.#.block_sparse_moe."),
)
K31_INDEXER = {
    "wq_b.weight": (256, 48),
    "wk.weight": (64, 64),
    "k_norm.weight": (64,),
    "k_norm.bias": (64,),
    "weights_proj.weight": (4, 64),
}


def kimi_k3(name, model_class, settings, edit):
    text = with_settings("layer_types", "mlp_layer_types", "model_type", **settings)
    return Case(
        name,
        "KimiLinearForCausalLM",
        KIMI,
        edit_config=lambda config: {"architectures": [model_class], "text_config": text(config)},
        edit_tensors=chained(edit, lambda all: {f"language_model.{n}": t for n, t in all.items()}),
        is_stand_in=True,
    )


def restore_decays(model):
    """They are saved with the weights, but are no weights."""
    for layer in model.model.layers:
        if hasattr(attention := layer.self_attn, "slope_rate"):
            attention.slope_rate = attention.get_slope_rate()
            decays = attention.decay_factors(attention.slope_rate)
            attention.query_decay, attention.key_decay, attention.diagonal_decay = decays


def minimax(model_class):
    return Case(
        model_class,
        "MiniMaxForCausalLM",
        MINIMAX,
        prepare=restore_decays,
        edit_config=as_class(model_class, "layer_types", *list(MINIMAX)[:3], **MINIMAX_RELEASED),
        converter=False,  # it reads the tokenizer and an index of shards
    )


CASES = [
    Case(
        "qwen4exp",
        "Qwen4ExpForConditionalGeneration",
        {"text_config": QWEN4},
        edit_config=with_text_settings(**QWEN4_LAYERS),
        edit_tensors=with_qwen4_prediction,
        differs=QWEN4_DIFFERS,
    ),
    Case(
        "qwen4exp-text",
        "Qwen4ExpForCausalLM",
        QWEN4,
        original_format=False,
        converter=False,
    ),
    Case(
        "qwen4exp-draft",
        "Qwen4ExpForCausalLM",
        QWEN4,
        edit_config=with_settings(**QWEN4_LAYERS),
        edit_tensors=with_qwen4_prediction,
        flags=("--mtp",),
        output=None,
        differs=QWEN4_DIFFERS,
    ),
    Case(
        "glm5-next",
        "Glm5NextForConditionalGeneration",
        {"text_config": GLM5},
        edit_config=with_text_settings(mla_use_nope=True, **KDA_RELEASED),
    ),
    Case("kimi-linear", "KimiLinearForCausalLM", KIMI | {"q_lora_rank": None}, converter=False),
    Case(
        "kimi-linear-release",
        "KimiLinearForCausalLM",
        KIMI | {"q_lora_rank": None},
        edit_config=as_class("KimiLinearModel", "layer_types", "mlp_layer_types", **KIMI_RELEASED),
        edit_tensors=with_dense_mlp,
    ),
    kimi_k3("kimi-k3", "KimiK3ForConditionalGeneration", K3, as_k3),
    kimi_k3(
        "kimi-k3.1",
        "KimiK31ForConditionalGeneration",
        K3 | K31,
        chained(as_k3, adding(K31_INDEXER, [1], "model.layers.#.self_attn.indexer.")),
    ),
    Case(
        "minimax-01",
        "MiniMaxForCausalLM",
        MINIMAX | {"num_hidden_layers": 2, "layer_types": ["linear_attention", "full_attention"]},
        prepare=restore_decays,
        converter=False,
    ),
    minimax("MiniMaxText01ForCausalLM"),
    minimax("MiniMaxM1ForCausalLM"),
]
