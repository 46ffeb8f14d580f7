#include "convert/families/parts/parts.h"

static const struct definition defaults[] = {
    {"scoring_func", "'softmax'"},
    {"routed_scaling_factor", "1"},
    {0},
};

static const struct definition terms[] = {
    {"permutes_rope", "true"},
    {0},
};

static const struct key_rule keys[] = {
    {"rope.dimension_count", VALUE_U32, "head_size"},
    {"vocab_size", VALUE_U32, "vocab_size"},
    {0},
};

static const struct limit limits[] = {
    {"first_k_dense_replace", "dense_layers == 0",
     "llama.cpp has experts in every layer of this family"},
    {"norm_head", "!norm_head", "the head would have to be normalized, which is not supported"},
    {0},
};

static const struct rename renames[] = {
    {"^word_embeddings.", "embed_tokens."},
    {".attention.query_key_value.", ".self_attn.qkv_proj."},
    {".attention.dense.", ".self_attn.o_proj."},
    {0},
};

const struct family ling_family = {
    .title = "Ling",
    .architecture = "bailingmoe",
    .classes = "BailingMoeForCausalLM",
    .model_types = "bailing_moe",
    .extends = {&decoder_part, &packed_qkv_part, &routing_part, &own_head_part, &whole_rope_part},
    .defaults = defaults,
    .terms = terms,
    .keys = keys,
    .limits = limits,
    .renames = renames,
};
