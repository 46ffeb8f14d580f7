#include "convert/families/parts/parts.h"

static const struct definition defaults[] = {
    {"rms_norm_eps", "1e-5"},
    {0},
};

static const struct definition terms[] = {
    // "Dynamic" rope is a fixed, larger base here.
    {"stated_base", "rope.rope_theta ?? rope_parameters.rope_theta ?? rope_theta"},
    {"rope_base", "stated_base * (rope_type == 'dynamic' ? pow(rope.alpha ?? 1, head_size / "
                  "(head_size - 2)) : 1)"},
    {0},
};

static const struct limit limits[] = {
    {"use_cla", "!use_cla", "llama.cpp does not share keys between this family's layers"},
    {0},
};

static const struct rename renames[] = {
    {".query_layernorm.", ".q_norm."},
    {".key_layernorm.", ".k_norm."},
    {0},
};

const struct family hunyuan_family = {
    .title = "Hunyuan",
    .architecture = "hunyuan-dense",
    .classes = "HunYuanDenseV1ForCausalLM",
    .model_types = "hunyuan_v1_dense",
    .extends = {&decoder_part, &qk_norm_part, &whole_rope_part},
    .defaults = defaults,
    .terms = terms,
    .limits = limits,
    .renames = renames,
};
