// A small dense network runs beside the experts.
#include "convert/families/parts/parts.h"

extern const struct family mixtral_family;

static const struct definition defaults[] = {
    {"rope_theta", "10000"},
    {0},
};

static const struct definition terms[] = {
    {"rope_types", "[]"},
    {0},
};

static const struct tensor_rule tensors[] = {
    {"blk.#.ffn_norm", "layers.#.residual_layernorm"},
    {"blk.#.ffn_norm_exps", "layers.#.post_attention_layernorm", .shape = "width"},
    {"blk.#.ffn_gate", "layers.#.residual_mlp.w1", .shape = "width, width"},
    {"blk.#.ffn_up", "layers.#.residual_mlp.w3", .shape = "width, width"},
    {"blk.#.ffn_down", "layers.#.residual_mlp.w2", .shape = "width, width"},
    {0},
};

static const struct limit limits[] = {
    {"parallel_attn_mlp_res", "parallel_attn_mlp_res && (moe_layer_frequency ?? 1) == 1",
     "llama.cpp has experts, beside attention, in every layer"},
    {0},
};

const struct family arctic_family = {
    .title = "Arctic",
    .architecture = "arctic",
    .classes = "ArcticForCausalLM",
    .model_types = "arctic",
    .extends = {&mixtral_family, &square_attention_part},
    .defaults = defaults,
    .terms = terms,
    .tensors = tensors,
    .limits = limits,
};
