#include "convert/families/projectors/towers.h"

#define MARKER(name, source, size)                                                                 \
    { name, "vision.perceive." source, .shape = (size), .bare = true }

static const struct definition terms[] = {
    {"projector_type", "'hunyuanvl'"},
    {"activation", "tower.hidden_act ?? 'gelu'"},
    {"has_last_norm", "false"},
    {"merges", "@vision.spatial_merge_size ?? 2"},
    {0},
};

static const struct key_rule keys[] = {
    VISION_SIZES(1152, 4304, 27, 16),
    VISION_EPSILON("tower.rms_norm_eps ?? 1e-5"),
    REQUIRED_U32("vision.image_size", "tower.max_image_size ?? 2048"),
    {"vision.spatial_merge_size", VALUE_U32, "tower.spatial_merge_size ?? 2"},
    PIXEL_BOUNDS,
    {0},
};

static const struct tensor_rule tensors[] = {
    // The first row is for a class token, which the tower does not have.
    {"v.position_embd", "vision.embeddings.position_embedding", "part(0, 1, 1, positions)",
     .shape = "positions, width", .type = "F32"},
    {"mm.pre_norm", "vision.perceive.before_rms", .shape = "width"},
    CONVOLUTION("mm.0", "vision.perceive.proj.0", "2 * width", "width, merges, merges"),
    CONVOLUTION("mm.2", "vision.perceive.proj.2", "4 * width", "2 * width, 1, 1"),
    {"mm.model.fc", "vision.perceive.mlp", .bias = BIAS_REQUIRED, .shape = "text_width, 4 * width"},
    {"mm.post_norm", "vision.perceive.after_rms", .shape = "text_width"},
    MARKER("v.image_newline", "image_newline", "4 * width"),
    MARKER("v.view_seperator", "image_sep", "text_width"),
    MARKER("mm.image_begin", "image_begin", "text_width"),
    MARKER("mm.image_end", "image_end", "text_width"),
    {0},
};

static const struct limit limits[] = {
    FIXED("activation", "'gelu'"),
    FIXED("tower.interpolate_mode", "'bilinear'"),
    {0},
};

static const struct rename renames[] = {
    {"^vit.", "vision."},
    {".o_proj.", ".out_proj."},
    {".input_layernorm.", ".layer_norm1."},
    {".post_attention_layernorm.", ".layer_norm2."},
    {".dense_h_to_4h.", ".fc1."},
    {".dense_4h_to_h.", ".fc2."},
    {0},
};

const struct family hunyuan_vl_projector_family = {
    .title = "Hunyuan-VL vision",
    .architecture = "clip",
    .classes = "HunYuanVLForConditionalGeneration",
    .extends = {&siglip_part},
    .terms = terms,
    .keys = keys,
    .tensors = tensors,
    .limits = limits,
    .renames = renames,
};
