#include "convert/families/parts/parts.h"

extern const struct family qwen2_family;

static const struct definition defaults[] = {
    {"vocab_size", "152064"},    {"hidden_size", "8192"},       {"intermediate_size", "29568"},
    {"num_hidden_layers", "80"}, {"num_attention_heads", "64"}, {"num_key_value_heads", "8"},
    {"rms_norm_eps", "1e-5"},    {"rope_theta", "1e6"},         {0},
};

static const struct definition terms[] = {
    {"usual_sections", "[16, 24, 24]"},
    {0},
};

const struct family qwen2_vl_family = {
    .title = "Qwen2-VL and 2.5-VL",
    .architecture = "qwen2vl",
    .classes = "Qwen2VLForConditionalGeneration Qwen2VLModel Qwen2_5_VLForConditionalGeneration "
               "Qwen2_5_VLModel",
    .model_types = "qwen2_vl qwen2_vl_text qwen2_5_vl qwen2_5_vl_text",
    .extends = {&qwen2_family, &multi_rope_part},
    .defaults = defaults,
    .terms = terms,
};
