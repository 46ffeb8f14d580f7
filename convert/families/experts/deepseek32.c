#include "convert/families/parts/parts.h"

extern const struct family deepseek3_family;

const struct family deepseek32_family = {
    .title = "DeepSeek V3.2",
    .architecture = "deepseek32",
    .classes = "DeepseekV32ForCausalLM",
    .model_types = "deepseek_v32",
    .extends = {&deepseek3_family, &indexer_part},
};
