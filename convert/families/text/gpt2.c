#include "convert/families/parts/parts.h"

static const struct definition defaults[] = {
    {"vocab_size", "50257"},
    {"n_positions", "1024"},
    {"n_embd", "768"},
    {"n_layer", "12"},
    {"n_head", "12"},
    {"intermediate_size", "n_inner ?? 4 * hidden_size"},
    {"activation_function", "'gelu_new'"},
    {"tie_word_embeddings", "true"},
    {0},
};

// The matrices are Conv1D modules, which store them transposed.
static const struct tensor_rule tensors[] = {
    {"token_embd", "wte"},
    {"position_embd", "wpe"},
    {"output_norm", "ln_f", .bias = BIAS_REQUIRED},
    {"blk.#.attn_norm", "h.#.ln_1", .bias = BIAS_REQUIRED},
    {"blk.#.attn_qkv", "h.#.attn.c_attn", "transpose()", .bias = BIAS_REQUIRED},
    {"blk.#.attn_output", "h.#.attn.c_proj", "transpose()", .bias = BIAS_REQUIRED},
    {"blk.#.ffn_norm", "h.#.ln_2", .bias = BIAS_REQUIRED},
    {"blk.#.ffn_up", "h.#.mlp.c_fc", "transpose()", .bias = BIAS_REQUIRED},
    {"blk.#.ffn_down", "h.#.mlp.c_proj", "transpose()", .bias = BIAS_REQUIRED},
    {0},
};

static const struct limit limits[] = {
    {"activation_function",
     "activation_function in ['gelu_new', 'gelu', 'gelu_fast', 'gelu_pytorch_tanh']",
     "llama.cpp always runs GPT-2 with GELU"},
    {"scale_attn_weights", "scale_attn_weights ?? true", "llama.cpp always scales attention"},
    {"scale_attn_by_inverse_layer_idx", "!scale_attn_by_inverse_layer_idx",
     "llama.cpp scales attention alike in all layers"},
    {0},
};

const struct family gpt2_family = {
    .title = "GPT-2",
    .architecture = "gpt2",
    .classes = "GPT2LMHeadModel GPT2Model",
    .model_types = "gpt2",
    .extends = {&text_part, &layer_norm_part},
    .defaults = defaults,
    .tensors = tensors,
    .limits = limits,
};
