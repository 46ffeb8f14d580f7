"""Dense decoders, other than the best known ones.

A family that transformers lacks is made from one that computes the same, with its config and
tensors rewritten as its releases have them.
"""

import functools

from tests.convert.families.cases.decoders import LINEAR, LLAMA3_ROPE, YARN
from tests.support.tiny_models import GELU, VOCABULARY, Case, renaming, with_settings

Gelu = functools.partial(Case, tolerance=GELU)

# llama.cpp's converter spells out that positions are not scaled.
NO_SCALING = ("rope.scaling.type",)
# It writes a flag for each layer, which the pinned runtime passes over; we write the period.
PERIOD = ("attention.sliding_window_pattern",)
# It writes an epsilon under both of its keys, of which the runtime reads one.
LAYER_EPSILON = ("attention.layer_norm_epsilon",)
RMS_EPSILON = ("attention.layer_norm_rms_epsilon",)
# It misses the first of these, which the releases have, and its file then lacks a key.
EPSILON = {"layer_norm_epsilon": 1e-6, "norm_eps": 1e-6}
# It takes the feed-forward network to be four times as wide as the model.
WIDE = {"intermediate_size": 256}
GRANITE = {"embedding_multiplier": 12.0, "residual_multiplier": 0.25, "logits_scaling": 4.0}
LOCAL = {"sliding_window": 8, "num_hidden_layers": 4}
EVERY_OTHER = LOCAL | {"layer_types": ["sliding_attention", "full_attention"] * 2}
DEEP = {"num_hidden_layers": 64, "intermediate_size": 32}
PLAIN_ROPE = {"rope_type": "default", "rope_theta": 1e4}
LATENT = {
    "num_key_value_heads": 4,
    "q_lora_rank": 24,
    "kv_lora_rank": 32,
    "qk_nope_head_dim": 16,
    "qk_rope_head_dim": 8,
    "rms_norm_eps": 1e-6,
}
GLM4V = {
    "text_config": {
        "rope_parameters": PLAIN_ROPE | {"partial_rotary_factor": 0.5, "mrope_section": [2, 1, 1]}
    },
    "vision_config": {
        "depth": 1,
        "hidden_size": 16,
        "num_heads": 2,
        "out_hidden_size": 64,
        "intermediate_size": 16,
    },
}


def released_as(model_class, model_type, *removed, **settings):
    return with_settings(*removed, architectures=[model_class], model_type=model_type, **settings)


def fusing(parts, whole, groups=1):
    """An `edit_tensors` that joins the rows of several tensors, in `groups` groups."""

    def fuse(tensors):
        import torch

        for name in [name for name in tensors if parts[0] in name]:
            pieces = [tensors.pop(name.replace(parts[0], part)) for part in parts]
            grouped = [piece.unflatten(0, (groups, -1)) for piece in pieces]
            tensors[name.replace(parts[0], whole)] = torch.cat(grouped, 1).flatten(0, 1)
        return tensors

    return fuse


def chained(first, second):
    return lambda tensors: second(first(tensors))


