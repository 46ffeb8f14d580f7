// A few layers compress the text and index it, and those after them reuse their work. Some layers
// have an n-gram table; the runtime wants all of these as one.
#include "convert/families/parts/parts.h"

extern const struct family deepseek4_family;

#define COMPRESSES .when = "compresses"
#define ENGRAM .when = "layer in whole_key('ple.layers')"

static const struct definition defaults[] = {
    {"num_hash_layers", "0"},
    {0},
};

static const struct definition terms[] = {
    {"keeps_predictions", "false"},
    {"compresses", "layer in whole_key('attention.kv_source_layers')"},
    {"has_indexer", "layer in whole_key('attention.indexer.source_layers')"},
    {"has_candidates", "candidate_source_layer_id >= 0"},
    {"tables", "count(engram_layer_ids)"},
    {"table_heads", "(engram_max_ngram_size - 1) * engram_n_heads"},
    {"ngram_width", "@embedding_length_per_layer_input"},
    {0},
};

static const struct key_rule keys[] = {
    {"embedding_length_out", VALUE_U32, "null"},
    {"attention.kv_source_layers", VALUE_U32, "listed(kv_source_layer_ids)", .required = true},
    {"attention.indexer.source_layers", VALUE_U32, "listed(index_source_layer_ids)",
     .required = true},
    {"attention.indexer.candidate_source_layer", VALUE_I32,
     "has_candidates ? candidate_source_layer_id : null"},
    {"attention.indexer.candidate_top_k_blocks", VALUE_U32,
     "has_candidates ? candidate_topk_blocks : null"},
    {"attention.indexer.candidate_block_size", VALUE_U32,
     "has_candidates ? candidate_block_size : null"},
    {"ple.layers", VALUE_U32, "tables ? listed(engram_layer_ids) : null"},
    {"ple.ngram_size", VALUE_U32, "tables ? engram_max_ngram_size : null"},
    {"ple.heads_per_ngram", VALUE_U32, "tables ? engram_n_heads : null"},
    {"embedding_length_per_layer_input", VALUE_U32, "tables ? engram_head_dim : null"},
    {"ple.layer_multipliers", VALUE_U64,
     "tables ? multipliers(engram_layer_ids, engram_max_ngram_size, engram_compressed_vocab_size) "
     ": null"},
    {"ple.head_vocab_sizes", VALUE_U64,
     "tables ? primes(tables * table_heads, engram_vocab_size) : null"},
    {"ple.head_offsets", VALUE_U64,
     "tables ? each(tables * table_heads, sum(@ple.head_vocab_sizes, index)) : null"},
    {"engram.pad_token_id", VALUE_U32, "tables ? engram_pad_token_id : null"},
    {"engram.token_map", VALUE_I32, "tables ? token_map(engram_compressed_vocab_size) : null",
     .needs_tokenizer = true},
    {0},
};

static const struct tensor_rule tensors[] = {
    {"output_hc_fn", .when = "false"},
    {"output_hc_base", .when = "false"},
    {"output_hc_scale", .when = "false"},
    {"blk.#.attn_compressor_ape", .when = "false"},
    {"blk.#.indexer_compressor_kv", .when = "false"},
    {"blk.#.indexer_compressor_gate", .when = "false"},
    {"blk.#.indexer_compressor_ape", .when = "false"},
    {"blk.#.indexer_compressor_norm", .when = "false"},
    {"blk.#.attn_compressor_kv", "layers.#.attn.compressor.wkv", COMPRESSES,
     .shape = "key_size, width"},
    {"blk.#.attn_compressor_gate", "layers.#.attn.compressor.wgate",
     .when = "compresses && ratio > 1", .shape = "key_size, width"},
    {"blk.#.attn_compressor_norm", "layers.#.attn.compressor.norm", COMPRESSES,
     .shape = "key_size"},
    {"blk.#.indexer.attn_k", "layers.#.attn.indexer.wk", COMPRESSES,
     .shape = "indexer_size, key_size"},
    {"blk.#.indexer.k_norm", "layers.#.attn.indexer.k_norm", COMPRESSES, .shape = "indexer_size"},
    {"per_layer_token_embd",
     .steps = "join_all(0, each(tables, from('layers.{engram_layer_ids[index]}.engram.embed')))",
     .when = "@ple.layers", .shape = "sum(@ple.head_vocab_sizes), ngram_width"},
    {"blk.#.engram_kv", "layers.#.engram.wkv", ENGRAM,
     .shape = "(streams + 1) * width, (@ple.ngram_size - 1) * @ple.heads_per_ngram * ngram_width"},
    {"blk.#.engram_gate", "layers.#.engram.q_weight", "times(from('layers.#.engram.k_weight'))",
     ENGRAM, .shape = "streams, width", .type = "F32"},
    {0},
};

static const struct limit limits[] = {
    {"compress_ratios", "all(each_layer(ratio <= 2))", "llama.cpp compresses by at most 2"},
    {"gate_temp", "(gate_temp ?? 1) == 1", "llama.cpp takes it to be 1"},
    {"engram_num_embeddings",
     "!tables || all(each(tables, sum(engram_num_embeddings, index + 1) == "
     "sum(@ple.head_vocab_sizes, (index + 1) * table_heads)))",
     "the primes from engram_vocab_size add up to other numbers of rows"},
    {0},
};

const struct family deepseek41_family = {
    .title = "DeepSeek V4.1",
    .architecture = "deepseek41",
    .classes = "DeepseekV41ForCausalLM",
    .model_types = "deepseek_v41",
    .extends = {&deepseek4_family, &engram_hash_part},
    .defaults = defaults,
    .terms = terms,
    .keys = keys,
    .tensors = tensors,
    .limits = limits,
};
