#include "convert/families/parts/parts.h"

#define MIXER .when = "has_mixer"

static const struct definition defaults[] = {
    {"conv_kernel", "mamba_d_conv ?? d_conv ?? 4"},
    {"state_size", "mamba_d_state ?? d_state ?? 16"},
    {"expand", "mamba_expand ?? 2"},
    {"time_step_rank", "mamba_dt_rank ?? dt_rank ?? 'auto'"},
    {0},
};

static const struct definition terms[] = {
    {"has_mixer", "!has_attention"},
    {"mixer_width", "expand * hidden_size"},
    {"inner_width", "@ssm.inner_size"},
    {"state_width", "@ssm.state_size"},
    {0},
};

static const struct key_rule keys[] = {
    {"ssm.conv_kernel", VALUE_U32, "conv_kernel", .required = true},
    {"ssm.inner_size", VALUE_U32, "mixer_width", .required = true},
    {"ssm.state_size", VALUE_U32, "state_size", .required = true},
    {"ssm.time_step_rank", VALUE_U32,
     "time_step_rank == 'auto' ? (hidden_size + 15) // 16 : time_step_rank", .required = true},
    {0},
};

static const struct tensor_rule tensors[] = {
    {"blk.#.ssm_in", "layers.#.mixer.in_proj", MIXER, .shape = "2 * inner_width, width"},
    {"blk.#.ssm_conv1d", "layers.#.mixer.conv1d", "squeeze()", MIXER,
     .shape = "inner_width, @ssm.conv_kernel", .type = "F32"},
    {"blk.#.ssm_conv1d.bias", "layers.#.mixer.conv1d.bias", MIXER, .shape = "inner_width"},
    {"blk.#.ssm_conv1d.bias", .steps = "zeros(inner_width)",
     .when = "has_mixer && (use_conv_bias ?? mamba_conv_bias) == false", .shape = "inner_width"},
    {"blk.#.ssm_x", "layers.#.mixer.x_proj", MIXER,
     .shape = "@ssm.time_step_rank + 2 * state_width, inner_width"},
    {"blk.#.ssm_dt", "layers.#.mixer.dt_proj", MIXER, .bias = BIAS_REQUIRED,
     .shape = "inner_width, @ssm.time_step_rank"},
    {"blk.#.ssm_a", "layers.#.mixer.A_log", "negative_exp()", MIXER,
     .shape = "inner_width, state_width", .bare = true},
    {"blk.#.ssm_d", "layers.#.mixer.D", MIXER, .shape = "inner_width", .bare = true},
    {"blk.#.ssm_out", "layers.#.mixer.out_proj", MIXER, .shape = "width, inner_width"},
    {0},
};

static const struct limit limits[] = {
    {"expand", "inner_width == 2 * width",
     "llama.cpp needs the mixer, here {inner_width} wide, to be twice as wide as the model"},
    {0},
};

static const struct rename renames[] = {
    {".mamba.", ".mixer."},
    {0},
};

const struct family mamba_part = {
    .extends = {&model_part},
    .defaults = defaults,
    .terms = terms,
    .keys = keys,
    .tensors = tensors,
    .limits = limits,
    .renames = renames,
};
