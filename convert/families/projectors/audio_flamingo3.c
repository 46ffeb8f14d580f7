#include "convert/families/projectors/towers.h"

static const struct definition terms[] = {
    {"projector_type", "'musicflamingo'"},
    {0},
};

static const struct tensor_rule tensors[] = {
    {"mm.a.mlp.1", "projector.linear_1", .bias = BIAS_REQUIRED, .shape = "text_width, width"},
    {"mm.a.mlp.2", "projector.linear_2", .bias = BIAS_REQUIRED, .shape = "text_width, text_width"},
    {0},
};

const struct family audio_flamingo3_projector_family = {
    .title = "Audio Flamingo 3 audio",
    .architecture = "clip",
    .classes = "AudioFlamingo3ForConditionalGeneration",
    .extends = {&whisper_part},
    .terms = terms,
    .tensors = tensors,
};
