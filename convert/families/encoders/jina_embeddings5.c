#include "convert/families/parts/parts.h"

extern const struct family eurobert_family;

static const struct limit limits[] = {
    {"head_dim", "query_rows == width && !has('layers.0.self_attn.q_norm')",
     "only the nano model, which is a EuroBERT, is converted under this class"},
    {0},
};

const struct family jina_embeddings5_family = {
    .title = "Jina embeddings 5 nano",
    .architecture = "eurobert",
    .classes = "JinaEmbeddingsV5Model",
    .extends = {&eurobert_family},
    .limits = limits,
};
