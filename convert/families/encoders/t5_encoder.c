#include "convert/families/parts/parts.h"

#define BLOCK "encoder.block.#.layer."

static const struct definition defaults[] = {
    {"num_attention_heads", "num_heads"},
    {"head_dim", "d_kv ?? 64"},
    {"intermediate_size", "d_ff"},
    {"max_position_embeddings", "n_positions ?? 512"},
    {"rms_norm_eps", "layer_norm_epsilon ?? 1e-6"},
    {"feed_forward_proj", "model_type in ['mt5', 'umt5'] ? 'gated-gelu' : 'relu'"},
    {0},
};

static const struct definition terms[] = {
    {"is_gated", "feed_forward_proj == 'gated-gelu'"},
    // Layers without a table of their own use the first one's.
    {"has_position_table", "layer == 0 || model_type == 'umt5'"},
    {0},
};

static const struct key_rule keys[] = {
    {"attention.layer_norm_epsilon", VALUE_F32, "rms_norm_eps"},
    {"attention.relative_buckets_count", VALUE_U32, "relative_attention_num_buckets ?? 32",
     .required = true},
    {0},
};

static const struct tensor_rule tensors[] = {
    {"token_embd", "shared|encoder.embed_tokens"},
    {"output_norm", .when = "false"},
    {"output", "lm_head", .optional = true},
    {"enc.output_norm", "encoder.final_layer_norm", .shape = "width"},
    {"enc.blk.#.attn_norm", BLOCK "0.layer_norm"},
    {"enc.blk.#.attn_rel_b", BLOCK "0.SelfAttention.relative_attention_bias",
     .when = "has_position_table"},
    {"enc.blk.#.attn_q", BLOCK "0.SelfAttention.q"},
    {"enc.blk.#.attn_k", BLOCK "0.SelfAttention.k"},
    {"enc.blk.#.attn_v", BLOCK "0.SelfAttention.v"},
    {"enc.blk.#.attn_o", BLOCK "0.SelfAttention.o"},
    {"enc.blk.#.ffn_norm", BLOCK "1.layer_norm"},
    {"enc.blk.#.ffn_gate", BLOCK "1.DenseReluDense.wi_0", .when = "is_gated"},
    {"enc.blk.#.ffn_up", BLOCK "1.DenseReluDense.{is_gated ? 'wi_1' : 'wi'}"},
    {"enc.blk.#.ffn_down", BLOCK "1.DenseReluDense.wo"},
    {0},
};

static const struct limit limits[] = {
    {"feed_forward_proj", "feed_forward_proj in ['relu', 'gated-gelu']",
     "llama.cpp runs this family with relu or gated-gelu"},
    {"relative_attention_max_distance", "(relative_attention_max_distance ?? 128) == 128",
     "llama.cpp takes it to be 128"},
    {0},
};

static const struct drop drops[] = {
    {"*.embed_tokens.weight"},
    {0},
};

const struct family t5_encoder_family = {
    .title = "T5 encoder",
    .architecture = "t5encoder",
    .classes = "T5EncoderModel MT5EncoderModel UMT5EncoderModel",
    .extends = {&text_part, &rms_norm_part},
    .defaults = defaults,
    .terms = terms,
    .keys = keys,
    .tensors = tensors,
    .limits = limits,
    .drops = drops,
};
