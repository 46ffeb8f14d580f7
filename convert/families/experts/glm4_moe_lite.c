#include "convert/families/parts/parts.h"

extern const struct family deepseek3_family;

static const struct definition defaults[] = {
    {"rms_norm_eps", "1e-5"},
    {"routed_scaling_factor", "1.8"},
    {"first_k_dense_replace", "1"},
    {"n_group", "1"},
    {"topk_group", "1"},
    {0},
};

static const struct definition terms[] = {
    {"keeps_predictions", "!option('no_prediction')"},
    {0},
};

const struct family glm4_moe_lite_family = {
    .title = "GLM-4.7 Flash",
    .architecture = "deepseek2",
    .classes = "Glm4MoeLiteForCausalLM",
    .model_types = "glm4_moe_lite",
    .extends = {&deepseek3_family},
    .defaults = defaults,
    .terms = terms,
};
