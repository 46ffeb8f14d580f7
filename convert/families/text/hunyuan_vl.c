#include "convert/families/parts/parts.h"

extern const struct family hunyuan_family;

static const struct definition terms[] = {
    {"rope_type", "rope.type == 'xdrope' || rope.rope_type == 'xdrope' ? 'dynamic' : "
                  "rope.rope_type ?? rope.type ?? 'default'"},
    {"usual_sections", "rope.xdrope_section"},
    {0},
};

static const struct drop drops[] = {
    {"vit.*", .is_tower = true},
    {0},
};

const struct family hunyuan_vl_family = {
    .title = "Hunyuan-VL and HunyuanOCR",
    .architecture = "hunyuan_vl",
    .classes = "HunYuanVLForConditionalGeneration",
    .model_types = "hunyuan_vl hunyuan_vl_text",
    .extends = {&hunyuan_family, &multi_rope_part},
    .terms = terms,
    .drops = drops,
};
