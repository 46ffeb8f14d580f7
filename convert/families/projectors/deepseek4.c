#include "convert/families/projectors/towers.h"

extern const struct family deepseek41_projector_family;

static const struct definition terms[] = {
    {"projector_type", "'deepseek4v'"},
    {"has_padding", "true"},
    {0},
};

const struct family deepseek4_projector_family = {
    .title = "DeepSeek V4 vision",
    .architecture = "clip",
    .classes = "DeepseekV4ForCausalLM",
    .extends = {&deepseek41_projector_family},
    .terms = terms,
};
