#include "convert/families/parts/parts.h"

extern const struct family qwen2_family;

const struct family dream_family = {
    .title = "Dream",
    .architecture = "dream",
    .classes = "DreamModel",
    .model_types = "Dream",
    .extends = {&qwen2_family, &diffusion_part},
};
