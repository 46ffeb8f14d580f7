#include "convert/families/parts/parts.h"

extern const struct family mistral3_family;

static const struct tensor_rule tensors[] = {
    {"output", "lm_head", .optional = true},
    {0},
};

const struct family ministral3_embedding_family = {
    .title = "Ministral 3 embeddings",
    .architecture = "mistral3",
    .classes = "Ministral3Model Mistral3Model",
    .extends = {&mistral3_family},
    .tensors = tensors,
};
