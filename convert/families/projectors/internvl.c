#include "convert/families/projectors/towers.h"

static const struct definition terms[] = {
    {"projector_type", "'internvl'"},
    {"activation", "tower.hidden_act ?? 'gelu'"},
    {"bias_of_layers", BIAS_OPTIONAL},
    {"has_last_norm", "tower.use_mean_pooling == false"},
    {"norm_type", "tower.norm_type ?? 'layer_norm'"},
    {"is_largest", "width == 3200 && layers == 45"},
    {"bias_of_norms", "is_largest ? null : 'required'"},
    {0},
};

static const struct key_rule keys[] = {
    VISION_SIZES(1024, 4096, 24, 16),
    REQUIRED_U32("vision.patch_size", "tower.patch_size[0] ?? tower.patch_size ?? 14"),
    REQUIRED_U32("vision.image_size", "tower.image_size[0] ?? tower.image_size ?? 448"),
    REQUIRED_U32("vision.projection_dim", "(text_config ?? llm_config).hidden_size"),
    {"vision.projector.scale_factor", VALUE_U32, "1 / (downsample_ratio ?? 0.5)"},
    {"vision.preproc_min_tiles", VALUE_U32, "min_dynamic_patch ?? processor.min_patches"},
    {"vision.preproc_max_tiles", VALUE_U32, "max_dynamic_patch ?? processor.max_patches"},
    {0},
};

static const struct tensor_rule tensors[] = {
    {"v.class_embd", "vision.embeddings.cls_token|vision.embeddings.class_embedding",
     .shape = "1, 1, width", .bare = true},
    {"v.position_embd",
     "vision.embeddings.position_embeddings|vision.embeddings.position_embedding",
     .shape = "1, positions + 1, width", .type = "F32"},
    {"v.blk.#.attn_q_norm", "vision.layers.#.self_attn.q_norm", .shape = "width", .optional = true},
    {"v.blk.#.attn_k_norm", "vision.layers.#.self_attn.k_norm", .shape = "width", .optional = true},
    {"v.blk.#.ls1", "vision.layers.#.lambda_1|vision.layers.#.ls1", .shape = "width"},
    {"v.blk.#.ls2", "vision.layers.#.lambda_2|vision.layers.#.ls2", .shape = "width"},
    {"mm.model.mlp.0", "projector.layer_norm|mlp1.0", .bias = BIAS_REQUIRED,
     .shape = "merged_width"},
    {"mm.model.mlp.1", "projector.linear_1|mlp1.1", .bias = BIAS_REQUIRED,
     .shape = "text_width, merged_width"},
    {"mm.model.mlp.3", "projector.linear_2|mlp1.3", .bias = BIAS_REQUIRED,
     .shape = "text_width, text_width"},
    {0},
};

static const struct limit limits[] = {
    {"norm_type", "(norm_type == 'rms_norm') == is_largest",
     "llama.cpp uses RMS norms in the tower of 6B weights, and in no other"},
    {"vision_feature_layer ?? select_layer", "(vision_feature_layer ?? select_layer ?? -1) == -1",
     "llama.cpp reads the last layer"},
    FIXED("ps_version", "'v2'"),
    {0},
};

static const struct rename renames[] = {
    {"^vision.layer.", "vision.layers."},
    {"^vision.layernorm.", "vision.post_layernorm."},
    {".patch_embeddings.projection.", ".patch_embedding."},
    {".attention.projection_layer.", ".self_attn.out_proj."},
    {".attention.", ".self_attn."},
    {".layernorm_before.", ".layer_norm1."},
    {".layernorm_after.", ".layer_norm2."},
    {0},
};

const struct family internvl_projector_family = {
    .title = "InternVL vision",
    .architecture = "clip",
    .classes = "InternVLForConditionalGeneration",
    .extends = {&siglip_part},
    .terms = terms,
    .keys = keys,
    .tensors = tensors,
    .limits = limits,
    .renames = renames,
};
