#include "convert/families/parts/parts.h"

extern const struct family lfm3_family;

static const struct drop drops[] = {
    {"encoder.*", .is_tower = true},
    {"mlp.*", .is_tower = true},
    {"codebook_embedding.*", .is_tower = true},
    {"depth*", .is_tower = true},
    {"mask_embedding*", .is_tower = true},
    {0},
};

static const struct rename renames[] = {
    {"^lfm.", ""},
    {0},
};

const struct family lfm3_omni_family = {
    .title = "LFM3 Omni",
    .architecture = "lfm3",
    .classes = "Lfm3OmniForConditionalGeneration",
    .model_types = "lfm3_omni",
    .extends = {&lfm3_family},
    .drops = drops,
    .renames = renames,
};
