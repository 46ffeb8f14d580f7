#include "convert/families/parts/parts.h"

static const struct definition terms[] = {
    {"shifts_logits", "true"},
    {0},
};

static const struct key_rule keys[] = {
    {"attention.causal", VALUE_BOOL, "false"},
    {"diffusion.shift_logits", VALUE_BOOL, "shifts_logits ? null : false"},
    {"tokenizer.ggml.mask_token_id", VALUE_U32, "mask_token_id"},
    {0},
};

const struct family diffusion_part = {
    .terms = terms,
    .keys = keys,
};
