#include "convert/families/parts/parts.h"

extern const struct family llama_family;

static const struct definition defaults[] = {
    {"hidden_size", "d_model"},
    {"intermediate_size", "mlp_hidden_size"},
    {"num_hidden_layers", "n_layers"},
    {"num_attention_heads", "n_heads"},
    {"num_key_value_heads", "n_kv_heads ?? num_attention_heads"},
    {"tie_word_embeddings", "weight_tying"},
    {"hidden_act", "activation_type"},
    {0},
};

static const struct definition terms[] = {
    {"shifts_logits", "false"},
    {"rope_types", "[]"},
    {0},
};

static const struct tensor_rule tensors[] = {
    {"blk.#.attn_norm", "layers.#.attn_norm"},
    {"blk.#.attn_q", "layers.#.q_proj", "query_steps"},
    {"blk.#.attn_k", "layers.#.k_proj", "key_steps"},
    {"blk.#.attn_v", "layers.#.v_proj"},
    {"blk.#.attn_output", "layers.#.attn_out"},
    {"blk.#.ffn_norm", "layers.#.ff_norm"},
    {"blk.#.ffn_gate", "layers.#.ff_proj"},
    {"blk.#.ffn_up", "layers.#.up_proj"},
    {"blk.#.ffn_down", "layers.#.ff_out"},
    {0},
};

static const struct rename renames[] = {
    {"^wte.", "embed_tokens."},
    {"^ln_f.", "norm."},
    {"^ff_out.", "lm_head."},
    {"^blocks.", "layers."},
    {0},
};

const struct family llada_family = {
    .title = "LLaDA",
    .architecture = "llada",
    .classes = "LLaDAModelLM",
    .model_types = "llada",
    .extends = {&llama_family, &diffusion_part},
    .defaults = defaults,
    .terms = terms,
    .tensors = tensors,
    .renames = renames,
};
