#include "convert/families/parts/parts.h"

extern const struct family phi2_family;

static const struct definition defaults[] = {
    {"intermediate_size", "n_inner ?? 4 * hidden_size"},
    {"num_key_value_heads", "n_head_kv ?? num_attention_heads"},
    {"hidden_act", "activation_function"},
    {0},
};

static const struct key_rule keys[] = {
    {"rope.dimension_count", VALUE_U32, "rotary_dim"},
    {0},
};

static const struct tensor_rule tensors[] = {
    {"token_embd", "embd.wte"},
    {"output_norm", "lm_head.ln", .bias = BIAS_REQUIRED},
    {"output", "lm_head.linear", .bias = BIAS_REQUIRED},
    {"blk.#.attn_norm", "h.#.ln", .bias = BIAS_REQUIRED},
    {"blk.#.attn_qkv", "h.#.mixer.Wqkv", .bias = BIAS_REQUIRED},
    {"blk.#.attn_output", "h.#.mixer.out_proj", .bias = BIAS_REQUIRED},
    {"blk.#.ffn_up", "h.#.mlp.fc1", .bias = BIAS_REQUIRED},
    {"blk.#.ffn_down", "h.#.mlp.fc2", .bias = BIAS_REQUIRED},
    {0},
};

const struct family phi2_original_family = {
    .title = "Phi-1 and Phi-2, as first released",
    .architecture = "phi2",
    .classes = "PhiForCausalLM",
    .model_types = "phi-msft",
    .when = "rotary_dim",
    .extends = {&phi2_family, &fused_qkv_part},
    .defaults = defaults,
    .keys = keys,
    .tensors = tensors,
};
