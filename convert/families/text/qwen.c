#include "convert/families/parts/parts.h"

static const struct definition defaults[] = {
    {"rms_norm_eps", "layer_norm_epsilon ?? 1e-6"},
    {"rope_theta", "rotary_emb_base ?? 10000"},
    {"partial_rotary_factor", "rotary_pct"},
    {0},
};

static const struct definition terms[] = {
    // The setting and the key count the rows of the gate and up matrices together.
    {"ffn_width", "@feed_forward_length // 2"},
    {"exact_context", "use_dynamic_ntk || use_logn_attn ? seq_length : null"},
    {"inexact_reason", "'does not rescale attention as use_dynamic_ntk and use_logn_attn ask'"},
    {0},
};

static const struct tensor_rule tensors[] = {
    {"token_embd", "wte"},
    {"output_norm", "ln_f"},
    {"blk.#.attn_norm", "h.#.ln_1"},
    {"blk.#.attn_qkv", "h.#.attn.c_attn", .bias = BIAS_REQUIRED},
    {"blk.#.attn_output", "h.#.attn.c_proj"},
    {"blk.#.ffn_norm", "h.#.ln_2"},
    {"blk.#.ffn_gate", "h.#.mlp.w2"},
    {"blk.#.ffn_up", "h.#.mlp.w1"},
    {"blk.#.ffn_down", "h.#.mlp.c_proj"},
    {0},
};

const struct family qwen_family = {
    .title = "Qwen",
    .architecture = "qwen",
    .classes = "QWenLMHeadModel",
    .model_types = "qwen",
    .extends = {&decoder_part, &fused_qkv_part, &own_head_part},
    .defaults = defaults,
    .terms = terms,
    .tensors = tensors,
};
