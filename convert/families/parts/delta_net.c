// The runtime keeps a gated delta net's sizes in the keys of a state space model.
#include "convert/families/parts/parts.h"

#define LINEAR .when = "!has_attention"

static const struct definition defaults[] = {
    {"head_dim", "256"},
    {"partial_rotary_factor", "0.25"},
    {"max_position_embeddings", "32768"},
    {"linear_conv_kernel_dim", "4"},
    {"linear_key_head_dim", "128"},
    {"linear_value_head_dim", "128"},
    {"linear_num_key_heads", "16"},
    {"linear_num_value_heads", "32"},
    {"num_nextn_predict_layers", "mtp_num_hidden_layers"},
    {0},
};

static const struct definition terms[] = {
    {"full_layer_type", "'full_attention'"},
    {"interval", "@full_attention_interval ?? 4"},
    {"ends_interval", "(layer + 1) % interval == 0"},
    {"has_attention", "is_prediction || !(@attention.recurrent_layers ?? !ends_interval)"},
    // Each query head is followed by its gate.
    {"query_rows", "2 * heads * key_size"},
    {"norm_steps", "add(1)"},
    {"linear_key_heads", "@ssm.group_count"},
    {"linear_value_heads", "@ssm.time_step_rank"},
    {"linear_key_rows", "linear_key_heads * @ssm.state_size"},
    {"linear_value_rows", "@ssm.inner_size"},
    {"mixed_rows", "2 * linear_key_rows + linear_value_rows"},
    // How tensors with a row for each value head, or for each mixed channel, are reordered.
    {"value_steps", "same()"},
    {"mixed_steps", "same()"},
    {0},
};

static const struct key_rule keys[] = {
    {"ssm.conv_kernel", VALUE_U32, "linear_conv_kernel_dim", .required = true},
    {"ssm.state_size", VALUE_U32, "linear_key_head_dim", .required = true},
    {"ssm.group_count", VALUE_U32, "linear_num_key_heads", .required = true},
    {"ssm.time_step_rank", VALUE_U32, "linear_num_value_heads", .required = true},
    {"ssm.inner_size", VALUE_U32, "linear_num_value_heads * linear_value_head_dim",
     .required = true},
    {"full_attention_interval", VALUE_U32,
     "layer_types ? (find(layer_types, full_layer_type) ?? layers) + 1 : full_attention_interval "
     "?? 4"},
    {"attention.recurrent_layers", VALUE_BOOL,
     "layer_types ? each_layer(!is_prediction && !ends_interval) : null"},
    {"rope.dimension_count", VALUE_U32, "head_size * rope_fraction // 1"},
    {0},
};

static const struct tensor_rule tensors[] = {
    {"blk.#.ffn_norm", .when = "false"},
    {"blk.#.post_attention_norm", "layers.#.post_attention_layernorm", "norm_steps"},
    {"blk.#.ssm_conv1d", "layers.#.linear_attn.conv1d", "squeeze() | mixed_steps", LINEAR,
     .shape = "mixed_rows, @ssm.conv_kernel", .type = "F32"},
    {"blk.#.ssm_dt.bias", "layers.#.linear_attn.dt_bias", "value_steps", LINEAR,
     .shape = "linear_value_heads"},
    {"blk.#.ssm_a", "layers.#.linear_attn.A_log", "value_steps | negative_exp()", LINEAR,
     .shape = "linear_value_heads", .bare = true},
    {"blk.#.ssm_norm", "layers.#.linear_attn.norm", LINEAR, .shape = "@ssm.state_size"},
    {0},
};

static const struct limit limits[] = {
    {"layer_types",
     "!layer_types || all(each_layer(is_prediction || layer_types[layer] == (ends_interval ? "
     "full_layer_type : 'linear_attention')))",
     "llama.cpp needs full attention at a fixed interval, and linear attention between"},
    {"linear_value_head_dim", "linear_value_head_dim == linear_key_head_dim",
     "llama.cpp needs it to equal linear_key_head_dim"},
    {"linear_num_value_heads", "linear_value_heads % linear_key_heads == 0",
     "it must be a multiple of linear_num_key_heads"},
    {0},
};

const struct family delta_net_part = {
    .extends = {&decoder_part, &qk_norm_part, &qwen_prediction_part},
    .defaults = defaults,
    .terms = terms,
    .keys = keys,
    .tensors = tensors,
    .limits = limits,
};
