// The experts have no gate, and may work in a narrower space.
#include "convert/families/parts/parts.h"

extern const struct family nemotron_h_family;

#define EXPERTS .when = "has_experts"
#define LATENT .when = "has_experts && @moe_latent_size"

static const struct definition defaults[] = {
    {"n_shared_experts", "1"},
    {"norm_topk_prob", "true"},
    {"routed_scaling_factor", "1"},
    {0},
};

static const struct definition terms[] = {
    // The prediction layer has both attention and experts.
    {"is_added", "layer >= num_hidden_layers"},
    {"attends", "is_added || kind in ['*', 'attention', 'full_attention']"},
    {"feeds_forward", "is_added || kind in ['E', 'moe']"},
    {"has_experts", "ffn_width > 0"},
    {"expert_input", "@moe_latent_size || width"},
    {0},
};

static const struct key_rule keys[] = {
    {"feed_forward_length", VALUE_U32, "each_layer(feeds_forward ? moe_intermediate_size : 0)",
     .required = true},
    {"expert_shared_feed_forward_length", VALUE_U32, "moe_shared_expert_intermediate_size"},
    {"moe_latent_size", VALUE_U32, "moe_latent_size"},
    {"leading_dense_block_count", VALUE_U32, "null"},
    {0},
};

static const struct tensor_rule tensors[] = {
    {"blk.#.post_attention_norm", "layers.#.post_attention_layernorm", .when = "is_prediction"},
    {"blk.#.ffn_gate_exps", .when = "false"},
    {"blk.#.ffn_gate_shexp", .when = "false"},
    {"blk.#.ffn_up_exps", "layers.#.mlp.experts.$.up_proj", EXPERTS,
     .shape = "experts, expert_width, expert_input"},
    {"blk.#.ffn_up_exps", "layers.#.mlp.experts.up_proj", EXPERTS,
     .shape = "experts, expert_width, expert_input"},
    {"blk.#.ffn_down_exps", "layers.#.mlp.experts.$.down_proj", EXPERTS,
     .shape = "experts, expert_input, expert_width"},
    {"blk.#.ffn_down_exps", "layers.#.mlp.experts.down_proj", EXPERTS,
     .shape = "experts, expert_input, expert_width"},
    {"blk.#.ffn_latent_down", "layers.#.mixer.fc1_latent_proj", LATENT,
     .shape = "expert_input, width"},
    {"blk.#.ffn_latent_up", "layers.#.mixer.fc2_latent_proj", LATENT,
     .shape = "width, expert_input"},
    {0},
};

static const struct rename renames[] = {
    {".mixer.gate.", ".mlp.gate."},
    {".mixer.experts.", ".mlp.experts."},
    {".mixer.shared_experts.", ".mlp.shared_experts."},
    {"^mtp.layers.0.", "layers.{num_hidden_layers}."},
    {"^mtp.layers.1.norm.", "layers.{num_hidden_layers}.post_attention_layernorm."},
    {"^mtp.layers.1.final_layernorm.", "layers.{num_hidden_layers}.shared_head.norm."},
    {"^mtp.layers.1.", "layers.{num_hidden_layers}."},
    {0},
};

const struct family nemotron_h_moe_family = {
    .title = "Nemotron-H MoE",
    .architecture = "nemotron_h_moe",
    .classes = "NemotronHForCausalLM",
    .model_types = "nemotron_h",
    .when = "'moe' in pattern || 'E' in pattern",
    .extends = {&nemotron_h_family, &routing_part, &prediction_part},
    .defaults = defaults,
    .terms = terms,
    .keys = keys,
    .tensors = tensors,
    .renames = renames,
};
