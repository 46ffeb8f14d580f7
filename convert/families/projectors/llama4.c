#include "convert/families/projectors/towers.h"

static const struct definition terms[] = {
    {"projector_type", "'llama4'"},
    {"activation", "'gelu'"},
    {"rope_base", "tower.rope_parameters.rope_theta ?? tower.rope_theta"},
    {0},
};

static const struct key_rule keys[] = {
    VISION_SIZES(768, 5632, 34, 16),
    VISION_EPSILON("1e-5"),
    REQUIRED_U32("vision.patch_size", "tower.patch_size ?? 14"),
    REQUIRED_U32("vision.image_size", "tower.image_size ?? 448"),
    {"vision.projector.scale_factor", VALUE_U32, "1 / (tower.pixel_shuffle_ratio ?? 0.5)"},
    {0},
};

static const struct tensor_rule tensors[] = {
    {"v.patch_embd", "vision.patch_embedding.linear", .shape = "width, 3 * patch * patch",
     .type = "F32"},
    {"v.class_embd", "vision.class_embedding", .shape = "width", .bare = true},
    {"v.position_embd", "vision.positional_embedding_vlm",
     .shape = "pow(@vision.image_size // patch, 2) + 1, width", .type = "F32"},
    {"v.pre_ln", "vision.layernorm_pre", .bias = BIAS_REQUIRED, .shape = "width"},
    {"v.post_ln", "vision.layernorm_post", .bias = BIAS_REQUIRED, .shape = "width"},
    {"mm.model.mlp.1", "vision.vision_adapter.mlp.fc1", .shape = "null, ffn_width"},
    {"mm.model.mlp.2", "vision.vision_adapter.mlp.fc2", .shape = "null, null"},
    {"mm.model.fc", "projector.linear_1", .shape = "text_width, null"},
    {0},
};

static const struct limit limits[] = {
    {"projector_type", "false",
     "llama.cpp gives each tile's tokens column by column, and the model was trained on rows",
     .may_be_accepted = true},
    FIXED("rope_base", "10000"),
    {0},
};

static const struct rename renames[] = {
    {"^vision.model.", "vision."},
    {".o_proj.", ".out_proj."},
    {".input_layernorm.", ".layer_norm1."},
    {".post_attention_layernorm.", ".layer_norm2."},
    {0},
};

const struct family llama4_projector_family = {
    .title = "Llama 4 vision",
    .architecture = "clip",
    .classes = "Llama4ForConditionalGeneration",
    .extends = {&tower_part},
    .terms = terms,
    .keys = keys,
    .tensors = tensors,
    .limits = limits,
    .renames = renames,
};
