// Some layers have a merger of their own, whose output enters the language model's first layers.
#include "convert/families/parts/parts.h"

extern const struct family qwen2_vl_projector_family;

#define DEEP(name)                                                                                 \
    "vision.deepstack_merger_list.{find(deep_layers, layer)}." name,                               \
        .when = "@vision.is_deepstack_layers", .bias = BIAS_REQUIRED

static const struct definition terms[] = {
    {"projector_type", "'qwen3vl_merger'"},
    {"activation", "tower.hidden_act ?? 'gelu_pytorch_tanh'"},
    {"usual_mean", "0.5"},
    {"usual_deviation", "0.5"},
    {"has_fused_attention", "true"},
    {"ffn_width", "@vision.feed_forward_length"},
    {"deep_layers", "tower.deepstack_visual_indexes ?? (has('vision.deepstack_merger_list.0.norm') "
                    "? [8, 16, 24] : [])"},
    {0},
};

static const struct key_rule keys[] = {
    {"vision.embedding_length", VALUE_U32, "tower.hidden_size ?? 1152", .required = true},
    {"vision.feed_forward_length", VALUE_U32, "tower.intermediate_size ?? 4304", .required = true},
    {"vision.block_count", VALUE_U32, "tower.depth ?? 27", .required = true},
    {"vision.patch_size", VALUE_U32, "tower.patch_size ?? 16", .required = true},
    {"vision.image_size", VALUE_U32, "pow(tower.num_position_embeddings ?? 2304, 0.5) * patch",
     .required = true},
    {"vision.spatial_merge_size", VALUE_U32, "2"},
    {"vision.is_deepstack_layers", VALUE_BOOL, "each_layer(layer in deep_layers)"},
    {0},
};

static const struct tensor_rule tensors[] = {
    {"v.patch_embd.bias", "vision.patch_embed.proj.bias", .shape = "width"},
    {"v.position_embd", "vision.pos_embed", .shape = "pow(@vision.image_size // patch, 2), width",
     .type = "F32"},
    {"v.blk.#.attn_qkv", "vision.layers.#.attn.qkv", .bias = BIAS_REQUIRED},
    {"v.deepstack.#.norm", DEEP("norm"), .shape = "4 * width"},
    {"v.deepstack.#.fc1", DEEP("fc1"), .shape = "4 * width, 4 * width"},
    {"v.deepstack.#.fc2", DEEP("fc2"), .shape = "text_width, 4 * width"},
    {0},
};

static const struct rename renames[] = {
    {".linear_fc", ".fc"},
    {0},
};

const struct family qwen3_vl_projector_family = {
    .title = "Qwen3-VL and Qwen3.5 vision",
    .architecture = "clip",
    .classes = "Qwen3VLForConditionalGeneration Qwen3VLModel Qwen3VLMoeForConditionalGeneration "
               "Qwen3_5ForConditionalGeneration Qwen3_5MoeForConditionalGeneration "
               "Qwen4ExpForConditionalGeneration",
    .model_types = "qwen3_vl qwen3_vl_moe qwen3_5 qwen3_5_moe",
    .extends = {&qwen2_vl_projector_family},
    .terms = terms,
    .keys = keys,
    .tensors = tensors,
    .renames = renames,
};
