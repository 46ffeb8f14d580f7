#include "convert/families/projectors/towers.h"

static const struct definition terms[] = {
    {"projector_type", "'qwen2a'"},
    {0},
};

static const struct tensor_rule tensors[] = {
    {"mm.a.fc", "projector.linear", .bias = BIAS_REQUIRED, .shape = "text_width, width"},
    {0},
};

const struct family qwen2_audio_projector_family = {
    .title = "Qwen2-Audio audio",
    .architecture = "clip",
    .classes = "Qwen2AudioForConditionalGeneration",
    .extends = {&whisper_part},
    .terms = terms,
    .tensors = tensors,
};
