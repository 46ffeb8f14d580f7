#include "convert/families/parts/parts.h"

extern const struct family minicpm_v47_family;
extern const struct family qwen3_5_moe_family;

const struct family minicpm_v47_moe_family = {
    .title = "MiniCPM-V 4.7 MoE",
    .architecture = "qwen35moe",
    .classes = "MiniCPMV4_7ForConditionalGeneration",
    .model_types = "minicpmv4_7",
    .when = "model_type == 'qwen3_5_moe_text'",
    .extends = {&minicpm_v47_family, &qwen3_5_moe_family},
};
