// This model has no towers: patches and slices of sound are only normalized and projected.
#include "convert/families/projectors/towers.h"

#define COLOURS_FIRST(axis)                                                                        \
    "split(" #axis ", pixels) | swap(" #axis ", " #axis " + 1) | merge(" #axis ")"
#define NORM(number, source)                                                                       \
    { "v.patch_norm." number, "vision." source, .bias = BIAS_REQUIRED, .shape = "width" }

static const struct definition terms[] = {
    {"projector_type", "'gemma4uv'"},
    {"usual_mean", "0"},
    {"usual_deviation", "1"},
    {"pooling", "tower.pooling_kernel_size ?? 3"},
    {"pixels", "pow(patch * (@vision.projector.scale_factor ?? 3), 2)"},
    {0},
};

static const struct key_rule keys[] = {
    {"projector_type", VALUE_STRING, "null"},
    {"vision.projector_type", VALUE_STRING, "projector_type", .required = true},
    REQUIRED_U32("vision.embedding_length", "tower.mm_embed_dim ?? 3840"),
    REQUIRED_U32("vision.feed_forward_length", "0"),
    REQUIRED_U32("vision.block_count", "0"),
    REQUIRED_U32("vision.attention.head_count", "0"),
    VISION_EPSILON("tower.rms_norm_eps ?? 1e-6"),
    {"vision.projector.scale_factor", VALUE_U32, "pooling != 3 ? pooling : null"},
    {"has_audio_encoder", VALUE_BOOL, "true", .required = true},
    {"audio.projector_type", VALUE_STRING, "'gemma4ua'", .required = true},
    REQUIRED_U32("audio.embedding_length", "640"),
    REQUIRED_U32("audio.feed_forward_length", "0"),
    REQUIRED_U32("audio.block_count", "0"),
    REQUIRED_U32("audio.attention.head_count", "0"),
    {"audio.attention.layer_norm_epsilon", VALUE_F32, "1e-6", .required = true},
    REQUIRED_U32("audio.projection_dim", "text_width"),
    REQUIRED_U32("audio.num_mel_bins", "128"),
    {0},
};

static const struct tensor_rule tensors[] = {
    {"v.patch_norm.1", "vision.patch_ln1", COLOURS_FIRST(0), .bias = BIAS_REQUIRED,
     .shape = "3 * pixels"},
    {"v.patch_embd", "vision.patch_dense", COLOURS_FIRST(1), .shape = "width, 3 * pixels",
     .type = "F32"},
    {"v.patch_embd.bias", "vision.patch_dense.bias", .shape = "width"},
    NORM("2", "patch_ln2"),
    {"v.position_embd", "vision.pos_embedding", "swap(0, 1)", .shape = "2, null, width",
     .type = "F32"},
    NORM("3", "pos_norm"),
    {"mm.input_projection", "vision.embedding_projection", .shape = "text_width, width"},
    {"mm.a.input_projection", "embed_audio.embedding_projection", .shape = "text_width, 640"},
    {0},
};

static const struct limit limits[] = {
    {"heads", LIFTED},
    FIXED("audio_config.audio_embed_dim", "640"),
    FIXED("audio_config.rms_norm_eps", "1e-6"),
    {0},
};

static const struct rename renames[] = {
    {"^vision_embedder.", "vision."},
    {"^embed_vision.", "vision."},
    {"^vision.multimodal_embedder.", "vision."},
    {0},
};

const struct family gemma4_unified_projector_family = {
    .title = "Gemma 4 Unified vision and audio",
    .architecture = "clip",
    .classes = "Gemma4UnifiedForConditionalGeneration",
    .extends = {&tower_part},
    .terms = terms,
    .keys = keys,
    .tensors = tensors,
    .limits = limits,
    .renames = renames,
};
