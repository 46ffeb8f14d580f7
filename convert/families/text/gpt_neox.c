#include "convert/families/parts/parts.h"

static const struct definition defaults[] = {
    {"rope_theta", "rotary_emb_base ?? 10000"},
    {"partial_rotary_factor", "rotary_pct ?? 0.25"},
    {"use_parallel_residual", "true"},
    {0},
};

static const struct key_rule keys[] = {
    {"use_parallel_residual", VALUE_BOOL, "use_parallel_residual", .required = true},
    {0},
};

static const struct tensor_rule tensors[] = {
    {"token_embd", "embed_in"},
    {"output_norm", "final_layer_norm", .bias = BIAS_REQUIRED},
    {"output", "embed_out|lm_head"},
    {"output", "embed_in", .when = "is_tied"},
    {"blk.#.attn_qkv", "layers.#.attention.query_key_value", "ungrouped", .bias = BIAS_REQUIRED},
    {"blk.#.attn_output", "layers.#.attention.dense", .bias = BIAS_REQUIRED},
    {"blk.#.ffn_up", "layers.#.mlp.dense_h_to_4h", .bias = BIAS_REQUIRED},
    {"blk.#.ffn_down", "layers.#.mlp.dense_4h_to_h", .bias = BIAS_REQUIRED},
    {0},
};

static const struct rename renames[] = {
    {"^gpt_neox.", ""},
    {0},
};

const struct family gpt_neox_family = {
    .title = "GPT-NeoX, Pythia",
    .architecture = "gptneox",
    .classes = "GPTNeoXForCausalLM",
    .model_types = "gpt_neox",
    .extends = {&layer_norm_decoder_part, &plain_ffn_part, &grouped_qkv_part,
                &square_attention_part},
    .defaults = defaults,
    .keys = keys,
    .tensors = tensors,
    .renames = renames,
};
