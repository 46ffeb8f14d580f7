#include "convert/families/parts/parts.h"

extern const struct family gemma3_family;

static const struct definition terms[] = {
    {"runtime_scalar", "key_size"},
    {"dense_module_limit", "2"},
    {"dense_modules_fit",
     "all(each(dense_modules, module_config('.Dense', index).bias == false)) && "
     "module_config('.Dense', max(dense_modules - 1, 0)).out_features == hidden_size"},
    {0},
};

static const struct key_rule keys[] = {
    // The window reaches half of this to either side.
    {"attention.sliding_window", VALUE_U32,
     "has_window ? sliding_window : 2 * max_position_embeddings", .required = true},
    {"dense_2_feat_in", VALUE_U32,
     "kept_dense_modules > 0 ? module_config('.Dense', 0).in_features : null"},
    {"dense_2_feat_out", VALUE_U32,
     "kept_dense_modules > 0 ? module_config('.Dense', 0).out_features : null"},
    {"dense_3_feat_in", VALUE_U32,
     "kept_dense_modules > 1 ? module_config('.Dense', 1).in_features : null"},
    {"dense_3_feat_out", VALUE_U32,
     "kept_dense_modules > 1 ? module_config('.Dense', 1).out_features : null"},
    {0},
};

static const struct tensor_rule tensors[] = {
    {"dense_2", "dense_modules.0.linear", .when = "@dense_2_feat_out",
     .shape = "@dense_2_feat_out, width"},
    {"dense_3", "dense_modules.1.linear", .when = "@dense_3_feat_in",
     .shape = "width, @dense_2_feat_out"},
    {0},
};

static const struct limit limits[] = {
    {"@dense_2_feat_out", "kept_dense_modules != 1 || @dense_2_feat_out == width",
     "llama.cpp needs the last dense module to give {width} values"},
    {0},
};

const struct family gemma_embedding_family = {
    .title = "EmbeddingGemma",
    .architecture = "gemma-embedding",
    .classes = "Gemma3TextModel Gemma3ForCausalLM",
    .model_types = "gemma3_text",
    .when = "use_bidirectional_attention",
    .extends = {&gemma3_family},
    .terms = terms,
    .keys = keys,
    .tensors = tensors,
    .limits = limits,
};
