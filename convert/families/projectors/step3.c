#include "convert/families/projectors/towers.h"

static const struct definition terms[] = {
    {"projector_type", "'step3vl'"},
    {"activation", "tower.hidden_act ?? 'quick_gelu'"},
    // The releases keep the processor's settings in its code.
    {"processor",
     "file('processor_config.json').image_processor ?? file('preprocessor_config.json') ?? tower"},
    {"usual_mean", "clip_mean"},
    {"usual_deviation", "clip_deviation"},
    {"has_fused_attention", "true"},
    {"rope_base", "tower.rope_parameters.rope_theta ?? tower.rope_theta"},
    {0},
};

static const struct key_rule keys[] = {
VISION_SIZES(tower.width ?? 1536, 8960, tower.layers ?? 47, tower.heads ?? 16),
REQUIRED_U32("vision.feed_forward_length", "size('vision.layers.0.mlp.fc1', 0)"),
VISION_EPSILON("tower.layer_norm_eps ?? 1e-5"),
REQUIRED_U32("vision.patch_size", "tower.patch_size ?? 14"),
REQUIRED_U32("vision.image_size", "tower.image_size ?? 728"),
{"vision.projector.scale_factor", VALUE_U32, "4"},
{"vision.preproc_image_size", VALUE_U32, "3024"},
{0},
};

static const struct tensor_rule tensors[] = {
    {"v.patch_embd", "vision.conv1", .shape = "width, 3, patch, patch", .type = "F32"},
    {"v.position_embd", "vision.positional_embedding", .shape = "null, width", .type = "F32"},
    {"v.pre_ln", "vision.ln_pre", .bias = BIAS_REQUIRED, .shape = "width"},
    {"v.blk.#.attn_qkv", "vision.layers.#.self_attn.in_proj", .bias = BIAS_REQUIRED},
    {"v.blk.#.ls1", "vision.layers.#.ls_1.gamma", .shape = "width"},
    {"v.blk.#.ls2", "vision.layers.#.ls_2.gamma", .shape = "width"},
    CONVOLUTION("mm.0", "vision.vit_downsampler1", "2 * width", "width, 3, 3"),
    CONVOLUTION("mm.1", "vision.vit_downsampler2", "4 * width", "2 * width, 3, 3"),
    {"mm.model.fc", "vit_large_projector", .shape = "text_width, 4 * width"},
    {0},
};

static const struct limit limits[] = {
    FIXED("understand_projector_stride", "2"),
    FIXED("rope_base", "10000"),
    {0},
};

static const struct rename renames[] = {
    {"^vision.transformer.resblocks.", "vision.layers."},
    {".attn.", ".self_attn."},
    {".in_proj_weight", ".in_proj.weight"},
    {".ln_1.", ".layer_norm1."},
    {".ln_2.", ".layer_norm2."},
    {".c_fc.", ".fc1."},
    {".c_proj.", ".fc2."},
    {0},
};

const struct family step3_projector_family = {
    .title = "Step 3.7 vision",
    .architecture = "clip",
    .classes = "Step3p7ForConditionalGeneration",
    .extends = {&tower_part},
    .terms = terms,
    .keys = keys,
    .tensors = tensors,
    .limits = limits,
    .renames = renames,
};
