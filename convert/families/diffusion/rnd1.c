#include "convert/families/parts/parts.h"

extern const struct family qwen3_moe_family;

const struct family rnd1_family = {
    .title = "RND1",
    .architecture = "rnd1",
    .classes = "RND1",
    .model_types = "rnd1",
    .extends = {&qwen3_moe_family, &diffusion_part},
};
