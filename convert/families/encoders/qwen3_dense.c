#include "convert/families/parts/parts.h"

extern const struct family qwen3_family;

static const struct definition terms[] = {
    {"dense_module_limit", "1"},
    {0},
};

static const struct key_rule keys[] = {
    {"embedding_length_out", VALUE_U32, "module_config('.Dense', 0).out_features"},
    {0},
};

static const struct tensor_rule tensors[] = {
    {"dense_2", "dense_modules.0.linear", .when = "@embedding_length_out", .bias = BIAS_OPTIONAL,
     .shape = "@embedding_length_out, width"},
    {0},
};

const struct family qwen3_dense_family = {
    .title = "Qwen3 embedding models with a dense module",
    .architecture = "qwen3",
    .classes = "Qwen3ForCausalLM Qwen3Model",
    .when = "kept_dense_modules == 1",
    .extends = {&qwen3_family},
    .terms = terms,
    .keys = keys,
    .tensors = tensors,
};
