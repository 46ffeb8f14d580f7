#include "convert/families/parts/parts.h"

static const struct definition defaults[] = {
    {"head_dim", "128"},
    {"sliding_window", "513"},
    {"norm_topk_prob", "true"},
    {"routed_scaling_factor", "1"},
    {"n_shared_experts", "shared_expert_intermediate_size // moe_intermediate_size"},
    {"mlp_only_layers", "[0, 1]"},
    {0},
};

static const struct definition terms[] = {
    {"dense_layers", "count(mlp_only_layers)"},
    {0},
};

static const struct key_rule keys[] = {
    {"expert_shared_feed_forward_length", VALUE_U32, "shared_expert_intermediate_size",
     .required = true},
    {"attention.rope_pattern", VALUE_BOOL,
     "each_layer(no_rope_layer_indices ? !(layer in no_rope_layer_indices) : is_local)",
     .required = true},
    {0},
};

static const struct tensor_rule tensors[] = {
    {"blk.#.attn_sinks", "layers.#.self_attn.softmax_offset"},
    {"blk.#.exp_probs_b.bias", "layers.#.mlp.gate.expert_bias",
     .when = "has_experts && router_expert_bias"},
    {0},
};

static const struct limit limits[] = {
    {"mlp_only_layers",
     "mlp_only_layers == each(dense_layers, index) && (decoder_sparse_step ?? 1) == 1",
     "llama.cpp expects experts in every layer after the dense ones"},
    {0},
};

static const struct drop drops[] = {
    {"*.gate.expert_bias", "!router_expert_bias"},
    {0},
};

const struct family flint_family = {
    .title = "Flint",
    .architecture = "flint",
    .classes = "FlintForCausalLM",
    .model_types = "flint",
    .extends = {&decoder_part, &qk_norm_part, &window_list_part, &routing_part, &own_head_part},
    .defaults = defaults,
    .terms = terms,
    .keys = keys,
    .tensors = tensors,
    .limits = limits,
    .drops = drops,
};
