#include "convert/families/parts/parts.h"

static const struct definition defaults[] = {
    {"rope_theta", "global_rope_theta ?? 160000"},
    {"local_rope_theta", "10000"},
    {"local_attention", "128"},
    {"global_attn_every_n_layers", "3"},
    {"classifier_pooling", "'cls'"},
    {0},
};

// Here the first layer of each period sees the whole text, not the last.
static const struct definition terms[] = {
    {"is_local", "layer_types ? layer_types[layer] == 'sliding_attention' : layer % "
                 "global_attn_every_n_layers != 0"},
    {"period", "find(each_layer(layer > 0 && !is_local), true) ?? max(layers, 3)"},
    {"runs_local", "layer % written_period != 0"},
    {"has_window", "true"},
    {"layer_norm_eps", "norm_eps"},
    {0},
};

static const struct key_rule keys[] = {
    {"attention.causal", VALUE_BOOL, "false"},
    {"attention.sliding_window", VALUE_U32, "local_attention"},
    {"attention.sliding_window_pattern", VALUE_U32, "period"},
    {"rope.freq_base_swa", VALUE_F32, "local_rope.rope_theta ?? local_rope_theta ?? rope_base"},
    {"hidden_activation", VALUE_STRING, "hidden_activation"},
    {"classifier.activation", VALUE_STRING, "classifier_activation"},
    {"classifier.pooling_type", VALUE_U32,
     "find([null, 'mean', 'cls'], classifier_pooling) || null"},
    {"vocab_size", VALUE_U32, "vocab_size"},
    {0},
};

static const struct tensor_rule tensors[] = {
    {"token_embd", "embeddings.tok_embeddings"},
    {"token_embd_norm", "embeddings.norm"},
    {"output_norm", "final_norm"},
    {"output", .when = "false"},
    {"cls", "head.dense", .when = "is_classifier"},
    {"cls.norm", "head.norm", .when = "is_classifier", .shape = "width"},
    {"cls.output", "classifier", .when = "is_classifier", .bias = BIAS_OPTIONAL},
    {"blk.#.attn_norm", "layers.#.attn_norm", .when = "layer > 0"},
    {"blk.#.attn_qkv", "layers.#.attn.Wqkv"},
    {"blk.#.attn_output", "layers.#.attn.Wo"},
    {"blk.#.ffn_norm", "layers.#.mlp_norm"},
    {"blk.#.ffn_up", "layers.#.mlp.Wi", .shape = "2 * ffn_width, width"},
    {"blk.#.ffn_down", "layers.#.mlp.Wo"},
    {0},
};

static const struct limit limits[] = {
    {"hidden_activation", "'gelu' in (hidden_activation ?? 'gelu')",
     "llama.cpp always runs this family with gelu"},
    {"classifier_activation", "!is_classifier || 'gelu' in (classifier_activation ?? 'gelu')",
     "llama.cpp always runs this family's head with gelu"},
    {"classifier_pooling", "!is_classifier || classifier_pooling == 'mean'",
     "llama.cpp always gives this family's head the mean of all tokens"},
    {"rope_type", "rope_type == 'default'",
     "llama.cpp does not scale the positions of this family's local layers"},
    {0},
};

static const struct drop drops[] = {
    {"head.*", "!is_classifier"},
    {"decoder.*"},
    {0},
};

const struct family modern_bert_family = {
    .title = "ModernBERT",
    .architecture = "modern-bert",
    .classes = "ModernBertModel ModernBertForMaskedLM ModernBertForSequenceClassification",
    .model_types = "modernbert",
    .extends = {&text_part, &layer_norm_part, &rope_part, &window_part, &classifier_part},
    .defaults = defaults,
    .terms = terms,
    .keys = keys,
    .tensors = tensors,
    .limits = limits,
    .drops = drops,
};
