#include "convert/families/projectors/towers.h"

static const struct definition terms[] = {
    {"section", "null"},
    // Files from before `general.type` was set name and size some tensors differently.
    {"describes_file", "@general.type == 'mmproj' && (@projector_type ?? @vision.projector_type ?? "
                       "@audio.projector_type) == projector_type"},
    {0},
};

static const struct key_rule keys[] = {
    {"projector_type", VALUE_STRING, "projector_type"},
    {0},
};

static const struct limit limits[] = {
    {"projector_hidden_act",
     "(projector_hidden_act ?? 'gelu') in ['gelu', 'gelu_new', 'gelu_pytorch_tanh']",
     "llama.cpp always runs this projector with gelu"},
    {0},
};

static const struct drop drops[] = {
    // The language model.
    {"layers.*"},         {"embed_tokens*"}, {"norm.*"},
    {"embedding_norm.*"}, {"per_layer_*"},   {"hyper_connection*"},
    {"lm_head.*"},        {"mtp.*"},         {0},
};

static const struct rename renames[] = {
    {"^multi_modal_projector.", "projector."},
    {0},
};

const struct family projector_part = {
    .extends = {&model_part},
    .terms = terms,
    .keys = keys,
    .limits = limits,
    .drops = drops,
    .renames = renames,
};
