#include "convert/families/parts/parts.h"

static const struct definition defaults[] = {
    {"intermediate_size", "n_inner ?? 4 * hidden_size"},
    {"num_key_value_heads", "num_query_groups"},
    {"hidden_act", "activation_function"},
    {"tie_word_embeddings", "true"},
    {0},
};

static const struct definition terms[] = {
    {"bias_of_attention_output", "'required'"},
    {"bias_of_ffn", "'required'"},
    {0},
};

static const struct tensor_rule tensors[] = {
    {"blk.#.attn_qkv", "layers.#.attn.c_attn", .bias = BIAS_REQUIRED},
    {0},
};

static const struct limit limits[] = {
    {"position_embedding_type", "(position_embedding_type ?? 'rope') == 'rope'",
     "llama.cpp always runs this family with rope"},
    {0},
};

const struct family codeshell_family = {
    .title = "CodeShell",
    .architecture = "codeshell",
    .classes = "CodeShellForCausalLM",
    .model_types = "kclgpt codeshell",
    .extends = {&layer_norm_decoder_part, &plain_ffn_part, &fused_qkv_part, &gpt2_names_part,
                &own_head_part, &square_attention_part},
    .defaults = defaults,
    .terms = terms,
    .tensors = tensors,
    .limits = limits,
};
