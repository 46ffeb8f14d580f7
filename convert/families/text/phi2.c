// Attention and the feed-forward network run side by side, after one norm.
#include "convert/families/parts/parts.h"

static const struct definition defaults[] = {
    {"partial_rotary_factor", "0.5"},
    {0},
};

static const struct tensor_rule tensors[] = {
    {"output_norm", "final_layernorm", .bias = BIAS_REQUIRED},
    {"output", "lm_head", .bias = BIAS_REQUIRED},
    {"blk.#.attn_output", "layers.#.self_attn.dense", .bias = BIAS_REQUIRED},
    {"blk.#.ffn_norm", .when = "false"},
    {"blk.#.ffn_up", "layers.#.mlp.fc1", .bias = BIAS_REQUIRED},
    {"blk.#.ffn_down", "layers.#.mlp.fc2", .bias = BIAS_REQUIRED},
    {0},
};

static const struct limit limits[] = {
    {"qk_layernorm", "!qk_layernorm", "llama.cpp has no such norms for this family"},
    {0},
};

const struct family phi2_family = {
    .title = "Phi-1 and Phi-2",
    .architecture = "phi2",
    .classes = "PhiForCausalLM",
    .model_types = "phi",
    .extends = {&layer_norm_decoder_part, &plain_ffn_part, &square_attention_part},
    .defaults = defaults,
    .tensors = tensors,
    .limits = limits,
};
