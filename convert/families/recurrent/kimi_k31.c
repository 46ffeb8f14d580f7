#include "convert/families/parts/parts.h"

extern const struct family kimi_k3_family;

static const struct definition defaults[] = {
    {"index_n_heads", "dsa_config.index_num_heads"},
    {"index_head_dim", "dsa_config.index_head_dim"},
    {"index_topk", "dsa_config.index_topk"},
    {0},
};

static const struct key_rule keys[] = {
    {"attention.indexer.types", VALUE_BOOL, "each_layer(layer + 1 in dsa_config.dsa_layers)"},
    {"attention.layer_norm_epsilon", VALUE_F32, "dsa_config.index_norm_eps ?? rms_norm_eps"},
    {0},
};

const struct family kimi_k31_family = {
    .title = "Kimi K3.1",
    .architecture = "kimi-k31",
    .classes = "KimiK31ForConditionalGeneration",
    .extends = {&kimi_k3_family, &indexer_part},
    .defaults = defaults,
    .keys = keys,
};
