#include "convert/families/parts/parts.h"

extern const struct family t5_encoder_family;

#define BLOCK "decoder.block.#.layer."
#define DECODER .layers = "decoder_layers"

static const struct definition defaults[] = {
    {"tie_word_embeddings", "true"},
    {"scale_decoder_outputs", "tie_word_embeddings && model_type != 'mt5'"},
    {0},
};

static const struct definition terms[] = {
    {"decoder_layers", "@decoder_block_count ?? layers"},
    {0},
};

static const struct key_rule keys[] = {
    {"decoder_block_count", VALUE_U32, "num_decoder_layers ?? layers"},
    {"decoder_start_token_id", VALUE_U32, "decoder_start_token_id ?? pad_token_id ?? 0"},
    {0},
};

static const struct tensor_rule tensors[] = {
    {"output", "lm_head", .when = "!is_tied || has('lm_head')"},
    // The first T5 shrinks what enters its head. The runtime does not, so the norm before it does.
    {"dec.output_norm", "decoder.final_layer_norm",
     "scale_decoder_outputs ? scale(pow(width, -0.5)) : same()", .shape = "width"},
    {"dec.blk.#.attn_norm", BLOCK "0.layer_norm", DECODER},
    {"dec.blk.#.attn_rel_b", BLOCK "0.SelfAttention.relative_attention_bias",
     .when = "has_position_table", DECODER},
    {"dec.blk.#.attn_q", BLOCK "0.SelfAttention.q", DECODER},
    {"dec.blk.#.attn_k", BLOCK "0.SelfAttention.k", DECODER},
    {"dec.blk.#.attn_v", BLOCK "0.SelfAttention.v", DECODER},
    {"dec.blk.#.attn_o", BLOCK "0.SelfAttention.o", DECODER},
    {"dec.blk.#.cross_attn_norm", BLOCK "1.layer_norm", .shape = "width", DECODER},
    // The first releases hold this table, which nothing uses.
    {"dec.blk.#.cross_attn_rel_b", BLOCK "1.EncDecAttention.relative_attention_bias",
     .shape = "null, heads", .optional = true, .type = "F32", DECODER},
    {"dec.blk.#.cross_attn_q", BLOCK "1.EncDecAttention.q", .shape = "query_rows, width", DECODER},
    {"dec.blk.#.cross_attn_k", BLOCK "1.EncDecAttention.k", .shape = "key_rows, width", DECODER},
    {"dec.blk.#.cross_attn_v", BLOCK "1.EncDecAttention.v", .shape = "value_rows, width", DECODER},
    {"dec.blk.#.cross_attn_o", BLOCK "1.EncDecAttention.o", .shape = "width, value_rows", DECODER},
    {"dec.blk.#.ffn_norm", BLOCK "2.layer_norm", DECODER},
    {"dec.blk.#.ffn_gate", BLOCK "2.DenseReluDense.wi_0", .when = "is_gated", DECODER},
    {"dec.blk.#.ffn_up", BLOCK "2.DenseReluDense.{is_gated ? 'wi_1' : 'wi'}", DECODER},
    {"dec.blk.#.ffn_down", BLOCK "2.DenseReluDense.wo", DECODER},
    {0},
};

static const struct limit limits[] = {
    {"num_decoder_layers", "decoder_layers <= layers",
     "llama.cpp cannot load a decoder that is deeper than the encoder"},
    {0},
};

const struct family t5_family = {
    .title = "T5, Flan-T5, mT5, UMT5",
    .architecture = "t5",
    .classes = "T5ForConditionalGeneration T5WithLMHeadModel MT5ForConditionalGeneration "
               "UMT5ForConditionalGeneration",
    .model_types = "t5 mt5 umt5",
    .extends = {&t5_encoder_family},
    .defaults = defaults,
    .terms = terms,
    .keys = keys,
    .tensors = tensors,
    .limits = limits,
};
