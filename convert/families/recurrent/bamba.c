#include "convert/families/parts/parts.h"

static const struct definition defaults[] = {
    {"state_size", "mamba_d_state ?? 256"},
    {"mamba_n_heads", "128"},
    {"rms_norm_eps", "1e-5"},
    {0},
};

static const struct definition terms[] = {
    {"has_attention", "kv_heads > 0"},
    {"permutes_rope", "true"},
    {"rope_fraction", "rope.partial_rotary_factor ?? 0.5"},
    {"bias_of_attention_output", BIAS_OPTIONAL},
    {"bias_of_ffn", BIAS_OPTIONAL},
    {0},
};

static const struct key_rule keys[] = {
    {"attention.head_count_kv", VALUE_U32,
     "each_layer(layer in (attn_layer_indices ?? []) ? num_key_value_heads ?? heads : 0)"},
    {"vocab_size", VALUE_U32, "vocab_size"},
    {"rope.scaling.finetuned", VALUE_BOOL, "true"},
    {0},
};

static const struct limit limits[] = {
    {"attn_layer_indices", "sum(each_layer(has_attention)) > 0 && sum(each_layer(has_mixer)) > 0",
     "llama.cpp needs this family to have both attention and Mamba layers"},
    {0},
};

static const struct rename renames[] = {
    {".feed_forward.", ".mlp."},
    {".pre_ff_layernorm.", ".post_attention_layernorm."},
    {"^final_layernorm.", "norm."},
    {0},
};

const struct family bamba_family = {
    .title = "Bamba",
    .architecture = "granitehybrid",
    .classes = "BambaForCausalLM",
    .model_types = "bamba",
    .extends = {&decoder_part, &mamba2_part},
    .defaults = defaults,
    .terms = terms,
    .keys = keys,
    .limits = limits,
    .renames = renames,
};
