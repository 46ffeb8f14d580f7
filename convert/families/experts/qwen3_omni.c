#include "convert/families/parts/parts.h"

extern const struct family qwen3_vl_moe_family;

static const struct key_rule keys[] = {
    {"n_deepstack_layers", VALUE_U32, "0"},
    {0},
};

const struct family qwen3_omni_family = {
    .title = "Qwen3-Omni",
    .architecture = "qwen3vlmoe",
    .classes = "Qwen3OmniMoeForConditionalGeneration",
    .model_types = "qwen3_omni_moe",
    .extends = {&qwen3_vl_moe_family, &talker_part},
    .keys = keys,
};
