#include "convert/families/parts/parts.h"

extern const struct family gemma4_family;

static const struct definition terms[] = {
    {"tokenizer_architecture", "'gemma4'"},
    {"rope_types", "[]"},
    {0},
};

static const struct key_rule keys[] = {
    {"attention.causal", VALUE_BOOL, "false"},
    // The window reaches half of this to either side.
    {"attention.sliding_window", VALUE_U32, "2 * sliding_window", .required = true},
    {"embedding_length_out", VALUE_U32, "embedding_dim", .required = true},
    {0},
};

static const struct tensor_rule tensors[] = {
    {"rope_freqs", .when = "false"},
    {"per_layer_token_embd", .when = "false"},
    {"output", "embedding_projection", .shape = "@embedding_length_out, width"},
    {0},
};

static const struct limit limits[] = {
    {"rope_type", "rope_type == 'default'", "llama.cpp does not scale this family's positions"},
    {"use_bidirectional_attention", LIFTED},
    {0},
};

static const struct rename renames[] = {
    {".ple_block.", "."},
    {"^ple.", ""},
    {0},
};

const struct family gemma_embedding2_family = {
    .title = "EmbeddingGemma 2",
    .architecture = "gemma-embedding2",
    .classes = "EmbeddingGemma2Model",
    .model_types = "embedding_gemma2 embedding_gemma2_text",
    .extends = {&gemma4_family},
    .terms = terms,
    .keys = keys,
    .tensors = tensors,
    .limits = limits,
    .renames = renames,
};
