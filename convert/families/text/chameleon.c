// Each head has a layer norm of its own for queries and keys.
#include "convert/families/parts/parts.h"

static const struct definition defaults[] = {
    {"rms_norm_eps", "1e-5"},
    {0},
};

static const struct definition terms[] = {
    {"permutes_rope", "true"},
    {"interleaved", "split(1, 2) | swap(1, 2) | merge(1)"},
    {0},
};

static const struct key_rule keys[] = {
    {"swin_norm", VALUE_BOOL, "swin_norm ?? false"},
    {0},
};

static const struct tensor_rule tensors[] = {
    {"blk.#.attn_q_norm", "layers.#.self_attn.q_norm", "interleaved", .shape = "heads, key_size"},
    {"blk.#.attn_q_norm.bias", "layers.#.self_attn.q_norm.bias", "interleaved",
     .shape = "heads, key_size"},
    {"blk.#.attn_k_norm", "layers.#.self_attn.k_norm", "interleaved",
     .shape = "kv_heads, key_size"},
    {"blk.#.attn_k_norm.bias", "layers.#.self_attn.k_norm.bias", "interleaved",
     .shape = "kv_heads, key_size"},
    {0},
};

static const struct limit limits[] = {
    {"vocab_size", "vocabulary >= 8196",
     "llama.cpp takes the tokens from 4 to 8195 to be those of images"},
    {0},
};

static const struct drop drops[] = {
    {"vqmodel.*", .is_tower = true},
    {0},
};

const struct family chameleon_family = {
    .title = "Chameleon",
    .architecture = "chameleon",
    .classes = "ChameleonForConditionalGeneration ChameleonForCausalLM",
    .model_types = "chameleon",
    .extends = {&decoder_part, &square_attention_part, &whole_rope_part},
    .defaults = defaults,
    .terms = terms,
    .keys = keys,
    .tensors = tensors,
    .limits = limits,
    .drops = drops,
};
