// GPT-2 with the names and layouts of the usual decoder.
#include "convert/families/parts/parts.h"

extern const struct family gpt2_family;

static const struct tensor_rule tensors[] = {
    {"token_embd", "embed_tokens"},
    {"position_embd", "embed_positions"},
    {"output_norm", "norm", .bias = BIAS_REQUIRED},
    {"blk.#.attn_norm", "layers.#.input_layernorm", .bias = BIAS_REQUIRED},
    {"blk.#.attn_qkv", "layers.#.self_attn.q_proj",
     "join(0, same(), from('layers.#.self_attn.k_proj'), from('layers.#.self_attn.v_proj'))",
     .bias = BIAS_REQUIRED},
    {"blk.#.attn_output", "layers.#.self_attn.o_proj", .bias = BIAS_REQUIRED},
    {"blk.#.ffn_norm", "layers.#.post_attention_layernorm", .bias = BIAS_REQUIRED},
    {"blk.#.ffn_up", "layers.#.mlp.up_proj", .bias = BIAS_REQUIRED},
    {"blk.#.ffn_down", "layers.#.mlp.down_proj", .bias = BIAS_REQUIRED},
    {0},
};

const struct family rugpt3_family = {
    .title = "ruGPT-3 XL",
    .architecture = "gpt2",
    .classes = "RuGPT3XLForCausalLM",
    .model_types = "rugpt3xl",
    .extends = {&gpt2_family},
    .tensors = tensors,
};
