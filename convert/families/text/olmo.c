#include "convert/families/parts/parts.h"

static const struct definition terms[] = {
    {"permutes_rope", "true"},
    {0},
};

static const struct key_rule keys[] = {
    {"attention.clamp_kqv", VALUE_F32, "clip_qkv"},
    {0},
};

// Its norms have no weights.
static const struct tensor_rule tensors[] = {
    {"output_norm", .when = "false"},
    {"blk.#.attn_norm", .when = "false"},
    {"blk.#.ffn_norm", .when = "false"},
    {0},
};

const struct family olmo_family = {
    .title = "OLMo",
    .architecture = "olmo",
    .classes = "OlmoForCausalLM OLMoForCausalLM",
    .model_types = "olmo",
    .extends = {&layer_norm_decoder_part, &square_attention_part, &whole_rope_part},
    .terms = terms,
    .keys = keys,
    .tensors = tensors,
};
