#include "convert/families/parts/parts.h"

static const struct definition defaults[] = {
    {"swiglu_limit", "10"},
    {0},
};

static const struct key_rule keys[] = {
    {"swiglu_clamp_exp", VALUE_F32, "swiglu_limit ? each_layer(swiglu_limit) : null"},
    {"swiglu_clamp_shexp", VALUE_F32, "swiglu_limit ? each_layer(swiglu_limit) : null"},
    {0},
};

const struct family clamped_experts_part = {
    .defaults = defaults,
    .keys = keys,
};
