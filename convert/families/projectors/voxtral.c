#include "convert/families/projectors/towers.h"

static const struct definition terms[] = {
    {"projector_type", "'voxtral'"},
    {0},
};

static const struct key_rule keys[] = {
    REQUIRED_U32("audio.projector.stack_factor", "ffn_width / width"),
    {0},
};

static const struct tensor_rule tensors[] = {
    {"mm.a.mlp.1", "projector.linear_1", .shape = "text_width, stacked_width"},
    {"mm.a.mlp.2", "projector.linear_2", .shape = "text_width, text_width"},
    {0},
};

static const struct limit limits[] = {
    {"projector_type", "false",
     "llama.cpp averages each two frames, so the model gets half the audio tokens that it was "
     "trained with",
     .may_be_accepted = true},
    {0},
};

const struct family voxtral_projector_family = {
    .title = "Voxtral audio",
    .architecture = "clip",
    .classes = "VoxtralForConditionalGeneration",
    .extends = {&whisper_part},
    .terms = terms,
    .keys = keys,
    .tensors = tensors,
    .limits = limits,
};
