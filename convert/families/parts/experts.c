#include "convert/families/parts/parts.h"

static const struct definition defaults[] = {
    {"num_local_experts", "num_experts ?? n_routed_experts"},
    {0},
};

static const struct definition terms[] = {
    {"has_experts", "layer >= (@leading_dense_block_count ?? 0)"},
    {"bias_of_experts", "null"},
    {0},
};

static const struct key_rule keys[] = {
    {"expert_count", VALUE_U32, "num_local_experts", .required = true},
    {"expert_used_count", VALUE_U32, "num_experts_per_tok", .required = true},
    {"expert_feed_forward_length", VALUE_U32, "moe_intermediate_size"},
    {0},
};

#define EXPERTS .when = "has_experts", .bias = "bias_of_experts"

// transformers saves one tensor for each expert, or all of a layer's as two.
static const struct tensor_rule tensors[] = {
    {"blk.#.ffn_gate_inp", "layers.#.mlp.gate|layers.#.mlp.router", EXPERTS},
    {"blk.#.ffn_gate_exps", "layers.#.mlp.experts.$.gate_proj|layers.#.mlp.experts.$.w1", EXPERTS},
    {"blk.#.ffn_gate_exps", "layers.#.mlp.experts.gate_up_proj",
     "part(1, 0, expert_width, expert_width)", EXPERTS},
    {"blk.#.ffn_up_exps", "layers.#.mlp.experts.$.up_proj|layers.#.mlp.experts.$.w3", EXPERTS},
    {"blk.#.ffn_up_exps", "layers.#.mlp.experts.gate_up_proj",
     "part(1, 1, expert_width, expert_width)", EXPERTS},
    {"blk.#.ffn_down_exps", "layers.#.mlp.experts.$.down_proj|layers.#.mlp.experts.$.w2", EXPERTS},
    {"blk.#.ffn_down_exps", "layers.#.mlp.experts.down_proj", EXPERTS},
    {0},
};

static const struct limit limits[] = {
    {"num_experts_per_tok",
     "!experts || (@expert_used_count >= 1 && @expert_used_count <= experts)",
     "it must be from 1 to the number of experts, {experts}"},
    {"experts", "experts <= 1024", "llama.cpp runs at most 1024 in a layer"},
    {0},
};

static const struct rename renames[] = {
    {".block_sparse_moe.", ".mlp."},
    {0},
};

const struct family experts_part = {
    .extends = {&model_part},
    .defaults = defaults,
    .terms = terms,
    .keys = keys,
    .tensors = tensors,
    .limits = limits,
    .renames = renames,
};

static const struct definition shared_terms[] = {
    {"has_shared_experts", "has_experts && shared_width > 0"},
    {0},
};

static const struct tensor_rule shared_tensors[] = {
    {"blk.#.ffn_gate_shexp", "layers.#.mlp.shared_experts.gate_proj", .when = "has_shared_experts"},
    {"blk.#.ffn_up_shexp", "layers.#.mlp.shared_experts.up_proj", .when = "has_shared_experts"},
    {"blk.#.ffn_down_shexp", "layers.#.mlp.shared_experts.down_proj", .when = "has_shared_experts"},
    {0},
};

static const struct rename shared_renames[] = {
    {".shared_expert.", ".shared_experts."},
    {0},
};

const struct family shared_experts_part = {
    .extends = {&experts_part},
    .terms = shared_terms,
    .tensors = shared_tensors,
    .renames = shared_renames,
};
