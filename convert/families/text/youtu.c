// DeepSeek's latent attention, without experts.
#include "convert/families/parts/parts.h"

extern const struct family deepseek2_family;

static const struct definition defaults[] = {
    {"tie_word_embeddings", "true"},
    {"moe_intermediate_size", "intermediate_size"},
    {0},
};

static const struct definition terms[] = {
    {"dense_layers", "num_hidden_layers"},
    {0},
};

static const struct key_rule keys[] = {
    {"expert_count", VALUE_U32, "null"},
    {"expert_used_count", VALUE_U32, "null"},
    {0},
};

static const struct limit limits[] = {
    {"n_shared_experts", LIFTED},
    {0},
};

static const struct drop drops[] = {
    {"siglip2.*", .is_tower = true},
    {"merger.*", .is_tower = true},
    {0},
};

const struct family youtu_family = {
    .title = "Youtu",
    .architecture = "deepseek2",
    .classes = "YoutuForCausalLM YoutuVLForConditionalGeneration",
    .model_types = "youtu",
    .extends = {&deepseek2_family},
    .defaults = defaults,
    .terms = terms,
    .keys = keys,
    .limits = limits,
    .drops = drops,
};
