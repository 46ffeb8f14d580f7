#include "convert/families/projectors/towers.h"

#define ADAPTER(name, source, sizes)                                                               \
    { "mm.a.mlp." name, "speech_audio_adapter." source, .bias = BIAS_REQUIRED, .shape = (sizes) }

static const struct definition terms[] = {
    {"projector_type", "'meralion'"},
    {"tower", "speech_config"},
    {0},
};

static const struct key_rule keys[] = {
    REQUIRED_U32("audio.projector.stack_factor", "speech_mlp_scale_factor ?? 15"),
    {0},
};

static const struct tensor_rule tensors[] = {
    {"mm.a.norm_pre", "ln_speech", .bias = BIAS_REQUIRED, .shape = "width"},
    ADAPTER("0", "mlp_adapter.0", "null, stacked_width"),
    ADAPTER("1", "gate_proj", "null, null"),
    ADAPTER("2", "pool_proj", "null, null"),
    ADAPTER("3", "out_proj", "text_width, null"),
    {0},
};

static const struct drop drops[] = {
    {"text_decoder.*"},
    {0},
};

static const struct rename renames[] = {
    {"^speech_encoder.", "audio_tower."},
    {0},
};

const struct family meralion_projector_family = {
    .title = "MERaLiON 2 audio",
    .architecture = "clip",
    .classes = "MERaLiON2ForConditionalGeneration",
    .extends = {&whisper_part},
    .terms = terms,
    .keys = keys,
    .tensors = tensors,
    .drops = drops,
    .renames = renames,
};
