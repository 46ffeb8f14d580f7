#include "convert/families/parts/parts.h"

static const struct definition defaults[] = {
    {"rms_norm_eps", "1e-5"},
    {"head_dim", "128"},
    {"num_dense_layers", "1"},
    {"num_shared_experts", "2"},
    {"routed_scaling_factor", "route_scale"},
    {"norm_topk_prob", "route_norm ?? true"},
    {"sliding_window_pattern", "global_attn_every_n_layers"},
    {0},
};

static const struct definition terms[] = {
    {"usual_period", "4"},
    {0},
};

static const struct key_rule keys[] = {
    {"rope.dimension_count", VALUE_U32, "head_size"},
    {"vocab_size", VALUE_U32, "vocab_size"},
    {0},
};

static const struct tensor_rule tensors[] = {
    {"blk.#.attn_gate", "layers.#.self_attn.gate_proj", .shape = "query_rows, width"},
    {"blk.#.post_attention_norm", "layers.#.post_attention_layernorm"},
    {"blk.#.ffn_norm", "layers.#.pre_mlp_layernorm"},
    {"blk.#.post_ffw_norm", "layers.#.post_mlp_layernorm"},
    {0},
};

static const struct limit limits[] = {
    {"mup_enabled", "mup_enabled", "llama.cpp always scales this family's embeddings"},
    {"global_attn_every_n_layers", "has_window && period == 4",
     "llama.cpp leaves rope out of every fourth layer"},
    {0},
};

static const struct rename renames[] = {
    {".mlp.router.gate.", ".mlp.gate."},
    {0},
};

const struct family afmoe_family = {
    .title = "Trinity",
    .architecture = "afmoe",
    .classes = "AfmoeForCausalLM",
    .model_types = "afmoe",
    .extends = {&decoder_part, &qk_norm_part, &window_part, &routing_part},
    .defaults = defaults,
    .terms = terms,
    .keys = keys,
    .tensors = tensors,
    .limits = limits,
    .renames = renames,
};
