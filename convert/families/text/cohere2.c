// Only the local layers have rotary positions.
#include "convert/families/parts/parts.h"

extern const struct family cohere_family;

static const struct definition defaults[] = {
    {"rope_theta", "10000"},
    {"sliding_window", "4096"},
    {0},
};

static const struct definition terms[] = {
    {"has_qk_norm", "false"},
    {"usual_period", "4"},
    {0},
};

static const struct key_rule keys[] = {
    {"context_length", VALUE_U32, "max_position_embeddings", .required = true},
    {"logit_scale", VALUE_F32, "logit_scale", .required = true},
    {"attention.sliding_window", VALUE_U32, "sliding_window", .required = true},
    {"attention.sliding_window_pattern", VALUE_U32, "period != usual_period ? period : null"},
    {"rope.dimension_count", VALUE_U32, "head_size"},
    {"vocab_size", VALUE_U32, "vocab_size"},
    {0},
};

const struct family cohere2_family = {
    .title = "Command R7B, Command A",
    .architecture = "cohere2",
    .classes = "Cohere2ForCausalLM",
    .model_types = "cohere2",
    .extends = {&cohere_family, &window_part},
    .defaults = defaults,
    .terms = terms,
    .keys = keys,
};
