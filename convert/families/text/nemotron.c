#include "convert/families/parts/parts.h"

static const struct definition defaults[] = {
    {"partial_rotary_factor", "rope_percent ?? 0.5"},
    {0},
};

static const struct definition terms[] = {
    {"activations", "['relu2']"},
    {"norm_steps", "is_bias() ? same() : add(1)"},
    {"bias_of_attention_output", BIAS_OPTIONAL},
    {"bias_of_ffn", BIAS_OPTIONAL},
    {0},
};

static const struct key_rule keys[] = {
    {"vocab_size", VALUE_U32, "vocab_size"},
    {0},
};

const struct family nemotron_family = {
    .title = "Nemotron-4, Minitron",
    .architecture = "nemotron",
    .classes = "NemotronForCausalLM",
    .model_types = "nemotron",
    .extends = {&layer_norm_decoder_part, &plain_ffn_part, &own_head_part, &square_attention_part},
    .defaults = defaults,
    .terms = terms,
    .keys = keys,
};
