// Latent attention, which the runtime unfolds into whole keys and values.
#include "convert/families/parts/parts.h"

static const struct definition defaults[] = {
    {"rms_norm_eps", "1e-5"}, {"tie_word_embeddings", "true"}, {"scale_emb", "12"},
    {"scale_depth", "1.4"},   {"dim_model_base", "256"},       {0},
};

static const struct definition terms[] = {
    {"rope_types", "['longrope', 'su']"},
    {"query_rank", "@attention.q_lora_rank"},
    {"latent_rank", "@attention.kv_lora_rank"},
    {0},
};

static const struct key_rule keys[] = {
    {"attention.key_length", VALUE_U32, "qk_nope_head_dim + qk_rope_head_dim", .required = true},
    {"attention.value_length", VALUE_U32, "v_head_dim"},
    {"attention.q_lora_rank", VALUE_U32, "q_lora_rank", .required = true},
    {"attention.kv_lora_rank", VALUE_U32, "kv_lora_rank", .required = true},
    {"rope.dimension_count", VALUE_U32, "qk_rope_head_dim", .required = true},
    {"vocab_size", VALUE_U32, "vocab_size"},
    {0},
};

static const struct tensor_rule tensors[] = {
    {"blk.#.attn_q", .when = "false"},
    {"blk.#.attn_k", .when = "false"},
    {"blk.#.attn_v", .when = "false"},
    {"blk.#.attn_q_a", "layers.#.self_attn.q_a_proj", .shape = "query_rank, width"},
    {"blk.#.attn_q_a_norm", "layers.#.self_attn.q_a_layernorm", .shape = "query_rank"},
    {"blk.#.attn_q_b", "layers.#.self_attn.q_b_proj", .shape = "query_rows, query_rank"},
    {"blk.#.attn_kv_a_mqa", "layers.#.self_attn.kv_a_proj_with_mqa",
     .shape = "latent_rank + rope_size, width"},
    {"blk.#.attn_kv_a_norm", "layers.#.self_attn.kv_a_layernorm", .shape = "latent_rank"},
    {"blk.#.attn_kv_b", "layers.#.self_attn.kv_b_proj",
     .shape = "heads * (key_size - rope_size + value_size), latent_rank"},
    {0},
};

static const struct limit limits[] = {
    {"num_key_value_heads", "kv_heads == heads", "llama.cpp needs as many as there are heads"},
    {"scale_emb", "scale_emb == 12", "llama.cpp takes it to be 12"},
    {"scale_depth", "near(scale_depth, 1.4)", "llama.cpp takes it to be 1.4"},
    {"dim_model_base", "dim_model_base == 256", "llama.cpp takes it to be 256"},
    {0},
};

const struct family minicpm3_family = {
    .title = "MiniCPM3",
    .architecture = "minicpm3",
    .classes = "MiniCPM3ForCausalLM",
    .model_types = "minicpm3",
    .extends = {&decoder_part},
    .defaults = defaults,
    .terms = terms,
    .keys = keys,
    .tensors = tensors,
    .limits = limits,
};
