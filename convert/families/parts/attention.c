#include "convert/families/parts/parts.h"

static const struct definition terms[] = {
    // True where the runtime rotates neighbours, and transformers the two halves of a head.
    {"permutes_rope", "false"},
    {"query_steps", "permutes_rope ? rotary(heads, rope_size) : same()"},
    {"key_steps", "permutes_rope ? rotary(kv_heads, rope_size) : same()"},
    {0},
};

static const struct tensor_rule tensors[] = {
    {"blk.#.attn_norm", "layers.#.input_layernorm", "norm_steps", .bias = "bias_of_norms"},
    {"blk.#.attn_q", "layers.#.self_attn.q_proj", "query_steps", "has_attention", "bias_of_qkv"},
    {"blk.#.attn_k", "layers.#.self_attn.k_proj", "key_steps", "has_attention", "bias_of_qkv"},
    {"blk.#.attn_v", "layers.#.self_attn.v_proj", .when = "has_attention", .bias = "bias_of_qkv"},
    {"blk.#.attn_output", "layers.#.self_attn.o_proj", .when = "has_attention",
     .bias = "bias_of_attention_output"},
    {0},
};

static const struct limit limits[] = {
    {"num_key_value_heads", "all(each_layer(!has_attention || !kv_heads || heads % kv_heads == 0))",
     "it must divide the number of heads"},
    {0},
};

const struct family attention_part = {
    .extends = {&model_part},
    .terms = terms,
    .tensors = tensors,
    .limits = limits,
};

static const struct tensor_rule norm_tensors[] = {
    {"blk.#.attn_q_norm", "layers.#.self_attn.q_norm", "norm_steps", "has_attention"},
    {"blk.#.attn_k_norm", "layers.#.self_attn.k_norm", "norm_steps", "has_attention"},
    {0},
};

const struct family qk_norm_part = {.tensors = norm_tensors};

static const struct tensor_rule fused_tensors[] = {
    {"blk.#.attn_q", .when = "false"},
    {"blk.#.attn_k", .when = "false"},
    {"blk.#.attn_v", .when = "false"},
    {0},
};

const struct family fused_qkv_part = {.tensors = fused_tensors};
