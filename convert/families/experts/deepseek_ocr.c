// DeepSeek's experts, with plain attention.
#include "convert/families/parts/parts.h"

static const struct definition defaults[] = {
    {"scoring_func", "'softmax'"},
    {"routed_scaling_factor", "1"},
    {0},
};

static const struct definition terms[] = {
    {"section", "null"},
    {0},
};

static const struct key_rule keys[] = {
    {"vocab_size", VALUE_U32, "vocab_size"},
    {"attention.sliding_window", VALUE_U32, "sliding_window_size ?? sliding_window"},
    {0},
};

static const struct limit limits[] = {
    {"num_key_value_heads", "kv_heads == heads", "llama.cpp needs as many as there are heads"},
    {0},
};

static const struct drop drops[] = {
    {"sam_model.*", .is_tower = true},
    {"view_seperator", .is_tower = true},
    {0},
};

const struct family deepseek_ocr_family = {
    .title = "DeepSeek-OCR",
    .architecture = "deepseek2-ocr",
    .classes = "DeepseekOCRForCausalLM UnlimitedOCRForCausalLM",
    .extends = {&decoder_part, &routing_part, &square_attention_part, &whole_rope_part},
    .defaults = defaults,
    .terms = terms,
    .keys = keys,
    .limits = limits,
    .drops = drops,
};
