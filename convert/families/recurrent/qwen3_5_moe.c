#include "convert/families/parts/parts.h"

extern const struct family qwen3_5_family;

static const struct definition terms[] = {
    {"runs_fused_experts", "true"},
    {0},
};

static const struct key_rule keys[] = {
    {"feed_forward_length", VALUE_U32, "intermediate_size"},
    {"expert_shared_feed_forward_length", VALUE_U32, "shared_expert_intermediate_size"},
    {0},
};

static const struct tensor_rule tensors[] = {
    {"blk.#.ffn_gate_inp_shexp", "layers.#.mlp.shared_expert_gate"},
    {0},
};

const struct family qwen3_5_moe_family = {
    .title = "Qwen3.5 and 3.6 MoE",
    .architecture = "qwen35moe",
    .classes = "Qwen3_5MoeForConditionalGeneration Qwen3_5MoeForCausalLM",
    .model_types = "qwen3_5_moe qwen3_5_moe_text",
    .extends = {&qwen3_5_family, &shared_experts_part},
    .terms = terms,
    .keys = keys,
    .tensors = tensors,
};
