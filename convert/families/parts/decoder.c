#include "convert/families/parts/parts.h"

static const struct definition defaults[] = {
    {"rms_norm_eps", "1e-6"},
    {0},
};

static const struct definition terms[] = {
    // The window that transformers applies and the runtime does not; null if there is none.
    {"ignored_window", "@attention.sliding_window || use_sliding_window == false || "
                       "max_window_layers >= layers ? null : sliding_window"},
    {"exact_context", "ignored_window"},
    {"inexact_reason", "'ignores the sliding_window of this family'"},
    {0},
};

const struct family decoder_part = {
    .extends = {&text_part, &rms_norm_part, &attention_part, &rope_part, &gated_ffn_part},
    .defaults = defaults,
    .terms = terms,
};
