// The router reads the input of attention.
#include "convert/families/parts/parts.h"

static const struct definition defaults[] = {
    {"num_local_experts", "moe_num_primary_experts"},
    {"num_experts_per_tok", "moe_num_active_primary_experts"},
    {"moe_intermediate_size", "moe_ffn_hidden_size"},
    {"intermediate_size", "moe_ffn_hidden_size"},
    {0},
};

static const struct definition terms[] = {
    {"activations", "['relu']"},
    {"has_window", "sum(sliding_window_layout) > 0"},
    {0},
};

static const struct key_rule keys[] = {
    {"expert_gating_func", VALUE_U32, "moe_primary_router_apply_softmax ? 1 : 2"},
    {"attention.sliding_window", VALUE_U32, "has_window ? sliding_window_size : null"},
    {0},
};

static const struct tensor_rule tensors[] = {
    {"blk.#.ffn_gate_inp", "layers.#.mlp.primary_router"},
    {"blk.#.ffn_gate_exps", "layers.#.mlp.experts.$.gate"},
    {"blk.#.ffn_up_exps", "layers.#.mlp.experts.$.up"},
    {"blk.#.ffn_down_exps", "layers.#.mlp.experts.$.down"},
    {0},
};

static const struct limit limits[] = {
    {"sliding_window_layout",
     "!has_window || (sliding_window_size == 4096 && all(each_layer(sliding_window_layout[layer] "
     "== (layer % 4 != 0))))",
     "llama.cpp has a window of 4096 in all but every fourth layer, or none"},
    {"rope_layout", "all(each_layer((rope_layout[layer] ?? 1) == (!has_window || layer % 4 != 0)))",
     "llama.cpp leaves rope out of just the layers between windows"},
    {0},
};

const struct family smallthinker_family = {
    .title = "SmallThinker",
    .architecture = "smallthinker",
    .classes = "SmallThinkerForCausalLM",
    .model_types = "smallthinker",
    .extends = {&decoder_part, &experts_part, &whole_rope_part},
    .defaults = defaults,
    .terms = terms,
    .keys = keys,
    .tensors = tensors,
    .limits = limits,
};
