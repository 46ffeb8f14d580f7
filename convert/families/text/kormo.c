#include "convert/families/parts/parts.h"

extern const struct family qwen2_family;

static const struct rename renames[] = {
    {".pre_attention_layernorm.", ".input_layernorm."},
    {".pre_mlp_layernorm.", ".post_attention_layernorm."},
    {0},
};

const struct family kormo_family = {
    .title = "KORMo",
    .architecture = "qwen2",
    .classes = "KORMoForCausalLM",
    .model_types = "kormo",
    .extends = {&qwen2_family},
    .renames = renames,
};
