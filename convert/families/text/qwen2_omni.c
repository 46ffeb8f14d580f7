#include "convert/families/parts/parts.h"

extern const struct family qwen2_vl_family;

const struct family qwen2_omni_family = {
    .title = "Qwen2.5-Omni",
    .architecture = "qwen2vl",
    .classes = "Qwen2_5OmniModel Qwen2_5OmniForConditionalGeneration",
    .model_types = "qwen2_5_omni",
    .extends = {&qwen2_vl_family, &talker_part},
};
