// Each layer has sizes of its own, and may lack attention or its feed-forward network, or have one
// matrix in place of attention.
#include "convert/families/parts/parts.h"

extern const struct family llama_family;

static const struct definition terms[] = {
    {"attention", "block_configs[layer].attention"},
    {"ffn", "block_configs[layer].ffn"},
    {"has_attention", "kv_heads > 0"},
    {"has_dense_ffn", "ffn_width > 0"},
    {0},
};

static const struct key_rule keys[] = {
    {"feed_forward_length", VALUE_U32,
     "block_configs ? each_layer(ffn.no_op ? 0 : (2 * (ffn.ffn_mult ?? 0) * hidden_size / 3 // 1 + "
     "255) // 256 * 256) : intermediate_size",
     .required = true},
    {"attention.head_count", VALUE_U32,
     "block_configs ? each_layer(attention.n_heads_in_group || attention.replace_with_linear ? "
     "num_attention_heads : 0) : num_attention_heads",
     .required = true},
    {"attention.head_count_kv", VALUE_U32,
     "block_configs ? each_layer(num_attention_heads // attention.n_heads_in_group ?? 0) : "
     "listed(num_key_value_heads_per_layer) ?? num_key_value_heads"},
    {0},
};

static const struct tensor_rule tensors[] = {
    {"blk.#.attn_norm", "layers.#.input_layernorm", .when = "heads > 0"},
    {"blk.#.attn_output", "layers.#.self_attn.o_proj|layers.#.self_attn.linear_attn",
     .when = "heads > 0", .bias = BIAS_OPTIONAL},
    {"blk.#.ffn_norm", "layers.#.post_attention_layernorm", .when = "has_dense_ffn"},
    {0},
};

static const struct limit limits[] = {
    {"block_configs",
     "all(each_layer(!attention.window_length && !ffn.replace_with_linear && (layer > 0 || heads > "
     "0)))",
     "llama.cpp needs attention in the first layer, no windows, and no single matrix for a "
     "feed-forward network"},
    {0},
};

const struct family deci_family = {
    .title = "Llama-Nemotron and DeciLM",
    .architecture = "deci",
    .classes = "DeciLMForCausalLM",
    .model_types = "nemotron-nas deci",
    .extends = {&llama_family},
    .terms = terms,
    .keys = keys,
    .tensors = tensors,
    .limits = limits,
};
