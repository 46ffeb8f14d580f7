// Queries and keys pass through two short convolutions. The router is a small network, and may
// choose no expert. Both sides of each residual sum are shifted and scaled; the runtime adds one
// bias.
#include "convert/families/parts/parts.h"

static const struct definition defaults[] = {
    {"rms_norm_eps", "1e-5"},        {"head_dim", "128"},

    {"tie_word_embeddings", "true"}, {"cca_time0", "2"},  {"cca_time1", "2"}, {0},
};

static const struct definition terms[] = {
    {"tokenizer_architecture", "'gemma4'"},
    {"rope", "rope_parameters.hybrid"},
    {"mixed_rows", "query_rows + key_rows"},
    {"router_width", "@router_hidden_size"},
    {0},
};

static const struct key_rule keys[] = {
    {"feed_forward_length", VALUE_U32, "intermediate_size"},
    {"ssm.conv_kernel", VALUE_U32, "cca_time0", .required = true},
    {"router_hidden_size", VALUE_U32, "router_hidden_size", .required = true},
    {0},
};

static const struct tensor_rule tensors[] = {
    {"res_scale_in", "input_hidden_states_scale", .shape = "width"},
    {"res_scale_in.bias", "input_hidden_states_bias", .shape = "width"},
    {"blk.#.attn_v", "layers.#.self_attn.v_proj_current",
     "join(0, same(), from('layers.#.self_attn.v_proj_delayed'))"},
    {"blk.#.ssm_conv1d", "layers.#.self_attn.conv_qk_depthwise", "squeeze()", .bias = BIAS_REQUIRED,
     .shape = "mixed_rows, @ssm.conv_kernel", .type = "F32"},
    {"blk.#.cca_conv_grp", "layers.#.self_attn.conv_qk_grouped",
     "split(0, heads + kv_heads) | swap(2, 3) | swap(1, 2) | swap(0, 1)",
     .shape = "@ssm.conv_kernel, heads + kv_heads, key_size, key_size", .type = "F32"},
    {"blk.#.cca_conv_grp.bias", "layers.#.self_attn.conv_qk_grouped.bias", .shape = "mixed_rows"},
    {"blk.#.cca_temp", "layers.#.self_attn.qk_norm.temp", .shape = "kv_heads"},
    {"blk.#.attn_res_scale_hs", "layers.#.post_attention_residual_scale.hidden_states_scale",
     .shape = "width"},
    {"blk.#.attn_resid_scale", "layers.#.post_attention_residual_scale.residual_scale",
     .shape = "width"},
    {"blk.#.attn_resid_scale.bias", "layers.#.post_attention_residual_scale.hidden_states_bias",
     "times(from('layers.#.post_attention_residual_scale.hidden_states_scale')) | "
     "plus(from('layers.#.post_attention_residual_scale.residual_bias') | "
     "times(from('layers.#.post_attention_residual_scale.residual_scale')))",
     .shape = "width"},
    {"blk.#.ffn_res_scale_hs", "layers.#.post_mlp_residual_scale.hidden_states_scale",
     .shape = "width"},
    {"blk.#.ffn_resid_scale", "layers.#.post_mlp_residual_scale.residual_scale", .shape = "width"},
    {"blk.#.ffn_resid_scale.bias", "layers.#.post_mlp_residual_scale.hidden_states_bias",
     "times(from('layers.#.post_mlp_residual_scale.hidden_states_scale')) | "
     "plus(from('layers.#.post_mlp_residual_scale.residual_bias') | "
     "times(from('layers.#.post_mlp_residual_scale.residual_scale')))",
     .shape = "width"},
    {"blk.#.ffn_gate_inp", "layers.#.mlp.gate.down_proj", .bias = BIAS_REQUIRED,
     .shape = "router_width, width"},
    {"blk.#.ffn_router_eda", "layers.#.mlp.gate.router_states_scale", .when = "layer > 0",
     .shape = "router_width"},
    {"blk.#.ffn_router_norm", "layers.#.mlp.gate.router_mlp.norm", .shape = "router_width"},
    {"blk.#.ffn_router_fc1", "layers.#.mlp.gate.router_mlp.fc1", .bias = BIAS_REQUIRED,
     .shape = "router_width, router_width", .type = "F32"},
    {"blk.#.ffn_router_fc2", "layers.#.mlp.gate.router_mlp.fc2", .bias = BIAS_REQUIRED,
     .shape = "router_width, router_width", .type = "F32"},
    {"blk.#.ffn_router_out", "layers.#.mlp.gate.router_mlp.out_proj",
     .shape = "experts + 1, router_width", .type = "F32"},
    {"blk.#.exp_probs_b.bias", "layers.#.mlp.gate.balancing_biases", .shape = "experts + 1"},
    {"blk.#.ffn_gate_exps", .when = "false"},
    {"blk.#.ffn_up_exps", .when = "false"},
    {"blk.#.ffn_gate_up_exps", "layers.#.mlp.experts.gate_up_proj",
     .shape = "experts, 2 * expert_width, width"},
    {0},
};

static const struct limit limits[] = {
    {"cca_time0", "cca_time0 == 2 && cca_time1 == 2", "llama.cpp needs it and cca_time1 to be 2"},
    {"num_key_value_heads", "kv_heads == 2 && heads % 2 == 0",
     "llama.cpp needs it to be 2, and to divide the number of heads"},
    {"num_experts_per_tok", "@expert_used_count == 1 && experts > 0", "llama.cpp needs it to be 1"},
    {"layer_types", "!layer_types || !('hybrid_sliding' in layer_types)",
     "llama.cpp has no local layers for this family"},
    {0},
};

static const struct rename renames[] = {
    {".qkv_proj.", "."},
    {0},
};

const struct family zaya_family = {
    .title = "ZAYA1",
    .architecture = "zaya1",
    .classes = "ZayaForCausalLM",
    .model_types = "zaya",
    .extends = {&decoder_part, &experts_part},
    .defaults = defaults,
    .terms = terms,
    .keys = keys,
    .tensors = tensors,
    .limits = limits,
    .renames = renames,
};
