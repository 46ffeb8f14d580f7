#include "convert/families/parts/parts.h"

extern const struct family bert_family;

static const struct definition defaults[] = {
    {"hidden_size", "dim ?? 768"},
    {"num_hidden_layers", "n_layers ?? 6"},
    {"num_attention_heads", "n_heads ?? 12"},
    {"intermediate_size", "hidden_dim ?? 3072"},
    {"hidden_act", "activation"},
    {0},
};

static const struct tensor_rule tensors[] = {
    {"token_types", .when = "false"},
    {"cls", "pre_classifier", .when = "is_classifier", .bias = BIAS_OPTIONAL},
    {"blk.#.attn_q", "layer.#.attention.q_lin", .bias = BIAS_OPTIONAL},
    {"blk.#.attn_k", "layer.#.attention.k_lin", .bias = BIAS_OPTIONAL},
    {"blk.#.attn_v", "layer.#.attention.v_lin", .bias = BIAS_OPTIONAL},
    {"blk.#.attn_output", "layer.#.attention.out_lin", .bias = BIAS_OPTIONAL},
    {"blk.#.attn_output_norm", "layer.#.sa_layer_norm", .bias = BIAS_REQUIRED},
    {"blk.#.ffn_up", "layer.#.ffn.lin1", .bias = BIAS_OPTIONAL},
    {"blk.#.ffn_down", "layer.#.ffn.lin2", .bias = BIAS_OPTIONAL},
    {"blk.#.layer_output_norm", "layer.#.output_layer_norm", .bias = BIAS_REQUIRED},
    {0},
};

static const struct limit limits[] = {
    {"architectures[0]", "!is_classifier",
     "llama.cpp would run its head with tanh in place of ReLU"},
    {0},
};

static const struct drop drops[] = {
    {"vocab_*"},
    {0},
};

static const struct rename renames[] = {
    {"^distilbert.", ""},
    {0},
};

const struct family distilbert_family = {
    .title = "DistilBERT",
    .architecture = "bert",
    .classes = "DistilBertModel DistilBertForMaskedLM DistilBertForSequenceClassification",
    .model_types = "distilbert",
    .extends = {&bert_family},
    .defaults = defaults,
    .tensors = tensors,
    .limits = limits,
    .drops = drops,
    .renames = renames,
};
