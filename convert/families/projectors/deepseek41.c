#include "convert/families/projectors/towers.h"

#define HALF(place) "vision.layers.#.mlp.w1", "part(0, " #place ", ffn_width, ffn_width)"
#define MARKER(name, source) name, source, .shape = "text_width", .bare = true

static const struct definition terms[] = {
    {"projector_type", "'deepseek41v'"},
    // The releases have no file for their processor.
    {"processor", "file('preprocessor_config.json') ?? root"},
    {"activation", "'silu'"},
    {"has_fused_attention", "true"},
    {"bias_of_norms", "null"},
    {"bias_of_layers", BIAS_OPTIONAL},
    {"has_padding", "false"},
    // V4 has these settings at the top of its config.
    {"merges", "tower.downsample_ratio ?? vision_downsample_ratio"},
    {"patch_size", "tower.patch_size ?? vision_patch_size"},
    {"rope_base", "tower.rope_theta ?? vision_rope_theta"},
    {0},
};

static const struct key_rule keys[] = {
    VISION_SIZES(vision_dim, vision_inter_dim, vision_n_layers, vision_n_heads),
    VISION_EPSILON("1e-6"),
    REQUIRED_U32("vision.patch_size", "patch_size"),
    REQUIRED_U32("vision.image_size", "16 * patch_size * merges"),
    REQUIRED_U32("vision.projector.scale_factor", "merges"),
    REQUIRED_U32("vision.image_min_pixels", "tower.min_pixels ?? vision_min_pixels"),
    {0},
};

static const struct tensor_rule tensors[] = {
    {"v.patch_embd", "vision.patch_embed.proj", "reshape(width, 3, patch, patch)",
     .shape = "width, 3, patch, patch", .type = "F32"},
    {"v.patch_embd.bias", "vision.patch_embed.proj.bias", .shape = "width", .optional = true},
    {"v.blk.#.attn_qkv", "vision.layers.#.attn.wqkv", .bias = BIAS_OPTIONAL},
    {"v.blk.#.ffn_gate", HALF(0), .bias = BIAS_OPTIONAL},
    {"v.blk.#.ffn_up", HALF(1), .bias = BIAS_OPTIONAL},
    {"v.post_ln", "vision.norm", .shape = "width"},
    {"mm.1", "aligner.w1", .bias = BIAS_REQUIRED, .shape = "null, null"},
    {"mm.2", "aligner.w2", .bias = BIAS_REQUIRED, .shape = "text_width, null"},
    {MARKER("v.image_newline", "image_newline")},
    {MARKER("v.token_embd.img_start", "image_start")},
    {MARKER("v.token_embd.img_end", "image_end")},
    {MARKER("v.token_embd.img_pad", "image_pad"), .when = "has_padding"},
    {0},
};

static const struct limit limits[] = {
    FIXED("rope_base", "10000"),
    FIXED("tower.max_image_tokens", "1024"),
    {0},
};

static const struct drop drops[] = {
    // The rest of the language model.
    {"embed.*"}, {"head.*"}, {"hc_*"}, {"engram*"}, {0},
};

static const struct rename renames[] = {
    {"^vision.blocks.", "vision.layers."},
    QWEN_TOWER_NAMES,
    {".attn.wo.", ".self_attn.out_proj."},
    {".mlp.w2.", ".mlp.fc2."},
    {0},
};

const struct family deepseek41_projector_family = {
    .title = "DeepSeek V4.1 vision",
    .architecture = "clip",
    .classes = "DeepseekV41ForCausalLM",
    .extends = {&tower_part},
    .terms = terms,
    .keys = keys,
    .tensors = tensors,
    .limits = limits,
    .drops = drops,
    .renames = renames,
};
