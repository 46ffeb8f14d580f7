#include "convert/families/parts/parts.h"

static const struct definition defaults[] = {
    {"partial_rotary_factor", "rope_pct ?? 0.25"},
    {"use_parallel_residual", "false"},
    {0},
};

static const struct key_rule keys[] = {
    {"use_parallel_residual", VALUE_BOOL, "use_parallel_residual"},
    {0},
};

static const struct tensor_rule tensors[] = {
    {"blk.#.attn_q_norm", "layers.#.self_attn.q_layernorm.norms.$", .when = "qk_layernorm",
     .shape = "heads, key_size", .stack = "heads"},
    {"blk.#.attn_k_norm", "layers.#.self_attn.k_layernorm.norms.$", .when = "qk_layernorm",
     .shape = "kv_heads, key_size", .stack = "kv_heads"},
    // The runtime takes the lack of this norm to mean a parallel residual.
    {"blk.#.ffn_norm", "layers.#.post_attention_layernorm", .when = "!use_parallel_residual",
     .bias = BIAS_REQUIRED},
    {0},
};

const struct family stablelm_family = {
    .title = "StableLM",
    .architecture = "stablelm",
    .classes = "StableLmForCausalLM StableLMEpochForCausalLM LlavaStableLMEpochForCausalLM",
    .model_types = "stablelm",
    .extends = {&layer_norm_decoder_part, &own_head_part, &square_attention_part},
    .defaults = defaults,
    .keys = keys,
    .tensors = tensors,
};
