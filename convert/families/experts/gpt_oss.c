#include "convert/families/parts/parts.h"

static const struct definition defaults[] = {
    {"head_dim", "64"},
    {"rms_norm_eps", "1e-5"},
    {"rope_theta", "150000"},
    {"sliding_window", "128"},
    {"moe_intermediate_size", "intermediate_size"},
    {0},
};

static const struct definition terms[] = {
    {"bias_of_attention_output", BIAS_REQUIRED},
    {"bias_of_experts", BIAS_REQUIRED},
    // MXFP4 experts have a row for each output; unquantized ones are transposed.
    {"upright", "has('layers.#.mlp.experts.down_proj.weight') ? same() : transpose()"},
    // Gate and up rows alternate.
    {"pairs", "upright | split(1, expert_width)"},
    {0},
};

static const struct key_rule keys[] = {
    {"attention.sliding_window", VALUE_U32, "sliding_window", .required = true},
    {"attention.sliding_window_pattern", VALUE_U32, "period != usual_period ? period : null"},
    {0},
};

static const struct tensor_rule tensors[] = {
    {"blk.#.attn_sinks", "layers.#.self_attn.sinks"},
    {"blk.#.ffn_norm", .when = "false"},
    {"blk.#.post_attention_norm", "layers.#.post_attention_layernorm"},
    {"blk.#.ffn_gate_exps", "layers.#.mlp.experts.gate_up_proj",
     "pairs | part(2, 0, 1, 1) | merge(1)", .bias = BIAS_REQUIRED},
    {"blk.#.ffn_up_exps", "layers.#.mlp.experts.gate_up_proj",
     "pairs | part(2, 1, 1, 1) | merge(1)", .bias = BIAS_REQUIRED},
    {"blk.#.ffn_down_exps", "layers.#.mlp.experts.down_proj", "upright", .bias = BIAS_REQUIRED},
    {0},
};

static const struct limit limits[] = {
    {"swiglu_limit", "(swiglu_limit ?? 7) == 7", "llama.cpp takes it to be 7"},
    {0},
};

const struct family gpt_oss_family = {
    .title = "gpt-oss",
    .architecture = "gpt-oss",
    .classes = "GptOssForCausalLM",
    .model_types = "gpt_oss",
    .extends = {&decoder_part, &window_part, &experts_part, &own_head_part},
    .defaults = defaults,
    .terms = terms,
    .keys = keys,
    .tensors = tensors,
    .limits = limits,
};
