// Layers differ in their numbers of heads, and local ones in their rope.
#include "convert/families/parts/parts.h"

static const struct definition defaults[] = {
    {"head_dim", "128"},
    {"routed_scaling_factor", "moe_routed_scaling_factor ?? 1"},
    {"norm_topk_prob", "true"},
    {"n_shared_experts", "1"},
    {0},
};

static const struct definition terms[] = {
    {"reads_yarn_betas", "true"},
    {"is_local", "layer_types[layer] == 'sliding_attention'"},
    {0},
};

static const struct key_rule keys[] = {
    {"vocab_size", VALUE_U32, "vocab_size"},
    {"attention.head_count", VALUE_U32,
     "each_layer(num_attention_heads_per_layer[layer] ?? num_attention_heads)", .required = true},
    {"attention.sliding_window", VALUE_U32, "has_window ? sliding_window : null"},
    {"rope.dimension_count", VALUE_U32, "head_size * rope_fraction // 1"},
    {"rope.dimension_count_swa", VALUE_U32,
     "head_size * (local_rope.partial_rotary_factor ?? 1) // 1"},
    {"expert_shared_feed_forward_length", VALUE_U32, "shared_expert_intermediate_size"},
    {0},
};

static const struct tensor_rule tensors[] = {
    {"blk.#.attn_gate", "layers.#.self_attn.g_proj",
     .shape = "gating in ['per-element', 'per_element'] ? query_rows : heads, width"},
    {0},
};

static const struct limit limits[] = {
    {"moe_router_logit_softcapping", "!moe_router_logit_softcapping",
     "llama.cpp does not cap the router's logits"},
    {"moe_apply_router_weight_on_input", "!moe_apply_router_weight_on_input",
     "llama.cpp weighs the experts' outputs"},
    {0},
};

static const struct rename renames[] = {
    {".experts.e_score_correction_bias", ".gate.e_score_correction_bias"},
    {0},
};

const struct family laguna_family = {
    .title = "Laguna",
    .architecture = "laguna",
    .classes = "LagunaForCausalLM",
    .model_types = "laguna",
    .extends = {&decoder_part, &qk_norm_part, &window_list_part, &routing_part},
    .defaults = defaults,
    .terms = terms,
    .keys = keys,
    .tensors = tensors,
    .limits = limits,
    .renames = renames,
};
