#include "convert/families/parts/parts.h"

static const struct definition terms[] = {
    // What `rotary` does, for heads that are still in groups.
    {"interleaved", "split(2, 2) | swap(2, 3) | merge(0) | merge(0) | merge(0)"},
    {0},
};

static const struct tensor_rule tensors[] = {
    {"token_embd", "tok_embeddings"},
    {"output", "output"},
    {"output", "tok_embeddings", .when = "is_tied"},
    {"blk.#.attn_norm", "layers.#.attention_norm"},
    {"blk.#.attn_q", "layers.#.attention.wqkv",
     "grouped_queries | split(1, heads // kv_heads) | interleaved"},
    {"blk.#.attn_k", "layers.#.attention.wqkv", "grouped_keys | split(1, 1) | interleaved"},
    {"blk.#.attn_v", "layers.#.attention.wqkv", "grouped_values | merge(0)"},
    {"blk.#.attn_output", "layers.#.attention.wo"},
    {"blk.#.ffn_norm", "layers.#.ffn_norm"},
    {"blk.#.ffn_gate", "layers.#.feed_forward.w1"},
    {"blk.#.ffn_up", "layers.#.feed_forward.w3"},
    {"blk.#.ffn_down", "layers.#.feed_forward.w2"},
    {0},
};

const struct family internlm2_family = {
    .title = "InternLM 2 and 2.5",
    .architecture = "internlm2",
    .classes = "InternLM2ForCausalLM",
    .model_types = "internlm2",
    .extends = {&decoder_part, &grouped_qkv_part, &square_attention_part, &whole_rope_part},
    .terms = terms,
    .tensors = tensors,
};
