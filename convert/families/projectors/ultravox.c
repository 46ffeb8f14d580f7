#include "convert/families/projectors/towers.h"

static const struct definition terms[] = {
    {"projector_type", "'ultravox'"},
    {0},
};

static const struct key_rule keys[] = {
    REQUIRED_U32("audio.projector.stack_factor", "stack_factor ?? 8"),
    // The config only names its language model.
    REQUIRED_U32("audio.projection_dim", "size('projector.linear_2', 0)"),
    {0},
};

static const struct tensor_rule tensors[] = {
    {"mm.a.norm_pre", "projector.ln_pre", .shape = "stacked_width"},
    {"mm.a.mlp.1", "projector.linear_1", .shape = "null, stacked_width"},
    {"mm.a.norm_mid", "projector.ln_mid", .shape = "null"},
    {"mm.a.mlp.2", "projector.linear_2", .shape = "null, null"},
    {0},
};

static const struct limit limits[] = {
    FIXED("projector_act", "'swiglu'"),
    {0},
};

const struct family ultravox_projector_family = {
    .title = "Ultravox audio",
    .architecture = "clip",
    .classes = "UltravoxModel",
    .extends = {&whisper_part},
    .terms = terms,
    .keys = keys,
    .tensors = tensors,
    .limits = limits,
};
