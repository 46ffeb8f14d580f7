#include "convert/families/parts/parts.h"

extern const struct family glm4_moe_family;

static const struct definition defaults[] = {
    {"partial_rotary_factor", "1"},
    {"first_k_dense_replace", "0"},
    {"rope_theta", "1e6"},
    {"head_dim", "128"},
    {0},
};

// No layer is dense, so a config need not give their width.
static const struct key_rule keys[] = {
    {"feed_forward_length", VALUE_U32, "intermediate_size"},
    {0},
};

const struct family solar_open_family = {
    .title = "Solar Open",
    .architecture = "glm4moe",
    .classes = "SolarOpenForCausalLM",
    .model_types = "solar_open",
    .extends = {&glm4_moe_family},
    .defaults = defaults,
    .keys = keys,
};
