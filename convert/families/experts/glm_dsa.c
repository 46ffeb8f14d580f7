#include "convert/families/parts/parts.h"

extern const struct family deepseek3_family;

static const struct definition defaults[] = {
    {"rms_norm_eps", "1e-5"},
    {"n_group", "1"},
    {"topk_group", "1"},
    {0},
};

static const struct definition terms[] = {
    {"indexes",
     "indexer_types ? indexer_types[index] == 'full' : has('layers.$.self_attn.indexer.wk') || "
     "max(index + 1 - (index_skip_topk_offset ?? 2), 0) % (index_topk_freq || 1) == 0"},
    {0},
};

static const struct key_rule keys[] = {
    {"attention.indexer.types", VALUE_BOOL, "each(num_hidden_layers, indexes)"},
    {0},
};

const struct family glm_dsa_family = {
    .title = "GLM-5",
    .architecture = "glm-dsa",
    .classes = "GlmMoeDsaForCausalLM",
    .model_types = "glm_moe_dsa",
    .extends = {&deepseek3_family, &indexer_part},
    .defaults = defaults,
    .terms = terms,
    .keys = keys,
};
