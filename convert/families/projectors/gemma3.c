#include "convert/families/projectors/towers.h"

static const struct definition defaults[] = {
    {"hidden_size", "2304"},
    {"mm_tokens_per_image", "256"},
    {0},
};

static const struct definition terms[] = {
    {"projector_type", "'gemma3'"},
    {"pooling", "side / pow(mm_tokens_per_image, 0.5)"},
    {0},
};

static const struct key_rule keys[] = {
    {"vision.projector.scale_factor", VALUE_U32, "pooling != 4 ? pooling : null"},
    {0},
};

static const struct tensor_rule tensors[] = {
    {"mm.soft_emb_norm", "projector.mm_soft_emb_norm", "add(1)", .shape = "width"},
    // The runtime transposes it, which it cannot do to blocks.
    {"mm.input_projection", "projector.mm_input_projection_weight", .shape = "width, text_width",
     .type = "F32"},
    {0},
};

const struct family gemma3_projector_family = {
    .title = "Gemma 3 vision",
    .architecture = "clip",
    .classes = "Gemma3ForConditionalGeneration Gemma3Model",
    .model_types = "gemma3",
    .extends = {&siglip_part},
    .defaults = defaults,
    .terms = terms,
    .keys = keys,
    .tensors = tensors,
};
