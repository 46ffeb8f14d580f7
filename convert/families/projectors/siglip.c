#include "convert/families/projectors/towers.h"

static const struct definition terms[] = {
    {"side", "@vision.image_size // patch"},
    {"positions", "side * side"},
    {"merged_width", "width * pow(@vision.projector.scale_factor ?? 2, 2)"},
    {"has_last_norm", "true"},
    {0},
};

static const struct tensor_rule tensors[] = {
    {"v.patch_embd.bias", "vision.embeddings.patch_embedding.bias", .shape = "width"},
    {"v.position_embd", "vision.embeddings.position_embedding", .shape = "positions, width",
     .type = "F32"},
    {"v.post_ln", "vision.post_layernorm", .when = "has_last_norm", .bias = BIAS_REQUIRED,
     .shape = "width"},
    {0},
};

const struct family siglip_part = {
    .extends = {&tower_part},
    .terms = terms,
    .tensors = tensors,
};
