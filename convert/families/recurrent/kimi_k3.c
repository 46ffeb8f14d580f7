// Each sublayer attends to the outputs of earlier blocks of layers, by a score that the checkpoint
// holds as a norm and a projection. The experts work in a narrower space.
#include "convert/families/parts/parts.h"

extern const struct family deepseek3_family;

#define SCORED .when = "@attn_res.block_size", .shape = "width"
#define LATENT .when = "has_experts && @expert_latent_length"

static const struct definition terms[] = {
    {"activations", "['situ']"},
    {"expert_input", "@expert_latent_length || width"},
    {0},
};

static const struct key_rule keys[] = {
    {"kda.gate_lower_bound", VALUE_F32, "linear_attn_config.gate_lower_bound"},
    {"expert_latent_length", VALUE_U32, "routed_expert_hidden_size"},
    {"activation.situ_beta", VALUE_F32, "activation_situ_beta", .required = true},
    {"activation.situ_linear_beta", VALUE_F32, "activation_situ_linear_beta", .required = true},
    {"attn_res.block_size", VALUE_U32, "attn_res_block_size", .required = true},
    {0},
};

static const struct tensor_rule tensors[] = {
    {"output_res_score", "output_attn_res_norm", "times(from('output_attn_res_proj'))", SCORED},
    {"blk.#.attn_res_score", "layers.#.self_attention_res_norm",
     "times(from('layers.#.self_attention_res_proj'))", SCORED},
    {"blk.#.ffn_res_score", "layers.#.mlp_res_norm", "times(from('layers.#.mlp_res_proj'))",
     SCORED},
    {"blk.#.ssm_g_a", .when = "false"},
    {"blk.#.ssm_g_b", .when = "false"},
    {"blk.#.ssm_g", "layers.#.self_attn.g_proj", .when = "!has_attention",
     .shape = "linear_rows, width"},
    {"blk.#.attn_gate", "layers.#.self_attn.g_proj", .when = "has_attention && mla_use_output_gate",
     .shape = "heads * head_value_size, width"},
    {"blk.#.ffn_routed_down", "layers.#.mlp.routed_expert_down_proj", LATENT,
     .shape = "expert_input, width"},
    {"blk.#.ffn_routed_up", "layers.#.mlp.routed_expert_up_proj", LATENT,
     .shape = "width, expert_input"},
    {"blk.#.ffn_routed_norm", "layers.#.mlp.routed_expert_norm",
     .when = "has_experts && @expert_latent_length && latent_moe_use_norm",
     .shape = "expert_input"},
    {0},
};

const struct family kimi_k3_family = {
    .title = "Kimi K3",
    .architecture = "kimi-k3",
    .classes = "KimiK3ForConditionalGeneration",
    .extends = {&deepseek3_family, &delta_attention_part, &own_head_part},
    .terms = terms,
    .keys = keys,
    .tensors = tensors,
};
