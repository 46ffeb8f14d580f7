#include "convert/families/parts/parts.h"

extern const struct family qwen3_5_family;

static const struct definition terms[] = {
    {"keeps_predictions", "false"},
    {0},
};

static const struct drop drops[] = {
    {"merger.*", .is_tower = true},
    {0},
};

const struct family minicpm_v_family = {
    .title = "MiniCPM-V 4.6 and MiniCPM OCR",
    .architecture = "qwen35",
    .classes = "MiniCPMV4_6ForConditionalGeneration MiniCPMOcrForConditionalGeneration",
    .model_types = "minicpmv4_6",
    .extends = {&qwen3_5_family},
    .terms = terms,
    .drops = drops,
};
