#include "convert/families/parts/parts.h"

static const struct definition defaults[] = {
    {"vocab_size", "30522"},       {"hidden_size", "768"},
    {"num_hidden_layers", "12"},   {"num_attention_heads", "12"},
    {"intermediate_size", "3072"}, {"max_position_embeddings", "512"},
    {"layer_norm_eps", "1e-12"},   {0},
};

static const struct definition terms[] = {
    {"activations", "['gelu', 'gelu_new', 'gelu_fast', 'gelu_pytorch_tanh']"},
    {0},
};

static const struct key_rule keys[] = {
    {"attention.causal", VALUE_BOOL, "false"},
    {0},
};

static const struct tensor_rule tensors[] = {
    {"token_embd", "embeddings.word_embeddings"},
    {"token_types", "embeddings.token_type_embeddings", .when = "type_vocab_size != 0"},
    {"position_embd", "embeddings.position_embeddings"},
    {"token_embd_norm", "embeddings.LayerNorm", .bias = BIAS_REQUIRED},
    {"output_norm", .when = "false"},
    {"output", .when = "false"},
    {"cls", "classifier.dense|pooler.dense", .when = "is_classifier", .bias = BIAS_OPTIONAL},
    {"cls.output", "classifier|classifier.out_proj", .when = "is_classifier",
     .bias = BIAS_OPTIONAL},
    {"blk.#.attn_q", "encoder.layer.#.attention.self.query", .bias = BIAS_OPTIONAL},
    {"blk.#.attn_k", "encoder.layer.#.attention.self.key", .bias = BIAS_OPTIONAL},
    {"blk.#.attn_v", "encoder.layer.#.attention.self.value", .bias = BIAS_OPTIONAL},
    {"blk.#.attn_output", "encoder.layer.#.attention.output.dense", .bias = BIAS_OPTIONAL},
    {"blk.#.attn_output_norm", "encoder.layer.#.attention.output.LayerNorm", .bias = BIAS_REQUIRED},
    {"blk.#.ffn_up", "encoder.layer.#.intermediate.dense", .bias = BIAS_OPTIONAL},
    {"blk.#.ffn_down", "encoder.layer.#.output.dense", .bias = BIAS_OPTIONAL},
    {"blk.#.layer_output_norm", "encoder.layer.#.output.LayerNorm", .bias = BIAS_REQUIRED},
    {0},
};

static const struct limit limits[] = {
    {"hidden_act", "!hidden_act || hidden_act in activations",
     "llama.cpp always runs this family with {activations[0]}"},
    {"position_embedding_type", "(position_embedding_type ?? 'absolute') == 'absolute'",
     "llama.cpp always runs this family with absolute positions"},
    {"is_decoder", "!is_decoder", "llama.cpp always runs this family as an encoder"},
    {"type_vocab_size", "!scores_pairs || !(type_vocab_size > 1)",
     "llama.cpp gives the second text of a pair the token type of the first, so the scores differ "
     "from the model's",
     .may_be_accepted = true},
    {0},
};

// The heads that pre-training used.
static const struct drop drops[] = {
    {"pooler.*"},
    {"cls.*"},
    {"lm_head.*"},
    {0},
};

static const struct rename renames[] = {
    {"^bert.", ""},
    {".gamma", ".weight"},
    {".beta", ".bias"},
    {0},
};

const struct family bert_family = {
    .title = "BERT",
    .architecture = "bert",
    .classes = "BertModel BertForMaskedLM BertForPreTraining BertForSequenceClassification",
    .model_types = "bert",
    .extends = {&text_part, &layer_norm_part, &classifier_part, &square_attention_part},
    .defaults = defaults,
    .terms = terms,
    .keys = keys,
    .tensors = tensors,
    .limits = limits,
    .drops = drops,
    .renames = renames,
};
