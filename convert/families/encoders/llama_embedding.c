#include "convert/families/parts/parts.h"

extern const struct family llama_family;

static const struct key_rule keys[] = {
    {"attention.causal", VALUE_BOOL, "false"},
    {0},
};

static const struct tensor_rule tensors[] = {
    {"output", "lm_head", .optional = true},
    {0},
};

const struct family llama_embedding_family = {
    .title = "Llama Nemotron embeddings",
    .architecture = "llama-embed",
    .classes = "LlamaBidirectionalModel",
    .model_types = "llama_bidirec",
    .extends = {&llama_family},
    .keys = keys,
    .tensors = tensors,
};
