#include "convert/families/parts/parts.h"

static const struct definition terms[] = {
    {"permutes_rope", "true"},
    {0},
};

static const struct key_rule keys[] = {
    {"rope.dimension_count", VALUE_U32, "head_size"},
    {"tensor_data_layout", VALUE_STRING, "'Meta AI original pth'"},
    {0},
};

const struct family xverse_family = {
    .title = "XVERSE",
    .architecture = "xverse",
    .classes = "XverseForCausalLM",
    .model_types = "xverse",
    .extends = {&decoder_part, &square_attention_part, &whole_rope_part, &own_head_part},
    .terms = terms,
    .keys = keys,
};
