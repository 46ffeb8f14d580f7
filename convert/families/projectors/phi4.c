#include "convert/families/projectors/towers.h"

static const struct definition terms[] = {
    {"projector_type", "'phi4'"},
    {"has_last_norm", "false"},
    {"positions", "null"},
    {"patch_size", "processor.patch_size ?? 16"},
    {0},
};

static const struct key_rule keys[] = {
    // The model reads the last layer but one.
    REQUIRED_U32("vision.block_count", "(tower.num_hidden_layers ?? 12) - 1"),
    REQUIRED_U32("vision.patch_size", "patch_size"),
    REQUIRED_U32("vision.image_size",
                 "pow(size('vision.embeddings.position_embedding', 0), 0.5) * patch_size"),
    REQUIRED_U32("vision.image_min_pixels",
                 "(processor.min_num_patches ?? min_num_patches) * patch * patch"),
    REQUIRED_U32("vision.image_max_pixels",
                 "(processor.max_num_patches ?? max_num_patches) * patch * patch"),
    {0},
};

static const struct tensor_rule tensors[] = {
    COLOURS_LAST_PATCHES("vision.embeddings.patch_embedding"),
    {"mm.0", "mm_projector.0", .bias = BIAS_REQUIRED, .shape = "text_width, width"},
    {"mm.2", "mm_projector.2", .bias = BIAS_REQUIRED, .shape = "text_width, text_width"},
    {0},
};

static const struct drop drops[] = {
    {"vision.layers.{layers}.*"},
    {"vision.post_layernorm.*"},
    {0},
};

static const struct rename renames[] = {
    {"^vision.vision_tower.", "vision."},
    {0},
};

const struct family phi4_projector_family = {
    .title = "Phi-4 Reasoning vision",
    .architecture = "clip",
    .classes = "Phi4ForCausalLMV",
    .extends = {&siglip_part},
    .terms = terms,
    .keys = keys,
    .tensors = tensors,
    .drops = drops,
    .renames = renames,
};
