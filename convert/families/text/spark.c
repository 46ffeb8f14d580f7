#include "convert/families/parts/parts.h"

static const struct definition terms[] = {
    {"activations", "['gelu']"},
    {0},
};

static const struct key_rule keys[] = {
    {"vocab_size", VALUE_U32, "vocab_size"},
    {"rope.dimension_count", VALUE_U32, "head_size * rope_fraction // 1"},
    {"rope.dimension_count_swa", VALUE_U32,
     "head_size * (local_rope.partial_rotary_factor ?? 1) // 1"},
    {0},
};

static const struct tensor_rule tensors[] = {
    {"token_embd", "embed_tokens|embedding"},
    {"blk.#.attn_qkv", "layers.#.self_attn.q_k_v_proj"},
    {"blk.#.attn_gate", "layers.#.self_attn.g_proj", .shape = "heads, width"},
    {"blk.#.attn_output", "layers.#.self_attn.o_proj|layers.#.self_attn.out_proj"},
    {0},
};

static const struct limit limits[] = {
    {"gate_attn_act_mode", "gate_attn_act_mode == 'sigmoid' && headwise_attn_output_gate",
     "llama.cpp gates each head by a sigmoid"},
    {0},
};

const struct family spark_family = {
    .title = "Spark 2.5",
    .architecture = "spark2_5",
    .classes = "Spark2_5ForCausalLM",
    .model_types = "spark2_5",
    .extends = {&decoder_part, &fused_qkv_part, &window_list_part},
    .terms = terms,
    .keys = keys,
    .tensors = tensors,
    .limits = limits,
};
