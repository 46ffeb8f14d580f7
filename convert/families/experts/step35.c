// Local layers have more heads, and rotate all of each; the others rotate half. The releases list
// their rope layer by layer.
#include "convert/families/parts/parts.h"

static const struct definition defaults[] = {
    {"head_dim", "128"},
    {"rms_norm_eps", "1e-5"},
    {"num_key_value_heads", "num_attention_groups"},
    {"num_local_experts", "moe_num_experts ?? n_routed_experts"},
    {"num_experts_per_tok", "moe_top_k"},
    {"routed_scaling_factor", "moe_router_scaling_factor"},
    {"norm_topk_prob", "norm_expert_weight ?? true"},
    {"scoring_func", "moe_router_activation ?? 'sigmoid'"},
    {0},
};

static const struct definition terms[] = {
    {"norm_steps", "add(1)"},
    {"rope_types", "['llama3']"},
    {"is_local",
     "(layer_types[layer] ?? mtp_layer_types[layer - main_layers]) == 'sliding_attention'"},
    {"first_full", "find(each_layer(is_local), false) ?? 0"},
    {"first_local", "find(each_layer(is_local), true) ?? 0"},
    {"rope_base", "rope.rope_theta ?? rope_theta[first_full] ?? rope_theta"},
    {"full_fraction", "partial_rotary_factors[first_full] ?? rope.partial_rotary_factor ?? 1"},
    {"rope_fraction", "1"},
    {"local_fraction",
     "partial_rotary_factors[first_local] ?? local_rope.partial_rotary_factor ?? 1"},
    {"dense_layers", "find(mlp_layer_types, 'sparse') ?? numbers(moe_layers_enum)[0] ?? 3"},
    {"has_experts",
     "mlp_layer_types ? mlp_layer_types[layer] == 'sparse' : layer in numbers(moe_layers_enum)"},
    {0},
};

static const struct key_rule keys[] = {
    {"attention.head_count", VALUE_U32,
     "each_layer((is_local ? attention_other_setting.num_attention_heads ?? "
     "num_sliding_attention_heads : null) ?? num_attention_heads)",
     .required = true},
    {"attention.head_count_kv", VALUE_U32,
     "each_layer((is_local ? attention_other_setting.num_attention_groups : null) ?? "
     "num_key_value_heads)"},
    {"rope.freq_base_swa", VALUE_F32,
     "local_rope.rope_theta ?? rope_theta[first_local] ?? rope_base"},
    {"expert_shared_count", VALUE_U32, "null"},
    {"expert_shared_feed_forward_length", VALUE_U32, "share_expert_dim ?? share_expert_dims"},
    {"moe_every_n_layers", VALUE_U32, "moe_every_n_layer ?? 1"},
    {"swiglu_clamp_exp", VALUE_F32, "swiglu_limits ? each_layer(swiglu_limits[layer] ?? 0) : null"},
    {"swiglu_clamp_shexp", VALUE_F32,
     "swiglu_limits_shared ? each_layer(swiglu_limits_shared[layer] ?? 0) : null"},
    {0},
};

static const struct tensor_rule tensors[] = {
    {"rope_freqs",
     .steps =
         "join(0, llama3_factors(key_size // 2, rope_base, rope.factor ?? 8, rope.low_freq_factor "
         "?? 1, rope.high_freq_factor ?? 4, rope_context), tensor(each(key_size // 4, 1)))",
     .when = "rope_type == 'llama3'"},
    {"blk.#.attn_gate", "layers.#.self_attn.g_proj", .shape = "heads, width"},
    {"blk.#.ffn_gate_exps", "layers.#.moe.gate_proj", .when = "has_experts"},
    {"blk.#.ffn_up_exps", "layers.#.moe.up_proj", .when = "has_experts"},
    {"blk.#.ffn_down_exps", "layers.#.moe.down_proj", .when = "has_experts"},
    {"blk.#.ffn_gate_inp", "layers.#.moe.gate", .when = "has_experts"},
    {"blk.#.exp_probs_b.bias", "layers.#.moe.router_bias", .when = "has_experts"},
    {0},
};

static const struct limit limits[] = {
    {"full_fraction", "full_fraction == 0.5 && local_fraction == 1",
     "llama.cpp rotates half of each head in full layers, and all of it in local ones"},
    {"yarn_only_types",
     "rope_type == 'default' || rope_parameters.full_attention || yarn_only_types == "
     "['full_attention']",
     "llama.cpp scales positions only in full layers"},
    {0},
};

static const struct rename renames[] = {
    {".transformer.", "."},
    {".shared_head.output.", ".shared_head.head."},
    {".share_expert.", ".mlp.shared_experts."},
    {0},
};

const struct family step35_family = {
    .title = "Step 3.5 and 3.7 Flash",
    .architecture = "step35",
    .classes = "Step3p5ForCausalLM Step3p7ForConditionalGeneration",
    .model_types = "step3p5 step3p7",
    .extends = {&decoder_part, &qk_norm_part, &window_list_part, &routing_part, &prediction_part,
                &own_head_part},
    .defaults = defaults,
    .terms = terms,
    .keys = keys,
    .tensors = tensors,
    .limits = limits,
    .renames = renames,
};
