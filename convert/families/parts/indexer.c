#include "convert/families/parts/parts.h"

static const struct definition terms[] = {
    {"keeps_predictions", "!option('no_prediction')"},
    {"runs_fused_experts", "false"},
    {"indexer_query_steps", "same()"},
    {"indexer_key_steps", "same()"},
    // A layer may reuse the choice of the one before it.
    {"has_indexer", "has_attention && (@attention.indexer.types ?? true)"},
    {0},
};

static const struct key_rule size_keys[] = {
    {"attention.indexer.head_count", VALUE_U32, "index_n_heads", .required = true},
    {"attention.indexer.key_length", VALUE_U32, "index_head_dim", .required = true},
    {"attention.indexer.top_k", VALUE_U32, "index_topk", .required = true},
    {0},
};

const struct family indexer_sizes_part = {.keys = size_keys};

static const struct tensor_rule tensors[] = {
    {"blk.#.indexer.k_norm", "layers.#.self_attn.indexer.k_norm", "indexer_key_steps",
     "has_indexer", .bias = BIAS_REQUIRED, .shape = "indexer_size"},
    {"blk.#.indexer.proj", "layers.#.self_attn.indexer.weights_proj", .when = "has_indexer",
     .shape = "indexer_heads, width", .type = "F32"},
    {"blk.#.indexer.attn_k", "layers.#.self_attn.indexer.wk", "indexer_key_steps", "has_indexer",
     .shape = "indexer_size, width"},
    {"blk.#.indexer.attn_q_b", "layers.#.self_attn.indexer.wq_b", "indexer_query_steps",
     "has_indexer", .shape = "indexer_heads * indexer_size, query_rank"},
    {0},
};

static const struct limit limits[] = {
    {"q_lora_rank", "query_rank > 0", "the indexer needs low-rank queries"},
    {"rope.mscale_all_dim",
     "!is_yarn || (rope.mscale_all_dim == 1 && rope.mscale == 1 && !rope.attention_factor)",
     "llama.cpp's YaRN for this family needs it and mscale to be 1, with no attention_factor"},
    {0},
};

const struct family indexer_part = {
    .extends = {&indexer_sizes_part},
    .terms = terms,
    .tensors = tensors,
    .limits = limits,
};
