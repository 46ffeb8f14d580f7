// BERT with ALiBi and a gate.
#include "convert/families/parts/parts.h"

extern const struct family bert_family;

static const struct tensor_rule tensors[] = {
    {"position_embd", .when = "false"},
    {"blk.#.attn_output", "encoder.layer.#.attention.output.dense", .bias = BIAS_REQUIRED},
    {"blk.#.ffn_up", "encoder.layer.#.mlp.gated_layers", .shape = "2 * ffn_width, width"},
    {"blk.#.ffn_down", "encoder.layer.#.mlp.wo", .bias = BIAS_REQUIRED},
    {"blk.#.layer_output_norm", "encoder.layer.#.mlp.layernorm", .bias = BIAS_REQUIRED},
    {0},
};

static const struct limit limits[] = {
    {"position_embedding_type", "position_embedding_type == 'alibi'",
     "llama.cpp always runs this family with ALiBi"},
    {"feed_forward_type", "feed_forward_type == 'geglu'",
     "llama.cpp always runs this family with geglu"},
    {0},
};

const struct family jina_bert2_family = {
    .title = "Jina BERT 2",
    .architecture = "jina-bert-v2",
    .classes = "JinaBertModel JinaBertForMaskedLM",
    .extends = {&bert_family},
    .tensors = tensors,
    .limits = limits,
};
