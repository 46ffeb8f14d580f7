#include "convert/families/parts/parts.h"

static const struct definition defaults[] = {
    {"rms_norm_eps", "layer_norm_epsilon ?? 1e-5"},
    {0},
};

static const struct key_rule keys[] = {
    {"feed_forward_length", VALUE_U32, "(8 * hidden_size // 3 + 255) // 256 * 256",
     .required = true},
    {"attention.head_count_kv", VALUE_U32, "1"},
    {0},
};

static const struct tensor_rule tensors[] = {
    {"blk.#.attn_q", "layers.#.attn.q"},
    {"blk.#.attn_k", "layers.#.attn.kv", "part(0, 0, key_rows, value_rows)"},
    {"blk.#.attn_v", "layers.#.attn.kv", "part(0, 1, key_rows, value_rows)"},
    {"blk.#.ffn_gate", "layers.#.mlp.gate_up_proj", "part(0, 0, ffn_width, ffn_width)"},
    {"blk.#.ffn_up", "layers.#.mlp.gate_up_proj", "part(0, 1, ffn_width, ffn_width)"},
    {0},
};

const struct family refact_family = {
    .title = "Refact",
    .architecture = "refact",
    .classes = "GPTRefactForCausalLM",
    .model_types = "gpt_refact",
    .extends = {&text_part, &rms_norm_part, &attention_part, &gated_ffn_part, &gpt2_names_part,
                &square_attention_part},
    .defaults = defaults,
    .keys = keys,
    .tensors = tensors,
};
