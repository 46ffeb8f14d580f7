#include "convert/families/parts/parts.h"

static const struct definition defaults[] = {
    {"rms_norm_eps", "1e-6"},
    {"attn_layer_period", "8"},
    {"attn_layer_offset", "4"},
    {"expert_layer_period", "2"},
    {"expert_layer_offset", "1"},
    {"max_position_embeddings", "n_ctx ?? 262144"},
    {0},
};

static const struct definition terms[] = {
    {"has_attention", "kv_heads > 0"},
    {"has_experts", "experts > 1 && layer % expert_layer_period == expert_layer_offset"},
    {0},
};

static const struct key_rule keys[] = {
    // A file that is pruned to its dense layers runs without these.
    {"expert_count", VALUE_U32, "num_local_experts"},
    {"expert_used_count", VALUE_U32, "num_experts_per_tok"},
    {"attention.head_count_kv", VALUE_U32,
     "each_layer(layer % attn_layer_period == attn_layer_offset ? num_key_value_heads ?? heads : "
     "0)"},
    {0},
};

static const struct tensor_rule tensors[] = {
    {"blk.#.ssm_dt_norm", "layers.#.mixer.dt_layernorm", .when = "has_mixer",
     .shape = "@ssm.time_step_rank"},
    {"blk.#.ssm_b_norm", "layers.#.mixer.b_layernorm|layers.#.mixer.B_layernorm",
     .when = "has_mixer", .shape = "state_width"},
    {"blk.#.ssm_c_norm", "layers.#.mixer.c_layernorm|layers.#.mixer.C_layernorm",
     .when = "has_mixer", .shape = "state_width"},
    {0},
};

static const struct rename renames[] = {
    {".feed_forward.", ".mlp."},
    {".pre_ff_layernorm.", ".post_attention_layernorm."},
    {"^final_layernorm.", "norm."},
    {0},
};

const struct family jamba_family = {
    .title = "Jamba",
    .architecture = "jamba",
    .classes = "JambaForCausalLM",
    .model_types = "jamba",
    .extends = {&text_part, &rms_norm_part, &attention_part, &gated_ffn_part, &experts_part,
                &mamba_part},
    .defaults = defaults,
    .terms = terms,
    .keys = keys,
    .tensors = tensors,
    .renames = renames,
};
