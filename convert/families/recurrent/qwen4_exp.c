// Qwen3.5 with several residual streams, whose gates hold the norms. One layer adds rows of a huge
// table, found by hashing the last few tokens; the checkpoint has that table in shards.
#include "convert/families/parts/parts.h"

extern const struct family qwen3_5_moe_family;

#define NGRAMS .when = "has_ngrams"
#define PREDICTION .when = "is_prediction"

static const struct definition defaults[] = {
    {"hc_count", "4"},
    {"hc_lowrank", "320"},
    {"ngram_size", "3"},
    {"heads_per_ngram", "8"},
    {"ple_conv_kernel_size", "4"},
    {"ple_embed_dim", "hidden_size"},
    {"split_ngram_parts", "512"},
    {"index_n_heads", "indexer_n_heads"},
    {"index_head_dim", "indexer_head_dim"},
    {"index_topk", "indexer_budget"},
    {0},
};

static const struct definition terms[] = {
    {"full_layer_type",
     "'qwen_sparse_attention' in layer_types ? 'qwen_sparse_attention' : 'full_attention'"},
    {"stored_predictions", "option('vocabulary_only') ? num_nextn_predict_layers ?? 0 : "
                           "has('layers.{num_hidden_layers}.fc_hidden')"},
    {"has_indexer", "has_attention"},
    {"stream_width", "streams * width"},
    {"gate_rank", "@hyper_connection.low_rank"},
    {"keeps_ngrams", "ple_layer_ids && !option('prediction_only')"},
    {"has_ngrams", "layer in whole_key('ple.layers')"},
    {"hasher", "ple_layer_ids[0] - 1"},
    {"reads_hash", "keeps_ngrams && !option('vocabulary_only')"},
    {"ngram_heads", "(ngram_size - 1) * heads_per_ngram"},
    {"indexer_rows", "indexer_heads * indexer_size"},
    {0},
};

static const struct key_rule keys[] = {
    {"hyper_connection.count", VALUE_U32, "hc_count", .required = true},
    {"hyper_connection.low_rank", VALUE_U32, "hc_lowrank", .required = true},
    {"attention.compress_ratios", VALUE_U32,
     "each_layer(is_prediction || ends_interval ? indexer_compress_ratio : 0)"},
    {"ple.layers", VALUE_U32, "keeps_ngrams ? [hasher] : null"},
    {"ple.ngram_size", VALUE_U32, "keeps_ngrams ? ngram_size : null"},
    {"ple.heads_per_ngram", VALUE_U32, "keeps_ngrams ? heads_per_ngram : null"},
    {"ple.conv_kernel", VALUE_U32, "keeps_ngrams ? ple_conv_kernel_size : null"},
    {"ple.eos_token_id", VALUE_U32, "keeps_ngrams ? eos_token_id[0] ?? eos_token_id : null"},
    {"ple.image_token_id", VALUE_U32, "keeps_ngrams ? image_token_id : null"},
    {"embedding_length_per_layer_input", VALUE_U32,
     "keeps_ngrams ? ple_embed_dim // ngram_heads : null"},
    {"ple.layer_multipliers", VALUE_U64,
     "reads_hash ? integers('layers.{hasher}.ple.layer_multipliers') : null"},
    {"ple.head_offsets", VALUE_U64,
     "reads_hash ? integers('layers.{hasher}.ple.ngram_heads_offsets') : null"},
    {"ple.head_vocab_sizes", VALUE_U64,
     "reads_hash ? integers('layers.{hasher}.ple.ngram_heads_vocab_sizes') : null"},
    {0},
};

