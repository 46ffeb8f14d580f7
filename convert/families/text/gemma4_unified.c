#include "convert/families/parts/parts.h"

extern const struct family gemma4_family;

static const struct definition defaults[] = {
    {"hidden_size_per_layer_input", "0"},
    {"sliding_window", "1024"},
    {0},
};

static const struct key_rule keys[] = {
    {"tokenizer.ggml.suppress_tokens", VALUE_I32,
     "listed(file('generation_config.json').suppress_tokens)"},
    {0},
};

const struct family gemma4_unified_family = {
    .title = "Gemma 4 12B",
    .architecture = "gemma4",
    .classes = "Gemma4UnifiedForConditionalGeneration Gemma4UnifiedForCausalLM",
    .model_types = "gemma4_unified gemma4_unified_text",
    .extends = {&gemma4_family},
    .defaults = defaults,
    .keys = keys,
};
