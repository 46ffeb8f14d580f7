// Each layer of experts has sizes of its own.
#include "convert/families/parts/parts.h"

extern const struct family nemotron_h_moe_family;

static const struct definition terms[] = {
    {"pattern", "each(count(block_configs), block_configs[index].block_type)"},
    {"keeps_predictions", "false"},
    {0},
};

static const struct key_rule keys[] = {
    {"block_count", VALUE_U32, "count(block_configs)", .required = true},
    {"feed_forward_length", VALUE_U32,
     "each_layer(block_configs[layer].moe_intermediate_size ?? 0)", .required = true},
    {"expert_feed_forward_length", VALUE_U32, "@feed_forward_length", .required = true},
    {"expert_used_count", VALUE_U32, "each_layer(block_configs[layer].num_experts_per_tok ?? 0)",
     .required = true},
    {0},
};

static const struct limit limits[] = {
    {"num_experts_per_tok",
     "all(each_layer(!has_experts || (@expert_used_count >= 1 && @expert_used_count <= experts)))",
     "it must be from 1 to the number of experts, {experts}"},
    {0},
};

static const struct drop drops[] = {
    {"mtp.*"},
    {0},
};

const struct family nemotron_puzzle_family = {
    .title = "Nemotron 3 Puzzle",
    .architecture = "nemotron_h_moe",
    .classes = "NemotronHPuzzleForCausalLM",
    .model_types = "nemotron_h_puzzle",
    .extends = {&nemotron_h_moe_family},
    .terms = terms,
    .keys = keys,
    .limits = limits,
    .drops = drops,
};
