#include "convert/families/parts/parts.h"

static const struct definition defaults[] = {
    {"rms_norm_eps", "1e-5"},
    {0},
};

static const struct definition terms[] = {
    {"bias_of_qkv", "null"},
    {0},
};

// These norms span all heads.
static const struct tensor_rule tensors[] = {
    {"blk.#.attn_q_norm", "layers.#.self_attn.q_norm", .shape = "query_rows"},
    {"blk.#.attn_k_norm", "layers.#.self_attn.k_norm", .shape = "key_rows"},
    {0},
};

const struct family olmo2_family = {
    .title = "OLMo 2",
    .architecture = "olmo2",
    .classes = "Olmo2ForCausalLM",
    .model_types = "olmo2",
    .extends = {&decoder_part, &post_norms_part, &own_head_part, &square_attention_part,
                &whole_rope_part},
    .defaults = defaults,
    .terms = terms,
    .tensors = tensors,
};
