#include "convert/families/parts/parts.h"

static const struct definition defaults[] = {
    {"rms_norm_eps", "1e-5"},
    {"partial_rotary_factor", "0.5"},
    {"routed_scaling_factor", "1"},
    {"norm_topk_prob", "true"},
    {"n_shared_experts", "1"},
    {"first_k_dense_replace", "1"},
    {0},
};

static const struct definition terms[] = {
    {"rope_type", "rope.mrope_section ? 'default' : rope.rope_type ?? rope.type ?? 'default'"},
    {0},
};

static const struct key_rule keys[] = {
    {"rope.dimension_count", VALUE_U32, "head_size * rope_fraction // 1"},
    {"rope.dimension_sections", VALUE_I32,
     "rope.mrope_section ? each(4, rope.mrope_section[index] ?? 0) : null"},
    {0},
};

static const struct tensor_rule tensors[] = {
    {"blk.#.attn_q_norm", "layers.#.self_attn.q_norm", .when = "use_qk_norm"},
    {"blk.#.attn_k_norm", "layers.#.self_attn.k_norm", .when = "use_qk_norm"},
    {"blk.#.ffn_norm", .when = "false"},
    {"blk.#.post_attention_norm", "layers.#.post_attention_layernorm"},
    {0},
};

const struct family glm4_moe_family = {
    .title = "GLM-4.5 to 4.7",
    .architecture = "glm4moe",
    .classes = "Glm4MoeForCausalLM Glm4vMoeForConditionalGeneration",
    .model_types = "glm4_moe glm4v_moe_text",
    .extends = {&decoder_part, &routing_part, &prediction_part},
    .defaults = defaults,
    .terms = terms,
    .keys = keys,
    .tensors = tensors,
};
