"""Classes that come with their own code. Where one of transformers' models computes the same, that
twin gives the logits. Otherwise it is only a stand-in.
"""

import functools

from tests.convert.families.cases.deepseek import LATENT, open_shared_gates
from tests.convert.families.cases.experts import GROUPED
from tests.convert.families.cases.windows import ALTERNATING
from tests.support.tiny_models import (
    GELU,
    Case,
    adding,
    as_class,
    chained,
    dropping,
    joining,
    renaming,
)
from tests.support.tiny_tokenizers import write_wordpiece

QKV = ("q_proj", "k_proj", "v_proj")
ALL_HEADS = {"num_key_value_heads": 4}
NORMALIZED = {"norm_topk_prob": True}
MASKED = {"mask_token_id": 3}
as_gpt2 = renaming(
    ("model.embed_tokens", "transformer.wte"),
    ("model.norm", "transformer.ln_f"),
    ("model.layers", "transformer.h"),
    ("input_layernorm", "ln_1"),
    ("post_attention_layernorm", "ln_2"),
    ("self_attn", "attn"),
    ("o_proj", "c_proj"),
    ("down_proj", "c_proj"),
)
as_ling = chained(
    joining("query_key_value", *QKV),
    renaming(
        ("embed_tokens", "word_embeddings"),
        ("self_attn", "attention"),
        ("o_proj", "dense"),
        ("q_norm", "query_layernorm"),
        ("k_norm", "key_layernorm"),
        ("shared_expert.", "shared_experts."),
        ("e_score_correction_bias", "expert_bias"),
    ),
)
as_llada = renaming(
    ("model.embed_tokens", "model.transformer.wte"),
    ("model.norm", "model.transformer.ln_f"),
    ("lm_head", "model.transformer.ff_out"),
    ("model.layers", "model.transformer.blocks"),
    ("input_layernorm", "attn_norm"),
    ("post_attention_layernorm", "ff_norm"),
    ("self_attn.o_proj", "attn_out"),
    ("self_attn.", ""),
    ("mlp.gate_proj", "ff_proj"),
    ("mlp.down_proj", "ff_out"),
    ("mlp.", ""),
)
as_grok = chained(
    adding({"rms_norm_1.weight": (64,), "rms_norm_3.weight": (64,)}),
    renaming(
        ("model.embed_tokens", "transformer.in_out_embed"),
        ("model.norm", "transformer.rms_norm"),
        ("model.layers", "transformer.decoder_layer"),
        ("input_layernorm", "rms_norm"),
        ("post_attention_layernorm", "rms_norm_2"),
        ("self_attn", "multi_head_attention"),
        *zip((*QKV, "o_proj"), ("query", "key", "value", "linear"), strict=True),
        ("block_sparse_moe.gate", "router"),
        ("block_sparse_moe.experts", "moe"),
        *zip(("w1", "w2", "w3"), ("linear", "linear_1", "linear_v"), strict=True),
    ),
)
as_openelm = chained(
    joining("qkv_proj", *QKV),
    joining("proj_1", "gate_proj", "up_proj"),
    renaming(
        ("model.embed_tokens", "transformer.token_embeddings"),
        ("model.", "transformer."),
        ("input_layernorm", "attn_norm"),
        ("post_attention_layernorm", "ffn_norm"),
        ("self_attn", "attn"),
        ("o_proj", "out_proj"),
        ("mlp", "ffn"),
        ("down_proj", "proj_2"),
    ),
)
VISION_EXPERT = {
    "self_attn.vision_expert_query_key_value.weight": (192, 64),
    "self_attn.vision_expert_dense.weight": (64, 64),
    "mlp.vision_mlp.gate_proj.weight": (96, 64),
    "mlp.vision_mlp.up_proj.weight": (96, 64),
    "mlp.vision_mlp.down_proj.weight": (64, 96),
}
as_cogvlm = chained(
    joining("language_expert_query_key_value", *QKV),
    renaming(("o_proj", "language_expert_dense"), ("mlp.", "mlp.language_mlp.")),
    adding(VISION_EXPERT),
)
GAINS = {
    "attn.head_gain.head_g": (4,),
    "attn_gain.a_g": (1,),
    "mlp_gain.a_g": (1,),
    "embed_skip.a_g": (1,),
}
as_talkie = chained(
    dropping("norm"),
    adding(GAINS),
    adding({"lm_head_gain.w_g": (1,)}, [0], ""),
    renaming(
        ("embed_tokens", "embed"),
        ("layers", "blocks"),
        ("self_attn", "attn"),
        *zip((*QKV, "o_proj"), ("attn_query", "attn_key", "attn_value", "attn_resid"), strict=True),
        *zip(
            ("gate_proj", "up_proj", "down_proj"),
            ("mlp_gate", "mlp_linear", "mlp_resid"),
            strict=True,
        ),
    ),
)
as_jina = chained(
    dropping("position_embeddings", "intermediate.dense", "pooler"),
    renaming(
        ("attention.output", "kept"),
        ("output.dense", "mlp.wo"),
        ("output.LayerNorm", "mlp.layernorm"),
        ("kept", "attention.output"),
    ),
    adding({"mlp.gated_layers.weight": (192, 64)}, prefix="encoder.layer.#."),
)
ARCTIC = {f"residual_mlp.w{kind}.weight": (64, 64) for kind in "123"} | {
    "residual_layernorm.weight": (64,)
}
PAIRED_EXPERTS = {
    f"mlp.chunk_experts.{pair}.{kind}_proj.weight": (64, 16) if kind == "down" else (16, 64)
    for pair in range(2)
    for kind in ("gate", "up", "down")
}
LING = {"num_shared_experts": 2, "first_k_dense_replace": 0}
LING2 = {"num_experts": 8, "num_shared_experts": 1, "score_function": "sigmoid"}
NO_PREDICTION = ("num_nextn_predict_layers", "num_mtp_layers")
GLM = GROUPED | {"use_qk_norm": True}
LLADA = {
    "d_model": 64,
    "n_heads": 4,
    "n_kv_heads": 2,
    "n_layers": 2,
    "mlp_hidden_size": 96,
    "max_sequence_length": 256,
}
LLAMA_SIZES = (
    "hidden_size",
    "num_attention_heads",
    "num_key_value_heads",
    "num_hidden_layers",
    "intermediate_size",
    "max_position_embeddings",
)
GPT2_SIZES = {
    "n_embd": 64,
    "n_head": 4,
    "n_layer": 2,
    "n_positions": 256,
    "layer_norm_epsilon": 1e-5,
}
OPENELM = {
    "model_dim": 64,
    "num_transformer_layers": 2,
    "num_query_heads": [4, 4],
    "num_kv_heads": [2, 2],
    "ffn_multipliers": [1.4, 1.6],
    "ffn_dim_divisor": 32,
    "max_context_length": 256,
    "rope_freq_constant": 10000,
    "share_input_output_layers": True,
}
JAIS = {
    "n_inner": 256,
    "activation_function": "swiglu",
    "position_embedding_type": "alibi",
    "mup_scale_qk_dot_by_d": True,
    "mup_embeddings_scale": 3.0,
    "mup_output_alpha": 2.0,
    "mup_width_scale": 0.25,
}
SMALLTHINKER = {
    "hidden_act": "relu",
    "moe_num_primary_experts": 4,
    "moe_num_active_primary_experts": 2,
    "moe_ffn_hidden_size": 96,
    "moe_primary_router_apply_softmax": True,
    "sliding_window_layout": [0, 1],
    "rope_layout": [0, 1],
    "sliding_window_size": 4096,
}
HALF_ROPE = {"rope_type": "default", "rope_theta": 1e4, "partial_rotary_factor": 0.5}
SPARK = ALTERNATING | {
    "hidden_act": "gelu",
    "gate_attn_act_mode": "sigmoid",
    "headwise_attn_output_gate": True,
    "rope_parameters": {
        "full_attention": HALF_ROPE,
        "sliding_attention": HALF_ROPE | {"partial_rotary_factor": 1.0},
    },
}
PHI_MOE = {"attention_bias": True, "lm_head_bias": True, "original_max_position_embeddings": 256}


