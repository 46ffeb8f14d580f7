#include "convert/families/parts/parts.h"

static const struct definition defaults[] = {
    {"rms_norm_eps", "1e-5"},
    {"sliding_window", "4096"},
    {0},
};

static const struct definition terms[] = {
    {"rope_types", "['llama3']"},
    {"usual_period", "4"},
    // The period may be spelled out, as in "LLLG".
    {"sliding_window_pattern",
     "count(setting('sliding_window_pattern')) ?? (setting('sliding_window_pattern') || null)"},
    {0},
};

static const struct key_rule keys[] = {
    {"vocab_size", VALUE_U32, "vocab_size"},
    {0},
};

static const struct limit limits[] = {
    // A window also takes the rotary positions from the other layers.
    {"sliding_window", "layers == 64 ? has_window : !sliding_window",
     "llama.cpp runs this family with a window if, and only if, it has 64 layers"},
    {0},
};

const struct family exaone4_family = {
    .title = "EXAONE 4",
    .architecture = "exaone4",
    .classes = "Exaone4ForCausalLM",
    .model_types = "exaone4",
    .extends = {&decoder_part, &qk_norm_part, &post_norms_part, &window_part,
                &square_attention_part, &whole_rope_part},
    .defaults = defaults,
    .terms = terms,
    .keys = keys,
    .limits = limits,
};
