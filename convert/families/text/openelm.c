// Each layer has sizes of its own.
#include "convert/families/parts/parts.h"

static const struct definition defaults[] = {
    {"hidden_size", "model_dim"},
    {"num_hidden_layers", "num_transformer_layers"},
    {"max_position_embeddings", "max_context_length"},
    {"rope_theta", "rope_freq_constant ?? 10000"},
    {"tie_word_embeddings", "share_input_output_layers"},
    {"hidden_act", "activation_fn_name"},
    {0},
};

static const struct definition terms[] = {
    {"stated_width", "ffn_multipliers[layer] * model_dim"},
    {"rounded_width",
     "max((stated_width + ffn_dim_divisor / 2) // 1 // ffn_dim_divisor, 1) * ffn_dim_divisor"},
    {0},
};

static const struct key_rule keys[] = {
    {"feed_forward_length", VALUE_U32,
     "each_layer(rounded_width + (rounded_width < 0.9 * stated_width) * ffn_dim_divisor)",
     .required = true},
    {"attention.head_count", VALUE_U32, "num_query_heads", .required = true},
    {"attention.head_count_kv", VALUE_U32, "num_kv_heads"},
    {"rope.dimension_count", VALUE_U32, "head_dim"},
    {0},
};

static const struct tensor_rule tensors[] = {
    {"token_embd", "token_embeddings"},
    {"blk.#.attn_norm", "layers.#.attn_norm"},
    {"blk.#.attn_qkv", "layers.#.self_attn.qkv_proj"},
    {"blk.#.attn_output", "layers.#.self_attn.out_proj"},
    {"blk.#.ffn_norm", "layers.#.ffn_norm"},
    {"blk.#.ffn_gate", "layers.#.ffn.proj_1", "part(0, 0, ffn_width, ffn_width)"},
    {"blk.#.ffn_up", "layers.#.ffn.proj_1", "part(0, 1, ffn_width, ffn_width)"},
    {"blk.#.ffn_down", "layers.#.ffn.proj_2"},
    {0},
};

static const struct rename renames[] = {
    {".attn.", ".self_attn."},
    {0},
};

const struct family openelm_family = {
    .title = "OpenELM",
    .architecture = "openelm",
    .classes = "OpenELMForCausalLM",
    .model_types = "openelm",
    .extends = {&decoder_part, &qk_norm_part, &fused_qkv_part, &tied_head_part},
    .defaults = defaults,
    .terms = terms,
    .keys = keys,
    .tensors = tensors,
    .renames = renames,
};