QKV = ("self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj")
AS_GPT2 = (
    ("model.embed_tokens", "transformer.wte"),
    ("model.norm", "transformer.ln_f"),
    ("model.layers", "transformer.h"),
    ("input_layernorm", "ln_1"),
    ("post_attention_layernorm", "ln_2"),
    ("down_proj", "c_proj"),
)
AS_EXAONE = renaming(
    *AS_GPT2,
    ("self_attn", "attn.attention"),
    ("o_proj", "out_proj"),
    ("gate_proj", "c_fc_0"),
    ("up_proj", "c_fc_1"),
)
AS_QWEN = chained(
    fusing(QKV, "attn.c_attn"),
    renaming(*AS_GPT2, ("self_attn.o_proj", "attn.c_proj"), ("gate_proj", "w2"), ("up_proj", "w1")),
)
AS_INTERNLM2 = chained(
    fusing(QKV, "attention.wqkv", groups=2),
    renaming(
        ("embed_tokens", "tok_embeddings"),
        ("lm_head", "output"),
        ("input_layernorm", "attention_norm"),
        ("post_attention_layernorm", "ffn_norm"),
        ("self_attn.o_proj", "attention.wo"),
        ("mlp.gate_proj", "feed_forward.w1"),
        ("mlp.up_proj", "feed_forward.w3"),
        ("mlp.down_proj", "feed_forward.w2"),
    ),
)
AS_CHATGLM = chained(
    fusing(QKV, "self_attention.query_key_value"),
    renaming(
        ("model.embed_tokens", "transformer.embedding.word_embeddings"),
        ("model.norm", "transformer.encoder.final_layernorm"),
        ("model.layers", "transformer.encoder.layers"),
        ("lm_head", "transformer.output_layer"),
        ("self_attn.o_proj", "self_attention.dense"),
        ("gate_up_proj", "dense_h_to_4h"),
        ("down_proj", "dense_4h_to_h"),
    ),
)
AS_FIRST_PHI = chained(
    fusing(QKV, "mixer.Wqkv"),
    renaming(
        ("model.embed_tokens", "transformer.embd.wte"),
        ("lm_head", "lm_head.linear"),
        ("model.final_layernorm", "lm_head.ln"),
        ("model.layers", "transformer.h"),
        ("input_layernorm", "ln"),
        ("self_attn.dense", "mixer.out_proj"),
    ),
)
CHATGLM_CONFIG = {
    "architectures": ["ChatGLMModel"],
    "model_type": "chatglm",
    "num_layers": 2,
    "hidden_size": 64,
    "ffn_hidden_size": 96,
    "kv_channels": 16,
    "num_attention_heads": 4,
    "multi_query_attention": True,
    "multi_query_group_num": 2,
    "layernorm_epsilon": 1.5625e-7,
    "padded_vocab_size": VOCABULARY,
    "seq_length": 256,
    "rope_ratio": 50,
}

