#include "convert/families/projectors/towers.h"

static const struct definition terms[] = {
    {"projector_type", "'kimivl'"},
    {"side", "tower.init_pos_emb_height ?? tower.pos_emb_height ?? 64"},
    {0},
};

static const struct key_rule keys[] = {
VISION_SIZES(tower.vt_hidden_size ?? 1152, tower.vt_intermediate_size ?? 4304, tower.vt_num_hidden_layers ?? 27, tower.vt_num_attention_heads ?? 16),
VISION_EPSILON("1e-5"),
REQUIRED_U32("vision.patch_size", "tower.patch_size ?? 14"),
REQUIRED_U32("vision.image_size", "side * patch"),
{"vision.projector.scale_factor", VALUE_U32, "tower.merge_kernel_size[0] ?? 2"},
{0},
};

static const struct tensor_rule tensors[] = {
    {"v.position_embd", "vision.patch_embed.pos_emb", "merge(0)", .shape = "null, width",
     .type = "F32"},
    SPLIT_ATTENTION("vision.layers.#.wqkv"),
    {"v.blk.#.ffn_up", "vision.layers.#.mlp.fc0", .bias = BIAS_REQUIRED},
    {"v.blk.#.ffn_down", "vision.layers.#.mlp.fc1", .bias = BIAS_REQUIRED},
    {"mm.input_norm", "projector.pre_norm", .bias = BIAS_REQUIRED, .shape = "width"},
    {"mm.1", "projector.linear_1|projector.proj.0", .bias = BIAS_REQUIRED,
     .shape = "merged_width, merged_width"},
    {"mm.2", "projector.linear_2|projector.proj.2", .bias = BIAS_REQUIRED,
     .shape = "text_width, merged_width"},
    {0},
};

static const struct rename renames[] = {
    {"^mm_projector.", "projector."},
    {"^vision.blocks.", "vision.layers."},
    {"^vision.final_layernorm.", "vision.post_layernorm."},
    {"^vision.patch_embed.proj.", "vision.embeddings.patch_embedding."},
    {".norm0.", ".layer_norm1."},
    {".norm1.", ".layer_norm2."},
    {".wo.", ".self_attn.out_proj."},
    {0},
};

const struct family kimi_vl_projector_family = {
    .title = "Kimi-VL vision",
    .architecture = "clip",
    .classes = "KimiVLForConditionalGeneration",
    .extends = {&siglip_part},
    .terms = terms,
    .keys = keys,
    .tensors = tensors,
    .renames = renames,
};
