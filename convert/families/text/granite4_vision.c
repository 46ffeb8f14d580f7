// Several projectors feed several layers. They are numbered in the order of those layers, and the
// first feeds the embedding.
#include "convert/families/parts/parts.h"

extern const struct family granite_family;

static const struct definition terms[] = {
    {"fed_layers", "deepstack_layer_map ?? []"},
    {"is_fed", "index in (spatial_target_layers ?? []) || index in each(count(fed_layers), "
               "(fed_layers[index][1] + layers) % layers)"},
    {"deepstack_flags", "each(layers, is_fed)"},
    {0},
};

static const struct key_rule keys[] = {
    {"deepstack_mapping", VALUE_I32,
     "sum(deepstack_flags) ? each_layer((deepstack_flags[layer] && sum(deepstack_flags, layer)) || "
     "-1) : null"},
    {0},
};

static const struct drop drops[] = {
    {"image_*", .is_tower = true},
    {0},
};

const struct family granite4_vision_family = {
    .title = "Granite 4 Vision",
    .architecture = "granite",
    .classes = "Granite4VisionForConditionalGeneration",
    .model_types = "granite4_vision",
    .extends = {&granite_family},
    .terms = terms,
    .keys = keys,
    .drops = drops,
};
