#include "convert/families/projectors/towers.h"

#define STEM(number, inputs)                                                                       \
    {"a.conv1d." number, "audio_tower.conv" number, .shape = "width, " inputs ", 3",               \
     .type = "F32"},                                                                               \
    {                                                                                              \
        "a.conv1d." number ".bias", "audio_tower.conv" number ".bias", "reshape(width, 1)",        \
            .shape = "width, 1"                                                                    \
    }

static const struct definition terms[] = {
    {"has_positions", "true"},
    {0},
};

static const struct tensor_rule tensors[] = {
    STEM("1", "@audio.num_mel_bins"),
    STEM("2", "width"),
    {"a.position_embd", "audio_tower.embed_positions", .when = "has_positions",
     .shape = "null, width", .type = "F32"},
    {0},
};

static const struct limit limits[] = {
    FIXED("tower.max_source_positions", "1500"),
    {0},
};

const struct family whisper_part = {
    .extends = {&audio_tower_part},
    .terms = terms,
    .tensors = tensors,
    .limits = limits,
};
