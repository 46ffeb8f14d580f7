#include "convert/families/parts/parts.h"

static const struct definition terms[] = {
    {"is_local", "layer_types ? layer_types[layer] != 'full_attention' : (layer + 1) % "
                 "(sliding_window_pattern ?? usual_period) != 0"},
    {"has_window", "sliding_window && sum(each_layer(is_local)) > 0"},
    {0},
};

static const struct key_rule keys[] = {
    {"attention.sliding_window", VALUE_U32, "sliding_window", .required = true},
    {"attention.sliding_window_pattern", VALUE_BOOL, "each_layer(is_local)"},
    {0},
};

static const struct limit limits[] = {
    {"layer_types", "!layer_types || count(layer_types) >= main_layers",
     "there must be one for each layer"},
    {0},
};

const struct family window_list_part = {
    .extends = {&window_part},
    .terms = terms,
    .keys = keys,
    .limits = limits,
};
