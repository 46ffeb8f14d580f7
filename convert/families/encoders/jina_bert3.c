#include "convert/families/parts/parts.h"

extern const struct family nomic_bert_family;

static const struct definition defaults[] = {
    {"rope_theta", "rotary_emb_base ?? 20000"},
    {"layer_norm_eps", "1e-5"},
    {0},
};

static const struct definition terms[] = {
    {"activations", "['gelu', 'gelu_new']"},
    {0},
};

static const struct key_rule keys[] = {
    // As in XLM-RoBERTa, the setting counts two positions that are never used.
    {"context_length", VALUE_U32, "max_position_embeddings - 2", .required = true},
    {0},
};

static const struct tensor_rule tensors[] = {
    {"blk.#.attn_qkv", "encoder.layers.#.mixer.Wqkv", .bias = BIAS_OPTIONAL},
    {"blk.#.attn_output", "encoder.layers.#.mixer.out_proj", .bias = BIAS_OPTIONAL},
    {"blk.#.ffn_gate", .when = "false"},
    {"blk.#.ffn_up", "encoder.layers.#.mlp.fc1", .bias = BIAS_OPTIONAL},
    {"blk.#.ffn_down", "encoder.layers.#.mlp.fc2", .bias = BIAS_OPTIONAL},
    {0},
};

static const struct drop drops[] = {
    {"*.0.lora_[AB]", .notice = "the adapters for this model's tasks are left out"},
    {0},
};

static const struct rename renames[] = {
    {"^roberta.", ""},
    {".parametrizations.weight.original", ".weight"},
    {0},
};

const struct family jina_bert3_family = {
    .title = "Jina Embeddings 3",
    .architecture = "jina-bert-v3",
    .classes = "JinaEmbeddingsV3Model XLMRobertaModel",
    .model_types = "jina_embeddings_v3",
    .when = "position_embedding_type == 'rotary' || model_type == 'jina_embeddings_v3'",
    .extends = {&nomic_bert_family},
    .defaults = defaults,
    .terms = terms,
    .keys = keys,
    .tensors = tensors,
    .drops = drops,
    .renames = renames,
};