def seeing_everything(model, ids):
    import torch

    result = model(input_ids=ids, attention_mask=torch.zeros(1, 1, ids.numel(), ids.numel()))
    return result.logits if hasattr(result, "logits") else result.last_hidden_state


def looped_twice(model, ids):
    return model(inputs_embeds=model.model(input_ids=ids).last_hidden_state).logits


def with_slopes(tensors):
    import torch

    tensors["lm_head.weight"] = tensors["transformer.wte.weight"]
    return tensors | {
        "transformer.relative_pe.slopes": torch.tensor([[0.25], [0.0625], [2**-6], [2**-8]])
    }


def twin(name, model, config=None, settings=None, removed=(), **fields):
    """transformers' `model` with that config, saved as the class `name` with those settings."""
    model_class = model if model.endswith("Model") else f"{model}ForCausalLM"
    edit = as_class(name, *removed, **settings or {})
    return Case(name, model_class, config or {}, edit_config=edit, **fields)


stand_in = functools.partial(twin, is_stand_in=True)
diffusion = functools.partial(twin, reference=seeing_everything)
UNSCALED = ("rope.scaling.*",)  # the converter writes a factor of 1

CASES = [
    twin("XverseForCausalLM", "Llama", ALL_HEADS),
    *(
        # The converter fails on this class.
        twin(
            name,
            "Llama",
            ALL_HEADS | {"num_hidden_layers": 32},
            converter=False,
            edit_tensors=joining("W_pack", *QKV),
            tolerance=1e-4,
        )
        for name in ("BaichuanForCausalLM", "BaiChuanForCausalLM")
    ),
    twin(
        "BailingMoeForCausalLM",
        "Qwen2Moe",
        {"shared_expert_intermediate_size": 64, "qkv_bias": False},
        LING,
        prepare=open_shared_gates,
        edit_tensors=as_ling,
    ),
    twin("BailingMoeV2ForCausalLM", "Glm4Moe", GLM, LING2, NO_PREDICTION, edit_tensors=as_ling),
    *(
        # The converter subtracts their mean from the router's biases, which changes no choice.
        twin(
            name,
            "Glm4Moe",
            GLM | {"partial_rotary_factor": 1.0},
            LING2,
            NO_PREDICTION,
            edit_tensors=as_ling,
            differs=("*.exp_probs_b.bias",),
        )
        for name in ("SarvamMoEForCausalLM", "modeling_sarvam_moe.SarvamMoEForCausalLM")
    ),
    twin(
        "CodeShellForCausalLM",
        "Starcoder2",
        {"intermediate_size": 256, "tie_word_embeddings": False},
        GPT2_SIZES | {"num_query_groups": 2},
        LLAMA_SIZES,
        edit_tensors=chained(joining("c_attn", *QKV), as_gpt2),
        tolerance=GELU,
        differs=UNSCALED,
    ),
    # The converter loses the matrices for images.
    twin(
        "CogVLMForCausalLM",
        "Llama",
        ALL_HEADS,
        converter=False,
        edit_tensors=as_cogvlm,
    ),
    twin(
        "OpenELMForCausalLM",
        "Qwen3",
        {"tie_word_embeddings": True},
        OPENELM,
        LLAMA_SIZES,
        edit_tensors=as_openelm,
    ),
    twin("PanguEmbeddedForCausalLM", "Llama", {"attention_bias": True}),
    twin("NanbeigeForCausalLM", "Llama", {}, {"num_loops": 2}, reference=looped_twice),
    diffusion("DreamModel", "Qwen2", {}, MASKED),
    diffusion("RND1", "Qwen3Moe", NORMALIZED, MASKED),
    diffusion("LLaDAModelLM", "Llama", {}, LLADA | MASKED, LLAMA_SIZES, edit_tensors=as_llada),
    *(
        diffusion(name, "Qwen3Moe", {}, {"expert_intermediate_size": 32}, ["moe_intermediate_size"])
        for name in ("LLaDAMoEModel", "LLaDAMoEModelLM")
    ),
    diffusion("LlamaBidirectionalModel", "LlamaModel", output="embeddings"),
    stand_in(
        "ArcticForCausalLM",
        "Mixtral",
        {},
        {"parallel_attn_mlp_res": True},
        edit_tensors=adding(ARCTIC),
    ),
    stand_in(
        "GrokForCausalLM",
        "Mixtral",
        {"hidden_act": "gelu"},
        {"embedding_multiplier_scale": 8.0, "output_multiplier_scale": 0.5},
        edit_tensors=as_grok,
    ),
    *(
        stand_in(
            name,
            "Qwen3Moe",
            NORMALIZED | {"head_dim": 16},
            edit_tensors=adding(PAIRED_EXPERTS),
        )
        for name in ("GroveMoeForCausalLM", "modeling_grove_moe.GroveMoeForCausalLM")
    ),
    stand_in(
        "GPTRefactForCausalLM",
        "Llama",
        {"num_key_value_heads": 1, "intermediate_size": 256},
        GPT2_SIZES,
        (*LLAMA_SIZES, "rms_norm_eps"),
        edit_tensors=chained(
            joining("kv", "k_proj", "v_proj"),
            joining("gate_up_proj", "gate_proj", "up_proj"),
            renaming(("q_proj", "q")),
            as_gpt2,
        ),
    ),
    stand_in(
        "JAISLMHeadModel",
        "GPT2LMHeadModel",
        {},
        JAIS,
        flags=("--no-lazy",),
        edit_tensors=chained(
            dropping("wpe"),
            adding(
                {"c_fc2.weight": (64, 256), "c_fc2.bias": (256,)}, prefix="transformer.h.#.mlp."
            ),
            with_slopes,
        ),
    ),
    stand_in("MaincoderForCausalLM", "Qwen3"),
    stand_in(
        "PLMForCausalLM",
        "Youtu",
        LATENT | {"q_lora_rank": None},
        {"hidden_act": "relu2"},
        edit_tensors=dropping("gate_proj"),
    ),
    stand_in(
        "SmallThinkerForCausalLM",
        "Mixtral",
        {},
        SMALLTHINKER,
        edit_tensors=renaming(
            ("moe.gate", "moe.primary_router"), ("w1", "gate"), ("w2", "down"), ("w3", "up")
        ),
    ),
    stand_in("TalkieForCausalLM", "Llama", ALL_HEADS, edit_tensors=as_talkie),
    stand_in(
        "MapleForCausalLM",
        "Qwen3Moe",
        NORMALIZED,
        ALTERNATING | {"num_experts": 4, "nope_on_global_attention": True},
    ),
    stand_in(
        "Spark2_5ForCausalLM",
        "Llama",
        {},
        SPARK,
        edit_tensors=chained(
            joining("q_k_v_proj", *QKV), adding({"self_attn.g_proj.weight": (4, 64)})
        ),
    ),
    *(
        stand_in(
            name,
            "BertModel",
            {},
            {"position_embedding_type": "alibi", "feed_forward_type": "geglu"},
            edit_tensors=as_jina,
            tokenizer=write_wordpiece,
            output="embeddings",
        )
        for name in ("JinaBertModel", "JinaBertForMaskedLM")
    ),
    # llama.cpp does not compute this model as transformers does.
    stand_in("PhiMoEForCausalLM", "Phimoe", PHI_MOE, flags=("--accept-differences",)),
]
