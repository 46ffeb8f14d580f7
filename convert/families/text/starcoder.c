#include "convert/families/parts/parts.h"

extern const struct family gpt2_family;

static const struct definition defaults[] = {
    {"multi_query", "true"},
    {0},
};

static const struct definition terms[] = {
    {"num_key_value_heads", "multi_query ? 1 : num_attention_heads"},
    {0},
};

static const struct tensor_rule tensors[] = {
    {"blk.#.attn_qkv", "h.#.attn.c_attn", "ungrouped", .bias = BIAS_REQUIRED},
    {"blk.#.attn_output", "h.#.attn.c_proj", .bias = BIAS_REQUIRED},
    {"blk.#.ffn_up", "h.#.mlp.c_fc", .bias = BIAS_REQUIRED},
    {"blk.#.ffn_down", "h.#.mlp.c_proj", .bias = BIAS_REQUIRED},
    {0},
};

const struct family starcoder_family = {
    .title = "StarCoder",
    .architecture = "starcoder",
    .classes = "GPTBigCodeForCausalLM",
    .model_types = "gpt_bigcode",
    .extends = {&gpt2_family, &grouped_qkv_part},
    .defaults = defaults,
    .terms = terms,
    .tensors = tensors,
};
