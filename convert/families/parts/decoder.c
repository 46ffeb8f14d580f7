#include "convert/families/parts/parts.h"

static const struct definition defaults[] = {
    {"rms_norm_eps", "1e-6"},
    {0},
};

static const struct definition terms[] = {
    // The window that transformers applies and the runtime does not; null if there is none.
    {"ignored_window",
     "@attention.sliding_window || use_sliding_window == false ? null : sliding_window"},
    {0},
};

static const struct limit limits[] = {
    {"sliding_window", "!ignored_window || ignored_window >= @context_length",
     "llama.cpp runs this family without a window, so results differ on longer texts",
     .only_warns = true},
    {0},
};

const struct family decoder_part = {
    .extends = {&text_part, &rms_norm_part, &attention_part, &rope_part, &gated_ffn_part},
    .defaults = defaults,
    .terms = terms,
    .limits = limits,
};
