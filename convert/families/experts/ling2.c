#include "convert/families/parts/parts.h"

static const struct definition defaults[] = {
    {"partial_rotary_factor", "0.5"},
    {"norm_topk_prob", "true"},
    {0},
};

static const struct definition terms[] = {
    {"keeps_predictions", "false"},
    {"shared_width", "(@expert_shared_feed_forward_length ?? expert_width) * @expert_shared_count"},
    {0},
};

static const struct key_rule keys[] = {
    {"rope.dimension_count", VALUE_U32, "head_size * rope_fraction // 1"},
    {"vocab_size", VALUE_U32, "vocab_size"},
    {"expert_shared_feed_forward_length", VALUE_U32,
     "moe_shared_expert_intermediate_size ?? moe_intermediate_size"},
    {0},
};

static const struct tensor_rule tensors[] = {
    {"blk.#.attn_qkv", "layers.#.self_attn.qkv_proj"},
    {0},
};

static const struct rename renames[] = {
    {"^word_embeddings.", "embed_tokens."},
    {".attention.query_key_value.", ".self_attn.qkv_proj."},
    {".attention.dense.", ".self_attn.o_proj."},
    {".attention.query_layernorm.", ".self_attn.q_norm."},
    {".attention.key_layernorm.", ".self_attn.k_norm."},
    {".gate.expert_bias", ".gate.e_score_correction_bias"},
    {0},
};

const struct family ling2_family = {
    .title = "Ling 2 and Ring 2",
    .architecture = "bailingmoe2",
    .classes = "BailingMoeV2ForCausalLM",
    .extends = {&decoder_part, &fused_qkv_part, &qk_norm_part, &routing_part, &prediction_part,
                &own_head_part, &square_attention_part},
    .defaults = defaults,
    .terms = terms,
    .keys = keys,
    .tensors = tensors,
    .renames = renames,
};
