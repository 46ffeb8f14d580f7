// Latent attention that the runtime does not fold.
#include "convert/families/parts/parts.h"

static const struct definition defaults[] = {
    {"tie_word_embeddings", "true"},
    {0},
};

static const struct definition terms[] = {
    {"activations", "['relu2']"},
    {"latent_rank", "@attention.kv_lora_rank"},
    {0},
};

static const struct key_rule keys[] = {
    {"vocab_size", VALUE_U32, "vocab_size"},
    {"attention.key_length", VALUE_U32, "qk_nope_head_dim + qk_rope_head_dim", .required = true},
    {"attention.value_length", VALUE_U32, "v_head_dim"},
    {"attention.kv_lora_rank", VALUE_U32, "kv_lora_rank", .required = true},
    {"rope.dimension_count", VALUE_U32, "qk_rope_head_dim", .required = true},
    {0},
};

static const struct tensor_rule tensors[] = {
    {"blk.#.attn_q", "layers.#.self_attn.q_proj"},
    {"blk.#.attn_kv_a_mqa", "layers.#.self_attn.kv_a_proj_with_mqa",
     .shape = "latent_rank + rope_size, width"},
    {"blk.#.attn_kv_a_norm", "layers.#.self_attn.kv_a_layernorm", .shape = "latent_rank"},
    {"blk.#.attn_kv_b", "layers.#.self_attn.kv_b_proj",
     .shape = "heads * (key_size - rope_size + value_size), latent_rank"},
    {0},
};

static const struct limit limits[] = {
    {"num_key_value_heads", "kv_heads == heads", "llama.cpp needs as many as there are heads"},
    {0},
};

const struct family plm_family = {
    .title = "PLM",
    .architecture = "plm",
    .classes = "PLMForCausalLM",
    .model_types = "plm",
    .extends = {&decoder_part, &plain_ffn_part, &fused_qkv_part, &tied_head_part},
    .defaults = defaults,
    .terms = terms,
    .keys = keys,
    .tensors = tensors,
    .limits = limits,
};
