// GLM as its makers' own code stores it.
#include "convert/families/parts/parts.h"

extern const struct family glm_family;

static const struct definition defaults[] = {
    {"intermediate_size", "ffn_hidden_size"},
    {"head_dim", "kv_channels"},
    {"max_position_embeddings", "seq_length"},
    {"num_key_value_heads", "multi_query_attention ? multi_query_group_num : num_attention_heads"},
    {"rms_norm_eps", "layernorm_epsilon ?? 1e-5"},
    {"rope_theta", "10000 * (rope_ratio ?? 1)"},
    {0},
};

static const struct definition terms[] = {
    {"vocab_size", "padded_vocab_size ?? setting('vocab_size')"},
    {0},
};

static const struct tensor_rule tensors[] = {
    {"token_embd", "embedding.word_embeddings"},
    {"output_norm", "encoder.final_layernorm"},
    {"output", "output_layer"},
    {"blk.#.attn_qkv", "layers.#.self_attention.query_key_value", .bias = BIAS_OPTIONAL},
    {"blk.#.attn_output", "layers.#.self_attention.dense"},
    {"blk.#.ffn_up", "layers.#.mlp.dense_h_to_4h", .shape = "2 * ffn_width, width"},
    {"blk.#.ffn_down", "layers.#.mlp.dense_4h_to_h"},
    {0},
};

static const struct limit limits[] = {
    {"multi_query_attention", "multi_query_attention",
     "only models with grouped keys are supported"},
    {"rmsnorm", "rmsnorm != false", "llama.cpp always runs this family with RMS norms"},
    {"apply_residual_connection_post_layernorm", "!apply_residual_connection_post_layernorm",
     "llama.cpp takes the residual from before the norm"},
    {0},
};

static const struct rename renames[] = {
    {"^encoder.layers.", "layers."},
    {0},
};

const struct family chatglm_family = {
    .title = "ChatGLM 2 to 4",
    .architecture = "chatglm",
    .classes = "ChatGLMModel ChatGLMForConditionalGeneration",
    .model_types = "chatglm",
    .extends = {&glm_family, &fused_qkv_part},
    .defaults = defaults,
    .terms = terms,
    .tensors = tensors,
    .limits = limits,
    .renames = renames,
};
