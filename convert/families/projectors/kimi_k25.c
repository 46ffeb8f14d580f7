#include "convert/families/projectors/towers.h"

extern const struct family kimi_vl_projector_family;

static const struct definition terms[] = {
    {"projector_type", "'kimik25'"},
    {"has_fused_attention", "true"},
    // Pairs rotate by column and by row alternately. The runtime wants the columns' pairs first.
    {"by_axis", "part(0, 0, 2 * width, width) | split(0, 2 * heads) | split(1, key_size // 4) | "
                "split(2, 2) | swap(1, 2) | merge(0) | merge(0) | merge(0)"},
    {"most_patches", "processor.media_proc_cfg.in_patch_limit ?? processor.in_patch_limit ?? "
                     "processor.max_patches ?? 16384"},
    {0},
};

static const struct key_rule keys[] = {
    {"vision.image_min_pixels", VALUE_U32, "8 * patch * patch"},
    {"vision.image_max_pixels", VALUE_U32, "most_patches * patch * patch"},
    {0},
};

static const struct tensor_rule tensors[] = {
    {"v.position_embd", "vision.patch_embed.pos_emb", .shape = "null, null, width", .type = "F32"},
    {"v.blk.#.attn_qkv", "vision.layers.#.wqkv", "join(0, by_axis, part(0, 1, 2 * width, width))",
     .bias = BIAS_REQUIRED},
    {0},
};

static const struct drop drops[] = {
    {"vision.patch_embed.pos_emb.time_weight"},
    {0},
};

const struct family kimi_k25_projector_family = {
    .title = "Kimi K2.5 vision",
    .architecture = "clip",
    .classes = "KimiK25ForConditionalGeneration Kimi_K25ForConditionalGeneration",
    .extends = {&kimi_vl_projector_family},
    .terms = terms,
    .keys = keys,
    .tensors = tensors,
    .drops = drops,
};
