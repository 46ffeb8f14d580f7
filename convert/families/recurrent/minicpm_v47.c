#include "convert/families/parts/parts.h"

extern const struct family minicpm_v_family;

static const struct key_rule keys[] = {
    {"rope.section_order", VALUE_STRING, "'zyxt'"},
    {0},
};

const struct family minicpm_v47_family = {
    .title = "MiniCPM-V 4.7",
    .architecture = "qwen35",
    .classes = "MiniCPMV4_7ForConditionalGeneration",
    .model_types = "minicpmv4_7",
    .extends = {&minicpm_v_family},
    .keys = keys,
};
