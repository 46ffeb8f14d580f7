#include "convert/families/parts/parts.h"

static const struct key_rule rms_keys[] = {
    {"attention.layer_norm_rms_epsilon", VALUE_F32, "rms_norm_eps", .required = true},
    {0},
};

const struct family rms_norm_part = {.keys = rms_keys};

static const struct definition layer_terms[] = {
    {"bias_of_norms", BIAS_REQUIRED},
    {0},
};

static const struct key_rule layer_keys[] = {
    {"attention.layer_norm_epsilon", VALUE_F32,
     "layer_norm_eps ?? layer_norm_epsilon ?? norm_epsilon ?? norm_eps ?? 1e-5", .required = true},
    {0},
};

const struct family layer_norm_part = {
    .extends = {&model_part},
    .terms = layer_terms,
    .keys = layer_keys,
};
