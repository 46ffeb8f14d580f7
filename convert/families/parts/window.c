// The runtime knows which layers are local from a period: the last layer of each period sees the
// whole text, and the others see a window.
#include "convert/families/parts/parts.h"

static const struct definition terms[] = {
    // The period that the runtime assumes for the family.
    {"usual_period", "2"},
    {"is_local", "layer_types ? layer_types[layer] == 'sliding_attention' : "
                 "(layer + 1) % (sliding_window_pattern ?? usual_period) != 0"},
    {"period",
     "find(each_layer(is_local), false) + 1 ?? (layers < usual_period ? usual_period : 0)"},
    {"has_window", "sliding_window && period != 1"},
    {"written_period", "@attention.sliding_window_pattern ?? usual_period"},
    {"runs_local", "written_period == 0 || (layer + 1) % written_period != 0"},
    {"ignored_window", "null"},
    {"local_rope", "rope_scaling.sliding_attention ?? rope_parameters.sliding_attention"},
    {0},
};

static const struct key_rule keys[] = {
    {"attention.sliding_window", VALUE_U32, "has_window ? sliding_window : null"},
    {"attention.sliding_window_pattern", VALUE_U32,
     "has_window && period != usual_period ? period : null"},
    {"rope.freq_base_swa", VALUE_F32, "local_rope.rope_theta ?? rope_local_base_freq"},
    {0},
};

static const struct limit limits[] = {
    {"layer_types", "!has_window || all(each_layer(is_local == runs_local))",
     "llama.cpp needs the layers with full attention to come at even steps"},
    {"local_rope.rope_type", "(local_rope.rope_type ?? 'default') == 'default'",
     "llama.cpp does not scale the positions of local layers on their own"},
    {0},
};

const struct family window_part = {
    .extends = {&model_part},
    .terms = terms,
    .keys = keys,
    .limits = limits,
};
