// Local layers have sinks, and more key and value heads. The prediction layers are local and dense.
#include "convert/families/parts/parts.h"

static const struct definition defaults[] = {
    {"rms_norm_eps", "layernorm_epsilon ?? 1e-5"},
    {"rope_local_base_freq", "swa_rope_theta"},
    {"norm_topk_prob", "true"},
    {"attention_value_scale", "0.707"},
    {0},
};

static const struct definition terms[] = {
    {"is_local", "layer >= num_hidden_layers || (layer_types ? layer_types[layer] == "
                 "'sliding_attention' : hybrid_layer_pattern[layer] == 1)"},
    {"dense_layers", "find(mlp_layer_types, 'sparse') ?? find(moe_layer_freq, 1) ?? 1"},
    {"has_experts", "!is_prediction && layer >= (@leading_dense_block_count ?? dense_layers)"},
    {0},
};

static const struct key_rule keys[] = {
    {"attention.head_count_kv", VALUE_U32,
     "each_layer(is_local ? swa_num_key_value_heads ?? 2 * num_key_value_heads : "
     "num_key_value_heads)"},
    {"attention.value_length", VALUE_U32, "v_head_dim"},
    {"attention.value_scale", VALUE_F32, "attention_value_scale"},
    {0},
};

static const struct tensor_rule tensors[] = {
    {"blk.#.attn_sinks", "layers.#.self_attn.attention_sink_bias|layers.#.self_attn.sinks",
     .optional = true},
    {"blk.#.layer_output_norm", "layers.#.final_layernorm", .when = "is_prediction",
     .optional = true},
    {0},
};

static const struct limit limits[] = {
    {"moe_layer_freq", "!moe_layer_freq || sum(moe_layer_freq) == num_hidden_layers - dense_layers",
     "llama.cpp expects experts in every layer after the dense ones"},
    {"routed_scaling_factor", "(routed_scaling_factor ?? 1) == 1 && norm_topk_prob",
     "llama.cpp takes it to be 1, and normalizes the experts' weights"},
    {"swa_head_dim",
     "(swa_head_dim ?? head_dim) == head_dim && (swa_v_head_dim ?? v_head_dim) == v_head_dim",
     "llama.cpp has heads of one size in all layers"},
    {0},
};

static const struct rename renames[] = {
    {"^mtp.layers.0.", "layers.{num_hidden_layers + 0}."},
    {"^mtp.layers.1.", "layers.{num_hidden_layers + 1}."},
    {"^mtp.layers.2.", "layers.{num_hidden_layers + 2}."},
    {".pre_mlp_layernorm.", ".post_attention_layernorm."},
    {0},
};

const struct family mimo2_family = {
    .title = "MiMo V2 Flash",
    .architecture = "mimo2",
    .classes = "MiMoV2FlashForCausalLM",
    .model_types = "mimo_v2_flash",
    .extends = {&decoder_part, &window_list_part, &routing_part, &prediction_part, &own_head_part},
    .defaults = defaults,
    .terms = terms,
    .keys = keys,
    .tensors = tensors,
    .limits = limits,
    .renames = renames,
};
