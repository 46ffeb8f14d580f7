// Without experts, the shared expert is the feed-forward network.
#include "convert/families/parts/parts.h"

extern const struct family granite_moe_family;

static const struct definition defaults[] = {
    {"state_size", "mamba_d_state ?? 256"},
    {"mamba_n_heads", "128"},
    {"num_local_experts", "8"},
    {"num_experts_per_tok", "2"},
    {"shared_intermediate_size", "1024"},
    {0},
};

static const struct definition terms[] = {
    {"attends", "layer_types[layer] in ['attention', 'full_attention']"},
    {"other_layers", "layer_types ? sum(each_layer(!attends && !(layer_types[layer] in ['mamba', "
                     "'linear_attention']))) : 0"},
    {"has_attention", "kv_heads > 0"},
    {"has_experts", "experts > 0"},
    {0},
};

static const struct key_rule keys[] = {
    {"feed_forward_length", VALUE_U32,
     "num_local_experts ? intermediate_size : shared_intermediate_size", .required = true},
    {"attention.head_count_kv", VALUE_U32,
     "each_layer(attends ? num_key_value_heads ?? heads : 0)"},
    {"expert_count", VALUE_U32, "num_local_experts"},
    {"expert_used_count", VALUE_U32, "experts ? num_experts_per_tok : 0"},
    {"expert_shared_feed_forward_length", VALUE_U32, "shared_intermediate_size"},
    // The runtime reads this as whether to rotate at all.
    {"rope.scaling.finetuned", VALUE_BOOL, "position_embedding_type == 'rope'"},
    {0},
};

static const struct tensor_rule tensors[] = {
    {"blk.#.ffn_gate", "layers.#.shared_mlp.input_linear", "part(0, 0, ffn_width, ffn_width)",
     "has_dense_ffn"},
    {"blk.#.ffn_up", "layers.#.shared_mlp.input_linear", "part(0, 1, ffn_width, ffn_width)",
     "has_dense_ffn"},
    {"blk.#.ffn_down", "layers.#.shared_mlp.output_linear", .when = "has_dense_ffn"},
    {0},
};

static const struct limit limits[] = {
    {"other_layers", "!other_layers", "only Mamba and attention layers are converted"},
    {"layer_types", "sum(each_layer(has_attention)) > 0 && sum(each_layer(has_mixer)) > 0",
     "llama.cpp needs this family to have both attention and Mamba layers"},
    {0},
};

const struct family granite_hybrid_family = {
    .title = "Granite 4 hybrid",
    .architecture = "granitehybrid",
    .classes = "GraniteMoeHybridForCausalLM",
    .model_types = "granitemoehybrid",
    .extends = {&granite_moe_family, &mamba2_part},
    .defaults = defaults,
    .terms = terms,
    .keys = keys,
    .tensors = tensors,
    .limits = limits,
};
