// The runtime normalizes each group apart, as the kernels that train these models do.
#include "convert/families/parts/parts.h"

#define MIXER .when = "has_mixer"

static const struct definition terms[] = {
    {"mixer_heads", "@ssm.time_step_rank"},
    {"mixer_groups", "@ssm.group_count"},
    {"group_rows", "mixer_groups * state_width"},
    {"mixed_rows", "inner_width + 2 * group_rows"},
    {0},
};

static const struct key_rule keys[] = {
    {"ssm.time_step_rank", VALUE_U32, "mamba_n_heads", .required = true},
    {"ssm.group_count", VALUE_U32, "mamba_n_groups ?? n_groups ?? 1", .required = true},
    {0},
};

static const struct tensor_rule tensors[] = {
    {"blk.#.ssm_in", "layers.#.mixer.in_proj", MIXER,
     .shape = "inner_width + mixed_rows + mixer_heads, width"},
    {"blk.#.ssm_conv1d", "layers.#.mixer.conv1d", "squeeze()", MIXER,
     .shape = "mixed_rows, @ssm.conv_kernel", .type = "F32"},
    {"blk.#.ssm_conv1d.bias", "layers.#.mixer.conv1d.bias",
     .when = "has_mixer && (use_conv_bias ?? mamba_conv_bias) != false", .shape = "mixed_rows"},
    {"blk.#.ssm_conv1d.bias", .steps = "zeros(mixed_rows)",
     .when = "has_mixer && (use_conv_bias ?? mamba_conv_bias) == false", .shape = "mixed_rows"},
    {"blk.#.ssm_x", .when = "false"},
    {"blk.#.ssm_dt", .when = "false"},
    {"blk.#.ssm_dt.bias", "layers.#.mixer.dt_bias", MIXER, .shape = "mixer_heads"},
    {"blk.#.ssm_a", "layers.#.mixer.A_log", "reshape(mixer_heads, 1) | negative_exp()", MIXER,
     .shape = "mixer_heads, 1", .bare = true},
    {"blk.#.ssm_d", "layers.#.mixer.D", "reshape(mixer_heads, 1)", MIXER, .shape = "mixer_heads, 1",
     .bare = true},
    {"blk.#.ssm_norm", "layers.#.mixer.norm", "split(0, mixer_groups)", MIXER,
     .shape = "mixer_groups, inner_width // mixer_groups"},
    {0},
};

static const struct limit limits[] = {
    {"mixer_heads", "inner_width % mixer_heads == 0 && mixer_heads % mixer_groups == 0",
     "it must divide the mixer's width, and be a multiple of its number of groups"},
    {"time_step_limit",
     "!time_step_limit[0] && (time_step_limit[1].__float__ || (time_step_limit[1] ?? 1e30) >= "
     "1e30)",
     "llama.cpp does not clamp the time step"},
    {0},
};

const struct family mamba2_part = {
    .extends = {&mamba_part},
    .terms = terms,
    .keys = keys,
    .tensors = tensors,
    .limits = limits,
};
