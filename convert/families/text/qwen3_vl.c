#include "convert/families/parts/parts.h"

extern const struct family qwen3_family;

static const struct definition defaults[] = {
    {"max_position_embeddings", "128000"},
    {"rope_theta", "500000"},
    {0},
};

static const struct definition terms[] = {
    {"usual_sections", "[24, 20, 20]"},
    {0},
};

static const struct key_rule keys[] = {
    {"n_deepstack_layers", VALUE_U32,
     "vision_config ? count(vision_config.deepstack_visual_indexes) ?? 3 : 0"},
    {0},
};

const struct family qwen3_vl_family = {
    .title = "Qwen3-VL",
    .architecture = "qwen3vl",
    .classes = "Qwen3VLForConditionalGeneration Qwen3VLModel",
    .model_types = "qwen3_vl qwen3_vl_text",
    .extends = {&qwen3_family, &multi_rope_part},
    .defaults = defaults,
    .terms = terms,
    .keys = keys,
};