static const struct tensor_rule tensors[] = {
    {"output_norm", .when = "false"},
    {"blk.#.attn_norm", .when = "false"},
    {"blk.#.post_attention_norm", .when = "false"},
    {"output_hc_norm", "hyper_connection_mixer.hc_norm", "norm_steps",
     .when = "!option('prediction_only')", .shape = "stream_width"},
    {"output_hc_down", "hyper_connection_mixer.input_mix_weight_down",
     .when = "!option('prediction_only')", .shape = "gate_rank, stream_width"},
    {"output_hc_up", "hyper_connection_mixer.input_mix_weight_up",
     .when = "!option('prediction_only')", .shape = "stream_width, gate_rank"},
    {"blk.#.hc_attn_norm", "layers.#.attn_hyper_connection.hc_norm", "norm_steps",
     .shape = "stream_width"},
    {"blk.#.hc_attn_down", "layers.#.attn_hyper_connection.input_mix_weight_down",
     .shape = "gate_rank, stream_width"},
    {"blk.#.hc_attn_up", "layers.#.attn_hyper_connection.input_mix_weight_up",
     .shape = "stream_width, gate_rank"},
    {"blk.#.hc_attn_inject", "layers.#.attn_hyper_connection.block_inject_weight",
     .shape = "streams, stream_width"},
    {"blk.#.hc_ffn_norm", "layers.#.mlp_hyper_connection.hc_norm", "norm_steps",
     .shape = "stream_width"},
    {"blk.#.hc_ffn_down", "layers.#.mlp_hyper_connection.input_mix_weight_down",
     .shape = "gate_rank, stream_width"},
    {"blk.#.hc_ffn_up", "layers.#.mlp_hyper_connection.input_mix_weight_up",
     .shape = "stream_width, gate_rank"},
    {"blk.#.hc_ffn_inject", "layers.#.mlp_hyper_connection.block_inject_weight",
     .shape = "streams, stream_width"},
    {"blk.#.nextn.hc_head_norm", "layers.#.hyper_connection_mixer.hc_norm", "norm_steps",
     PREDICTION, .shape = "stream_width"},
    {"blk.#.nextn.hc_head_down", "layers.#.hyper_connection_mixer.input_mix_weight_down",
     PREDICTION, .shape = "gate_rank, stream_width"},
    {"blk.#.nextn.hc_head_up", "layers.#.hyper_connection_mixer.input_mix_weight_up", PREDICTION,
     .shape = "stream_width, gate_rank"},
    {"blk.#.indexer.q_proj", "layers.#.self_attn.indexer.index_qk_proj",
     "part(0, 0, indexer_rows, indexer_size)", "has_indexer", .shape = "indexer_rows, width"},
    {"blk.#.indexer.k_proj", "layers.#.self_attn.indexer.index_qk_proj",
     "part(0, 1, indexer_rows, indexer_size)", "has_indexer", .shape = "indexer_size, width"},
    {"per_layer_token_embd", "layers.{hasher}.ple.ngram_embedding", .when = "@ple.layers",
     .shape = "null, @embedding_length_per_layer_input", .optional = true},
    {"per_layer_token_embd",
     .steps = "join_all(0, each(split_ngram_parts, "
              "from('layers.{hasher}.ple.ngram_embedding.shard_$')))",
     .when = "@ple.layers", .shape = "null, @embedding_length_per_layer_input"},
    {"blk.#.ple_key", "layers.#.ple.key_proj", NGRAMS, .shape = "stream_width, width"},
    {"blk.#.ple_value", "layers.#.ple.value_proj", NGRAMS, .shape = "width, width"},
    {"blk.#.ple_norm_key", "layers.#.ple.norm_key", "norm_steps", NGRAMS, .shape = "stream_width"},
    {"blk.#.ple_norm_query", "layers.#.ple.norm_query", "norm_steps", NGRAMS,
     .shape = "stream_width"},
    {"blk.#.ple_norm_conv", "layers.#.ple.norm_conv", "norm_steps", NGRAMS,
     .shape = "stream_width"},
    {"blk.#.ple_conv1d", "layers.#.ple.conv1d", "squeeze()", NGRAMS,
     .shape = "stream_width, @ple.conv_kernel", .type = "F32"},
    {"blk.#.nextn.eh_proj", "layers.#.fc_embedding", "join(1, same(), from('layers.#.fc_hidden'))",
     PREDICTION, .shape = "width, 2 * width"},
    {"blk.#.nextn.hnorm", "layers.#.hnorm", "norm_steps", PREDICTION, .shape = "stream_width"},
    {0},
};

static const struct limit limits[] = {
    {"output_gate_type", "output_gate_type == 'sigmoid'",
     "llama.cpp gates this family's delta nets by a sigmoid"},
    {"norm_topk_prob", "norm_topk_prob ?? true",
     "llama.cpp always normalizes this family's expert weights"},
    {"ple_layer_ids",
     "!ple_layer_ids || (count(ple_layer_ids) == 1 && hasher < main_layers && (hasher + 1) % "
     "interval != 0)",
     "llama.cpp runs one n-gram table, in a linear layer"},
    {"indexer_compress_ratio",
     "indexer_compress_ratio > 1 && index_topk % indexer_compress_ratio == 0",
     "it must be above 1 and divide indexer_budget"},
    {0},
};

static const struct drop drops[] = {
    {"layers.*.ple.*", "option('prediction_only')"},
    {"hyper_connection_mixer.*", "option('prediction_only')"},
    {0},
};

static const struct rename renames[] = {
    {".ple.ple_embedding.", ".ple."},
    {".indexer.q_layernorm.", ".indexer.q_norm."},
    {".indexer.k_layernorm.", ".indexer.k_norm."},
    {"^mtp.fc_", "layers.{num_hidden_layers}.fc_"},
    {"^mtp.hyper_", "layers.{num_hidden_layers}.hyper_"},
    {0},
};

const struct family qwen4_exp_family = {
    .title = "Qwen3.8-Flash-Next",
    .architecture = "qwen4exp",
    .classes = "Qwen4ExpForConditionalGeneration Qwen4ExpForCausalLM",
    .model_types = "qwen4_exp qwen4_exp_text",
    .extends = {&qwen3_5_moe_family, &split_indexer_part},
    .defaults = defaults,
    .terms = terms,
    .keys = keys,
    .tensors = tensors,
    .limits = limits,
    .drops = drops,
    .renames = renames,
};
