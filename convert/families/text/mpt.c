#include "convert/families/parts/parts.h"

static const struct definition defaults[] = {
    {"max_position_embeddings", "max_seq_len"},
    {"tie_word_embeddings", "true"},
    {"intermediate_size", "ffn_config.ffn_hidden_size ?? (expansion_ratio ?? 4) * hidden_size"},
    {"num_key_value_heads",
     "attn_config.attn_type == 'multiquery_attention' ? 1 : attn_config.kv_n_heads"},
    {0},
};

static const struct definition terms[] = {
    {"uses_alibi", "attn_config.alibi != false"},
    {0},
};

static const struct key_rule keys[] = {
    {"attention.clamp_kqv", VALUE_F32, "attn_config.clip_qkv"},
    {"attention.max_alibi_bias", VALUE_F32, "uses_alibi ? attn_config.alibi_bias_max ?? 8 : 0"},
    {0},
};

static const struct tensor_rule tensors[] = {
    {"token_embd", "wte"},
    {"position_embd", "wpe", .when = "!uses_alibi && learned_pos_emb != false"},
    {"output_norm", "norm_f", .bias = BIAS_OPTIONAL},
    {"blk.#.attn_norm", "blocks.#.norm_1", .bias = BIAS_OPTIONAL},
    {"blk.#.attn_qkv", "blocks.#.attn.Wqkv", .bias = BIAS_OPTIONAL},
    {"blk.#.attn_q_norm", "blocks.#.attn.q_ln", .when = "attn_config.qk_ln", .bias = BIAS_OPTIONAL,
     .shape = "width"},
    {"blk.#.attn_k_norm", "blocks.#.attn.k_ln", .when = "attn_config.qk_ln", .bias = BIAS_OPTIONAL,
     .shape = "width"},
    {"blk.#.attn_output", "blocks.#.attn.out_proj", .bias = BIAS_OPTIONAL},
    {"blk.#.ffn_norm", "blocks.#.norm_2", .bias = BIAS_OPTIONAL},
    {"blk.#.ffn_up", "blocks.#.ffn.up_proj", .bias = BIAS_OPTIONAL},
    {"blk.#.ffn_down", "blocks.#.ffn.down_proj", .bias = BIAS_OPTIONAL},
    {0},
};

static const struct limit limits[] = {
    {"attn_config.softmax_scale", "!attn_config.softmax_scale",
     "llama.cpp always scales attention by the size of a head"},
    {"attn_config.prefix_lm", "!attn_config.prefix_lm",
     "llama.cpp always runs this family causally"},
    {"attn_config.rope", "!attn_config.rope", "llama.cpp has no rotary positions for this family"},
    {"logit_scale", "!logit_scale", "llama.cpp does not scale this family's logits"},
    {"norm_type", "'layernorm' in (norm_type ?? 'layernorm')",
     "llama.cpp always runs this family with layer norms"},
    {0},
};

const struct family mpt_family = {
    .title = "MPT",
    .architecture = "mpt",
    .classes = "MPTForCausalLM MptForCausalLM",
    .model_types = "mpt",
    .extends = {&text_part, &layer_norm_part},
    .defaults = defaults,
    .terms = terms,
    .keys = keys,
    .tensors = tensors,
    .limits = limits,
};
