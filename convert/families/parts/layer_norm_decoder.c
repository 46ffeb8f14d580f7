#include "convert/families/parts/parts.h"

static const struct key_rule keys[] = {
    {"attention.layer_norm_rms_epsilon", VALUE_F32, "null"},
    {0},
};

const struct family layer_norm_decoder_part = {
    .extends = {&decoder_part, &layer_norm_part},
    .keys = keys,
};
