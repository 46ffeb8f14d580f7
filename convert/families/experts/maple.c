// Only the local layers have rotary positions.
#include "convert/families/parts/parts.h"

static const struct key_rule keys[] = {
    {"feed_forward_length", VALUE_U32, "intermediate_size"},
    {"vocab_size", VALUE_U32, "vocab_size"},
    {"rope.dimension_count", VALUE_U32, "head_size * rope_fraction // 1"},
    {"swiglu_clamp_exp", VALUE_F32, "each_layer(7)", .required = true},
    {0},
};

static const struct limit limits[] = {
    {"nope_on_global_attention", "nope_on_global_attention",
     "llama.cpp has rope only in the local layers"},
    {"norm_topk_prob", "norm_topk_prob ?? true",
     "llama.cpp always normalizes this family's expert weights"},
    {0},
};

static const struct rename renames[] = {
    {"^word_embeddings.", "embed_tokens."},
    {0},
};

const struct family maple_family = {
    .title = "Maple",
    .architecture = "maple",
    .classes = "MapleForCausalLM",
    .model_types = "maple",
    .extends = {&decoder_part, &qk_norm_part, &window_list_part, &experts_part, &own_head_part},
    .keys = keys,
    .limits = limits,
    .renames = renames,
};
