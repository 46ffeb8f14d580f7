#include <math.h>

#include "convert/families/engine/expression.h"
#include "convert/families/engine/lazy_tensor.h"
#include "convert/families/projectors/towers.h"

#define POSITIONS 1500
#define WIDEST_TOWER 8192
#define STEM(number, inputs)                                                                       \
    {"a.conv2d." number, "audio_tower.conv2d" number, .shape = "null, " inputs ", 3, 3",           \
     .type = "F32"},                                                                               \
    {                                                                                              \
        "a.conv2d." number ".bias", "audio_tower.conv2d" number ".bias",                           \
            "reshape(channels, 1, 1)", .shape = "null, 1, 1"                                       \
    }

// Each row holds a position's sines, then its cosines, over wavelengths from 1 to 10,000.
static struct datum sinusoids(struct scope *scope, const struct arguments *arguments) {
    if (!(arguments->at[0].number >= 4 && arguments->at[0].number <= WIDEST_TOWER)) {
        return scope_fail(scope, "the tower's width must be from 4 to %d", WIDEST_TOWER);
    }
    const int64_t half = (int64_t)arguments->at[0].number / 2;
    float *values = arena_new(scope->context->arena, float, 2 * half * POSITIONS);
    for (int64_t position = 0; position < POSITIONS; position++) {
        for (int64_t index = 0; index < half; index++) {
            double angle = (double)position * pow(10000, -(double)index / (double)(half - 1));
            values[2 * half * position + index] = (float)sin(angle);
            values[2 * half * position + half + index] = (float)cos(angle);
        }
    }
    return datum_tensor(lazy_of_values(scope->context->arena, values, 2 * half * POSITIONS));
}

static const struct definition terms[] = {
    {"projector_type", "'qwen3a'"},
    {"tower", "thinker_config.audio_config ?? audio_config"},
    {"bias_of_keys", BIAS_REQUIRED},
    {"channels", "tower.downsample_hidden_size ?? 480"},
    {0},
};

static const struct key_rule keys[] = {
    {"projector_type", VALUE_STRING, "null"},
    {"audio.projector_type", VALUE_STRING, "projector_type"},
    REQUIRED_U32("audio.projection_dim", "tower.output_dim ?? 3584"),
    {0},
};

static const struct tensor_rule tensors[] = {
    STEM("1", "1"),
    STEM("2", "null"),
    STEM("3", "null"),
    {"a.conv_out", "audio_tower.conv_out", .shape = "width, null"},
    {"a.position_embd", NULL, "sinusoids(width) | split(0, 1500)", .shape = "null, width",
     .type = "F32"},
    {"mm.a.mlp.1", "projector.linear_1|audio_tower.proj1", .bias = BIAS_REQUIRED,
     .shape = "width, width"},
    {"mm.a.mlp.2", "projector.linear_2|audio_tower.proj2", .bias = BIAS_REQUIRED,
     .shape = "text_width, width"},
    {0},
};

static const struct limit limits[] = {
    FIXED("tower.n_window", "50"),
    FIXED("tower.n_window_infer", "800"),
    {0},
};

static const struct function functions[] = {
    {"sinusoids", "n", sinusoids},
    {0},
};

const struct family qwen3_asr_projector_family = {
    .title = "Qwen3-ASR audio",
    .architecture = "clip",
    .classes = "Qwen3ASRForConditionalGeneration",
    .extends = {&audio_tower_part},
    .terms = terms,
    .keys = keys,
    .tensors = tensors,
    .limits = limits,
    .functions = functions,
};
