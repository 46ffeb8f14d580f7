#include "convert/families/parts/parts.h"

extern const struct family hunyuan_family;

static const struct definition terms[] = {
    {"shared_width", "@expert_shared_feed_forward_length ?? ffn_width"},
    {0},
};

// The releases repeat some settings for each layer.
static const struct key_rule keys[] = {
    {"expert_used_count", VALUE_U32, "moe_topk[0] ?? moe_topk", .required = true},
    {"expert_feed_forward_length", VALUE_U32,
     "moe_intermediate_size[0] ?? moe_intermediate_size ?? intermediate_size", .required = true},
    {"expert_shared_feed_forward_length", VALUE_U32, "intermediate_size"},
    {"expert_shared_count", VALUE_U32, "num_shared_expert[0] ?? num_shared_expert"},
    {0},
};

static const struct limit limits[] = {
    {"moe_topk", "all(each_layer((moe_topk[layer] ?? moe_topk) == (moe_topk[0] ?? moe_topk)))",
     "llama.cpp uses as many experts in each layer"},
    {0},
};

static const struct rename renames[] = {
    {".mlp.gate.wg.", ".mlp.gate."},
    {".shared_mlp.", ".shared_experts."},
    {0},
};

const struct family hunyuan_moe_family = {
    .title = "Hunyuan A13B",
    .architecture = "hunyuan-moe",
    .classes = "HunYuanMoEV1ForCausalLM",
    .model_types = "hunyuan_v1_moe",
    .extends = {&hunyuan_family, &shared_experts_part},
    .terms = terms,
    .keys = keys,
    .limits = limits,
    .renames = renames,
};
