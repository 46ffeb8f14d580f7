#include "convert/families/parts/parts.h"

extern const struct family glm_family;

static const struct definition defaults[] = {
    {"head_dim", "rope.mrope_section ? null : 128"},
    {0},
};

static const struct definition terms[] = {
    // With positions for images, the runtime rotates the two halves of a head, not neighbours.
    {"halved", "join(1, slice(1, 0, rope_size) | split(1, rope_size // 2) | swap(1, 2) | merge(1), "
               "slice(1, rope_size, key_size - rope_size)) | merge(0)"},
    {"query_steps", "rope.mrope_section ? (split(0, heads) | halved) : same()"},
    {"key_steps", "rope.mrope_section ? (split(0, kv_heads) | halved) : same()"},
    {0},
};

static const struct key_rule keys[] = {
    {"rope.dimension_sections", VALUE_I32,
     "rope.mrope_section ? each(4, rope.mrope_section[index] ?? 0) : null"},
    {0},
};

static const struct tensor_rule tensors[] = {
    {"blk.#.post_attention_norm", "layers.#.post_self_attn_layernorm"},
    {"blk.#.post_ffw_norm", "layers.#.post_mlp_layernorm"},
    {0},
};

static const struct limit limits[] = {
    {"head_dim", LIFTED},
    {0},
};

const struct family glm4_family = {
    .title = "GLM-4 0414, GLM-4.1V",
    .architecture = "glm4",
    .classes = "Glm4ForCausalLM Glm4vForConditionalGeneration",
    .model_types = "glm4 glm4v_text",
    .extends = {&glm_family},
    .defaults = defaults,
    .terms = terms,
    .keys = keys,
    .tensors = tensors,
    .limits = limits,
};
