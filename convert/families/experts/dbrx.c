#include "convert/families/parts/parts.h"

static const struct definition defaults[] = {
    {"max_position_embeddings", "max_seq_len"},
    {"intermediate_size", "ffn_config.ffn_hidden_size"},
    {"num_key_value_heads", "attn_config.kv_n_heads"},
    {"num_local_experts", "ffn_config.moe_num_experts"},
    {"num_experts_per_tok", "ffn_config.moe_top_k"},
    {"rope_theta", "attn_config.rope_theta ?? 10000"},
    {0},
};

static const struct key_rule keys[] = {
    {"attention.clamp_kqv", VALUE_F32, "attn_config.clip_qkv ?? 0", .required = true},
    {0},
};

// Each kind of expert matrix is one tall matrix.
static const struct tensor_rule tensors[] = {
    {"token_embd", "wte"},
    {"output_norm", "norm_f"},
    {"output", "lm_head"},
    {"blk.#.attn_norm", "blocks.#.norm_attn_norm.norm_1"},
    {"blk.#.attn_qkv", "blocks.#.norm_attn_norm.attn.Wqkv"},
    {"blk.#.attn_output", "blocks.#.norm_attn_norm.attn.out_proj"},
    {"blk.#.attn_output_norm", "blocks.#.norm_attn_norm.norm_2", .shape = "width"},
    {"blk.#.ffn_gate_inp", "blocks.#.ffn.router.layer"},
    {"blk.#.ffn_gate_exps", "blocks.#.ffn.experts.mlp.w1", "split(0, experts)"},
    {"blk.#.ffn_up_exps", "blocks.#.ffn.experts.mlp.v1", "split(0, experts)"},
    {"blk.#.ffn_down_exps", "blocks.#.ffn.experts.mlp.w2", "split(0, experts) | transpose()"},
    {0},
};

static const struct limit limits[] = {
    {"ffn_config.moe_normalize_expert_weights",
     "(ffn_config.moe_normalize_expert_weights ?? 1) == 1",
     "llama.cpp makes the experts' weights add up to 1"},
    {"ffn_config.ffn_act_fn.name", "(ffn_config.ffn_act_fn.name ?? 'silu') == 'silu'",
     "llama.cpp always runs DBRX with silu"},
    {0},
};

const struct family dbrx_family = {
    .title = "DBRX",
    .architecture = "dbrx",
    .classes = "DbrxForCausalLM",
    .model_types = "dbrx",
    .extends = {&text_part, &layer_norm_part, &rope_part, &experts_part},
    .defaults = defaults,
    .keys = keys,
    .tensors = tensors,
    .limits = limits,
};
