#include "convert/families/parts/catalog.h"

const struct catalog_entry catalog[] = {
    {"token_embd", "vocabulary, width"},
    {"token_embd_norm", "width"},
    {"token_types", "null, width", .stays_f32 = true},
    {"position_embd", "@context_length, width", .stays_f32 = true},
    {"output_norm", "width"},
    {"output", "vocabulary, width"},
    {"rope_freqs", "rope_size // 2"},
    {"rope_factors_long", "rope_size // 2"},
    {"rope_factors_short", "rope_size // 2"},

    {"attn_norm", "width"},
    {"attn_q", "query_rows, width"},
    {"attn_k", "key_rows, width"},
    {"attn_v", "value_rows, width"},
    {"attn_qkv", "query_rows + key_rows + value_rows, width"},
    {"attn_output", "width, heads * value_size"},
    {"attn_q_norm", "key_size"},
    {"attn_k_norm", "key_size"},
    {"attn_sinks", "heads"},
    {"post_attention_norm", "width"},

    {"ffn_norm", "width"},
    {"ffn_gate", "ffn_width, width"},
    {"ffn_up", "ffn_width, width"},
    {"ffn_down", "width, ffn_width"},
    {"post_ffw_norm", "width"},

    {"ffn_gate_inp", "experts, width", .stays_f32 = true},
    {"exp_probs_b.bias", "experts"},
    {"ffn_gate_exps", "experts, expert_width, width"},
    {"ffn_up_exps", "experts, expert_width, width"},
    {"ffn_down_exps", "experts, width, expert_width"},
    {"ffn_gate_inp_shexp", "width", .stays_f32 = true},
    {"ffn_gate_shexp", "shared_width, width"},
    {"ffn_up_shexp", "shared_width, width"},
    {"ffn_down_shexp", "width, shared_width"},

    {0},
};