CASES = [
    Case("granite", "GraniteForCausalLM", GRANITE | {"attention_multiplier": 0.125}),
    Case(
        "minicpm",
        "GraniteForCausalLM",
        GRANITE | {"attention_multiplier": 0.25},
        edit_config=released_as(
            "MiniCPMForCausalLM",
            "minicpm",
            *GRANITE,
            "attention_multiplier",
            scale_emb=12,
            scale_depth=0.25 * 2**0.5,
            dim_model_base=16,
        ),
    ),
    Case("minicpm3", "MiniCPM3ForCausalLM", LATENT),
    # llama.cpp's converter misses these two settings, and writes 1e-5 and the model's width.
    Case("glm", "GlmForCausalLM", differs=("attention.layer_norm_rms_epsilon", "context_length")),
    Case(
        "chatglm",
        "GlmForCausalLM",
        {"rope_parameters": PLAIN_ROPE | {"rope_theta": 5e5}},
        edit_config=lambda _: CHATGLM_CONFIG,
        edit_tensors=AS_CHATGLM,
    ),
    Case("glm4", "Glm4ForCausalLM", {"head_dim": 32}),
    Case("glm4v", "Glm4vForConditionalGeneration", GLM4V),
    Gelu("phi2", "PhiForCausalLM", WIDE | {"num_key_value_heads": 4}),
    Gelu(
        "phi2-first-release",
        "PhiForCausalLM",
        WIDE | {"num_key_value_heads": 4},
        edit_config=with_settings("intermediate_size", "num_key_value_heads", rotary_dim=8),
        edit_tensors=AS_FIRST_PHI,
    ),
    Case("olmo", "OlmoForCausalLM", {"clip_qkv": 1.0}),
    Case("olmo2", "Olmo2ForCausalLM"),
    Case(
        "olmo3",
        "Olmo3ForCausalLM",
        LOCAL | {"rope_parameters": {"full_attention": YARN, "sliding_attention": PLAIN_ROPE}},
        differs=PERIOD,
    ),
    Case("stablelm", "StableLmForCausalLM", {"use_qkv_bias": True}),
    # llama.cpp's converter fails on the norms of each head.
    Case(
        "stablelm-12b",
        "StableLmForCausalLM",
        {"qk_layernorm": True, "use_parallel_residual": True},
        converter=False,
    ),
    Case(
        "orion",
        "StableLmForCausalLM",
        {"partial_rotary_factor": 1.0},
        edit_config=released_as("OrionForCausalLM", "orion", "layer_norm_eps", rms_norm_eps=1e-5),
        differs=("tensor_data_layout",),  # a remark that nothing reads
    ),
    Gelu("starcoder", "GPTBigCodeForCausalLM"),
    # llama.cpp's converter takes every model to have one KV head.
    Gelu("starcoder-all-heads", "GPTBigCodeForCausalLM", {"multi_query": False}, converter=False),
    Gelu("starcoder2", "Starcoder2ForCausalLM"),
    # It needs rotary_pct, which transformers removes from a config whose type it knows.
    Gelu(
        "gpt-neox",
        "GPTNeoXForCausalLM",
        edit_config=with_settings("rope_parameters", "model_type", rotary_pct=0.25),
    ),
    Gelu(
        "gpt-neox-serial", "GPTNeoXForCausalLM", {"use_parallel_residual": False}, converter=False
    ),
    # It takes num_kv_heads over multi_query.
    Gelu("falcon-7b", "FalconForCausalLM", converter=False),
    # It always writes a context of 2048.
    Gelu(
        "falcon-40b",
        "FalconForCausalLM",
        {"new_decoder_architecture": True, "num_kv_heads": 2},
        differs=("context_length",),
    ),
    Gelu("bloom", "BloomForCausalLM", edit_config=with_settings(seq_length=256)),
    Gelu(
        "mpt",
        "MptForCausalLM",
        {"attn_config": {"clip_qkv": 1.0}},
        edit_config=with_settings(architectures=["MPTForCausalLM"]),
    ),
    Case("command-r", "CohereForCausalLM", differs=NO_SCALING),
    Case("command-r-plus", "CohereForCausalLM", DEEP | {"use_qk_norm": True}, converter=False),
    Case(
        "cohere2",
        "Cohere2ForCausalLM",
        EVERY_OTHER,
        edit_config=with_settings(rotary_pct=1.0),
        differs=NO_SCALING,
    ),
    Case(
        "exaone",
        "LlamaForCausalLM",
        {"rope_parameters": LLAMA3_ROPE},
        edit_config=released_as(
            "ExaoneForCausalLM",
            "exaone",
            "hidden_act",
            "num_hidden_layers",
            "rms_norm_eps",
            activation_function="silu",
            num_layers=2,
            **EPSILON,
        ),
        edit_tensors=AS_EXAONE,
        differs=(*LAYER_EPSILON, "rope.dimension_count"),  # the whole head, as without the key
    ),
    Case(
        "exaone4",
        "Exaone4ForCausalLM",
        {
            "sliding_window": None,
            "layer_types": ["full_attention"] * 2,
            "rope_parameters": LLAMA3_ROPE,
        },
    ),
    Case(
        "exaone4-32b",
        "Exaone4ForCausalLM",
        DEEP | {"sliding_window": 8},
        edit_config=with_settings("layer_types", sliding_window_pattern="LLLG"),
        converter=False,
    ),
    Case("nemotron", "NemotronForCausalLM", differs=NO_SCALING + RMS_EPSILON),
    Case("jais2", "Jais2ForCausalLM", {"num_key_value_heads": 4}),
    Case("smollm3", "SmolLM3ForCausalLM", {"num_hidden_layers": 4}),
    Case("arcee", "ArceeForCausalLM", {"rope_parameters": YARN}),
    Case("apertus", "ApertusForCausalLM", {"rope_parameters": LLAMA3_ROPE}),
    Case("seed-oss", "SeedOssForCausalLM", {"head_dim": 32}),
    Case("ernie4.5", "Ernie4_5ForCausalLM", {"head_dim": 32}),
    Case(
        "hunyuan",
        "HunYuanDenseV1ForCausalLM",
        {
            "max_position_embeddings": 262144,
            "rope_parameters": PLAIN_ROPE
            | {"rope_type": "dynamic", "alpha": 1000.0, "factor": 1.0},
        },
        differs=("rope.scaling.*",),  # it spells out a factor of 1
    ),
    Case(
        "internlm2",
        "LlamaForCausalLM",
        {"rope_parameters": LINEAR},
        edit_config=released_as("InternLM2ForCausalLM", "internlm2"),
        edit_tensors=AS_INTERNLM2,
    ),
    Case(
        "internlm3",
        "LlamaForCausalLM",
        edit_config=released_as("InternLM3ForCausalLM", "internlm3"),
    ),
    Case(
        "qwen",
        "Qwen2ForCausalLM",
        {"num_key_value_heads": 4},
        edit_config=released_as(
            "QWenLMHeadModel",
            "qwen",
            "rms_norm_eps",
            "rope_parameters",
            "num_key_value_heads",
            intermediate_size=192,
            **EPSILON,
            rotary_emb_base=10000,
            rotary_pct=1.0,
        ),
        edit_tensors=AS_QWEN,
        differs=LAYER_EPSILON,
    ),
]
