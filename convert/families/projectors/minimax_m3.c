#include "convert/families/projectors/towers.h"

static const struct definition terms[] = {
    {"projector_type", "'minimax_m3'"},
    {"activation", "tower.hidden_act ?? 'gelu'"},
    {"usual_mean", "clip_mean"},
    {"usual_deviation", "clip_deviation"},
    // A head rotates by frame, row and column. The runtime wants each one's two halves side by
    // side.
    {"rotated", "key_size // 6 * 6"},
    {"by_axis",
     "part(1, 0, rotated, key_size - rotated) | split(1, 2) | split(2, 3) | swap(1, 2) | "
     "merge(1) | merge(1)"},
    {"attention_steps",
     "split(0, heads) | join(1, by_axis, part(1, 1, rotated, key_size - rotated)) | merge(0)"},
    {"rope_base", "tower.rope_parameters.rope_theta ?? tower.rope_theta"},
    {0},
};

static const struct key_rule keys[] = {
    VISION_SIZES(1280, 5120, 32, 16),
    VISION_EPSILON("tower.layer_norm_eps ?? 1e-5"),
    REQUIRED_U32("vision.patch_size", "tower.patch_size ?? 14"),
    REQUIRED_U32("vision.image_size", "tower.image_size ?? 2016"),
    {"vision.spatial_merge_size", VALUE_U32,
     "tower.img_token_compression_config.spatial_merge_size ?? tower.spatial_merge_size ?? 2"},
    {0},
};

static const struct tensor_rule tensors[] = {
    TWO_FRAME_PATCHES("vision.embeddings.patch_embedding"),
    {"v.pre_ln", "vision.pre_layrnorm", .bias = BIAS_REQUIRED, .shape = "width"},
    {"mm.1", "projector.linear_1", .bias = BIAS_REQUIRED, .shape = "null, width"},
    {"mm.2", "projector.linear_2", .bias = BIAS_REQUIRED, .shape = "text_width, null"},
    {"mm.merger.fc1", "patch_merge_mlp.linear_1", .bias = BIAS_REQUIRED, .shape = "null, null"},
    {"mm.merger.fc2", "patch_merge_mlp.linear_2", .bias = BIAS_REQUIRED,
     .shape = "text_width, null"},
    {0},
};

static const struct limit limits[] = {
    FIXED("activation", "'gelu'"),
    FIXED("rope_base", "10000"),
    {0},
};

static const struct rename renames[] = {
    {".block_sparse_moe.fc", ".mlp.fc"},
    {0},
};

const struct family minimax_m3_projector_family = {
    .title = "MiniMax M3 vision",
    .architecture = "clip",
    .classes = "MiniMaxM3SparseForConditionalGeneration",
    .extends = {&tower_part},
    .terms = terms,
    .keys = keys,
    .tensors = tensors,
    .limits = limits,
    .renames = renames,
};
