// The runtime knows the linear layers by their lack of key and value heads.
#include "convert/families/parts/parts.h"

#define LINEAR .when = "!has_attention"
#define CONVOLUTION                                                                                \
    "reshape(1, linear_rows, 1, @ssm.conv_kernel)", LINEAR,                                        \
        .shape = "linear_rows, 1, @ssm.conv_kernel", .type = "F32"

static const struct definition defaults[] = {
    {"linear_head_dim", "128"},
    {"linear_conv_kernel_dim", "4"},
    {"q_lora_rank", "null"},
    {"num_experts_per_tok", "num_experts_per_token"},
    {"norm_topk_prob", "moe_renormalize ?? true"},
    {"n_shared_experts", "num_shared_experts ?? 1"},
    {"n_group", "num_expert_group ?? 1"},
    {"topk_group", "1"},
    {"first_k_dense_replace", "1"},
    {"scoring_func", "moe_router_activation_func ?? 'sigmoid'"},
    {"rms_norm_eps", "1e-5"},
    {0},
};

static const struct definition terms[] = {
    {"attends", "layer >= num_hidden_layers || (layer_types ? layer_types[layer] != "
                "'linear_attention' : layer + 1 in linear_attn_config.full_attn_layers)"},
    {"has_attention", "kv_heads > 0"},
    {"linear_size", "@kda.head_dim"},
    {"linear_rows", "heads * linear_size"},
    {"runs_fused_experts", "false"},
    {0},
};

static const struct key_rule keys[] = {
    {"attention.head_count_kv", VALUE_U32, "each_layer(attends)"},
    {"ssm.conv_kernel", VALUE_U32,
     "linear_attn_config.short_conv_kernel_size ?? linear_conv_kernel_dim", .required = true},
    {"kda.head_dim", VALUE_U32, "linear_attn_config.head_dim ?? linear_head_dim", .required = true},
    {0},
};

static const struct tensor_rule tensors[] = {
    {"blk.#.attn_q", "layers.#.self_attn.q_proj", .when = "!has_query_rank",
     .shape = "has_attention ? heads * head_key_size : linear_rows, width"},
    {"blk.#.attn_k", "layers.#.self_attn.k_proj", LINEAR, .shape = "linear_rows, width"},
    {"blk.#.attn_v", "layers.#.self_attn.v_proj", LINEAR, .shape = "linear_rows, width"},
    {"blk.#.attn_output", "layers.#.self_attn.o_proj",
     .shape = "width, has_attention ? heads * head_value_size : linear_rows"},
    {"blk.#.ssm_conv1d_q", "layers.#.self_attn.q_conv1d", CONVOLUTION},
    {"blk.#.ssm_conv1d_k", "layers.#.self_attn.k_conv1d", CONVOLUTION},
    {"blk.#.ssm_conv1d_v", "layers.#.self_attn.v_conv1d", CONVOLUTION},
    {"blk.#.ssm_f_a", "layers.#.self_attn.f_a_proj", LINEAR, .shape = "linear_size, width"},
    {"blk.#.ssm_f_b", "layers.#.self_attn.f_b_proj", LINEAR, .shape = "linear_rows, linear_size"},
    {"blk.#.ssm_g_a", "layers.#.self_attn.g_a_proj", LINEAR, .shape = "linear_size, width"},
    {"blk.#.ssm_g_b", "layers.#.self_attn.g_b_proj", LINEAR, .shape = "linear_rows, linear_size"},
    {"blk.#.ssm_beta", "layers.#.self_attn.b_proj", LINEAR, .shape = "heads, width"},
    // Some releases pad it.
    {"blk.#.ssm_a", "layers.#.self_attn.A_log", "squeeze() | slice(0, 0, heads) | negative_exp()",
     LINEAR, .shape = "heads", .bare = true},
    {"blk.#.ssm_dt.bias", "layers.#.self_attn.dt_bias", LINEAR, .shape = "linear_rows"},
    {"blk.#.ssm_norm", "layers.#.self_attn.o_norm", LINEAR, .shape = "linear_size"},
    {0},
};

static const struct limit limits[] = {
    {"linear_num_heads", "(linear_attn_config.num_heads ?? linear_num_heads ?? heads) == heads",
     "llama.cpp needs as many as num_attention_heads"},
    {"mla_use_nope", "mla_use_nope != false", "llama.cpp runs this family without rope"},
    {"q_lora_rank", LIFTED},
    {0},
};

const struct family delta_attention_part = {
    .defaults = defaults,
    .terms = terms,
    .keys = keys,
    .tensors = tensors,
    .limits = limits,
};
