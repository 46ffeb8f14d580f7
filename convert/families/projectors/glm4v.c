#include "convert/families/projectors/towers.h"

static const struct definition terms[] = {
    {"projector_type", "'glm4v'"},
    {"activation", "tower.hidden_act ?? 'silu'"},
    {"usual_mean", "clip_mean"},
    {"usual_deviation", "clip_deviation"},
    {"has_gate", "true"},
    {"has_fused_attention", "true"},
    {"bias_of_norms", "null"},
    {"bias_of_layers", BIAS_OPTIONAL},
    // Releases differ in which of the config's widths this is, and the runtime needs none.
    {"ffn_width", "null"},
    {"rope_base", "tower.rope_parameters.rope_theta"},
    {0},
};

static const struct key_rule keys[] = {
    VISION_SIZES(1536, 13696, 24, 12),
    VISION_EPSILON("tower.rms_norm_eps ?? 1e-5"),
    REQUIRED_U32("vision.patch_size", "tower.patch_size ?? 14"),
    REQUIRED_U32("vision.image_size", "tower.image_size ?? 336"),
    {0},
};

static const struct tensor_rule tensors[] = {
    TWO_FRAME_PATCHES("vision.patch_embed.proj"),
    {"v.patch_embd.bias", "vision.patch_embed.proj.bias", .shape = "width"},
    {"v.norm_embd", "vision.post_conv_layernorm", .shape = "width", .optional = true},
    {"v.position_embd", "vision.embeddings.position_embedding", .shape = "null, width",
     .optional = true, .type = "F32"},
    {"v.blk.#.attn_qkv", "vision.layers.#.attn.qkv", .bias = BIAS_OPTIONAL},
    {"v.blk.#.attn_q_norm", "vision.layers.#.attn.q_norm", .optional = true},
    {"v.blk.#.attn_k_norm", "vision.layers.#.attn.k_norm", .optional = true},
    {"v.post_ln", "vision.post_layernorm", .shape = "width"},
    CONVOLUTION("mm.patch_merger", "vision.downsample", "text_width", "width, 2, 2"),
    {"mm.model.fc", "vision.merger.proj", .shape = "text_width, text_width"},
    {"mm.post_norm", "vision.merger.post_projection_norm", .bias = BIAS_REQUIRED,
     .shape = "text_width"},
    {"mm.gate", "vision.merger.gate_proj", .shape = "null, text_width"},
    {"mm.up", "vision.merger.up_proj", .shape = "null, text_width"},
    {"mm.down", "vision.merger.down_proj", .shape = "text_width, null"},
    {0},
};

static const struct limit limits[] = {
    FIXED("tower.spatial_merge_size", "2"),
    FIXED("rope_base", "10000"),
    {0},
};

static const struct rename renames[] = {
    QWEN_TOWER_NAMES,
    {0},
};

const struct family glm4v_projector_family = {
    .title = "GLM-4V and GLM-OCR vision",
    .architecture = "clip",
    .classes = "Glm4vForConditionalGeneration Glm4vMoeForConditionalGeneration "
               "Glm46VForConditionalGeneration GlmOcrForConditionalGeneration",
    .extends = {&tower_part},
    .terms = terms,
    .keys = keys,
    .tensors = tensors,
    .limits = limits,
    .renames = renames,
};
