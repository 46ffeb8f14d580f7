#include "convert/families/parts/parts.h"

extern const struct family ernie4_5_family;

static const struct definition terms[] = {
    {"usual_sections", "[16, 24, 24]"},
    {0},
};

static const struct drop drops[] = {
    {"mlp_AR.*", .is_tower = true},
    {0},
};

const struct family paddle_ocr_family = {
    .title = "PaddleOCR-VL",
    .architecture = "paddleocr",
    .classes = "PaddleOCRVLForConditionalGeneration",
    .model_types = "paddleocr_vl paddleocr_vl_text",
    .extends = {&ernie4_5_family, &multi_rope_part},
    .terms = terms,
    .drops = drops,
};
