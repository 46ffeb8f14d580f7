// Every layer predicts, from the target's hidden state, and attends to the target's cache.
#include "convert/families/parts/parts.h"

extern const struct family gemma4_family;

static const struct definition defaults[] = {
    {"hidden_size_per_layer_input", "0"},
    {0},
};

static const struct definition terms[] = {
    {"shares_cache", "true"},
    {0},
};

static const struct key_rule keys[] = {
    {"embedding_length_out", VALUE_U32, "backbone_hidden_size", .required = true},
    {"nextn_predict_layers", VALUE_U32, "num_hidden_layers", .required = true},
    {0},
};

static const struct tensor_rule tensors[] = {
    {"nextn.pre_projection", "pre_projection", .shape = "width, 2 * @embedding_length_out"},
    {"nextn.post_projection", "post_projection", .shape = "@embedding_length_out, width"},
    {0},
};

static const struct limit limits[] = {
    {"backbone_hidden_size", "backbone_hidden_size != width",
     "llama.cpp needs a draft of another width than its target"},
    {0},
};

static const struct drop drops[] = {
    // They only narrow the search for the likeliest token.
    {"masked_embedding.*"},
    {0},
};

const struct family gemma4_assistant_family = {
    .title = "Gemma 4's drafts",
    .architecture = "gemma4-assistant",
    .classes = "Gemma4AssistantForCausalLM Gemma4UnifiedAssistantForCausalLM",
    .model_types = "gemma4_assistant gemma4_unified_assistant",
    .extends = {&gemma4_family},
    .defaults = defaults,
    .terms = terms,
    .keys = keys,
    .tensors = tensors,
    .limits = limits,
    .drops = drops,
};
