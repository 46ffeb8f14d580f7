#include "convert/families/parts/parts.h"

static const struct definition defaults[] = {
    {"rms_norm_eps", "layer_norm_epsilon ?? 1e-5"},
    {"hidden_act", "activation_function"},
    {0},
};

static const struct definition terms[] = {
    {"rope_types", "['llama3']"},
    {0},
};

static const struct tensor_rule tensors[] = {
    {"token_embd", "wte"},
    {"output_norm", "ln_f"},
    {"blk.#.attn_norm", "h.#.ln_1"},
    {"blk.#.attn_q", "h.#.attn.attention.q_proj"},
    {"blk.#.attn_k", "h.#.attn.attention.k_proj"},
    {"blk.#.attn_v", "h.#.attn.attention.v_proj"},
    {"blk.#.attn_output", "h.#.attn.attention.out_proj"},
    {"blk.#.ffn_norm", "h.#.ln_2"},
    {"blk.#.ffn_gate", "h.#.mlp.c_fc_0"},
    {"blk.#.ffn_up", "h.#.mlp.c_fc_1"},
    {"blk.#.ffn_down", "h.#.mlp.c_proj"},
    {0},
};

const struct family exaone_family = {
    .title = "EXAONE 3",
    .architecture = "exaone",
    .classes = "ExaoneForCausalLM",
    .model_types = "exaone",
    .extends = {&decoder_part, &whole_rope_part},
    .defaults = defaults,
    .terms = terms,
    .tensors = tensors,
};
