// Mistral's own format: params.json and consolidated*.safetensors, in the names of the first Llama.
// Its rope already rotates adjacent pairs.
#include "convert/families/parts/parts.h"

static const struct definition defaults[] = {
    {"hidden_size", "dim"},
    {"intermediate_size", "hidden_dim"},
    {"num_hidden_layers", "n_layers"},
    {"num_attention_heads", "n_heads"},
    {"num_key_value_heads", "n_kv_heads ?? n_heads"},
    {"rms_norm_eps", "norm_eps"},
    {"max_position_embeddings", "max_seq_len ?? 128000"},
    {"tie_word_embeddings", "tied_embeddings"},
    {"num_local_experts", "moe.num_experts"},
    {"num_experts_per_tok", "moe.num_experts_per_tok"},
    {"moe_intermediate_size", "moe.expert_hidden_dim"},
    {"first_k_dense_replace", "moe.first_k_dense_replace ?? 0"},
    {"n_shared_experts", "moe.num_shared_experts"},
    {"routed_scaling_factor", "moe.routed_scale"},
    {"moe_layer_freq", "moe.route_every_n"},
    {"n_group", "moe.num_expert_groups"},
    {"topk_group", "moe.num_expert_groups_per_tok"},
    {0},
};

static const struct definition terms[] = {
    {"permutes_rope", "false"},
    {"rope", "yarn"},
    {"rope_type", "yarn ? 'yarn' : 'default'"},
    {"yarn_damping", "yarn ? yarn.apply_scale == false : null"},
    {"yarn_gain", "yarn_damping ? 1 : yarn_usual_gain"},
    {"temperature", "llama_4_scaling.beta"},
    {0},
};

static const struct key_rule keys[] = {
    {"rope.scaling.yarn_beta_fast", VALUE_F32, "yarn.beta"},
    {"rope.scaling.yarn_beta_slow", VALUE_F32, "yarn.alpha"},
    {0},
};

static const struct drop drops[] = {
    {"patch_merger.*"},
    {0},
};

static const struct rename renames[] = {
    {"^tok_embeddings.", "embed_tokens."},
    {"^output.", "lm_head."},
    {".attention_norm.", ".input_layernorm."},
    {".ffn_norm.", ".post_attention_layernorm."},
    {".attention.", ".self_attn."},
    {".wq.", ".q_proj."},
    {".wk.", ".k_proj."},
    {".wv.", ".v_proj."},
    {".wo.", ".o_proj."},
    {".feed_forward.", ".mlp."},
    {".w1.", ".gate_proj."},
    {".w2.", ".down_proj."},
    {".w3.", ".up_proj."},
    {0},
};

const struct family mistral_format_part = {
    .defaults = defaults,
    .terms = terms,
    .keys = keys,
    .drops = drops,
    .renames = renames,
};
