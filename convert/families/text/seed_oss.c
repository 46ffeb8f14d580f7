#include "convert/families/parts/parts.h"

static const struct definition defaults[] = {
    {"head_dim", "128"},
    {"num_key_value_heads", "8"},
    {0},
};

// The same norm, under another name.
static const struct tensor_rule tensors[] = {
    {"blk.#.ffn_norm", .when = "false"},
    {"blk.#.post_attention_norm", "layers.#.post_attention_layernorm"},
    {0},
};

const struct family seed_oss_family = {
    .title = "Seed-OSS",
    .architecture = "seed_oss",
    .classes = "SeedOssForCausalLM",
    .model_types = "seed_oss",
    .extends = {&decoder_part, &whole_rope_part},
    .defaults = defaults,
    .tensors = tensors,
};
