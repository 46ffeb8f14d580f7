// transformers keeps the value heads of one key head together. The runtime repeats the whole row of
// key heads instead, so the value heads are dealt out in turn.
#include "convert/families/parts/parts.h"

#define LINEAR .when = "!has_attention"

static const struct definition terms[] = {
    {"usual_sections", "[11, 11, 10]"},
    {"repeats", "linear_value_heads // linear_key_heads"},
    // A rotation mixes the output's columns, so the runtime reorders its input instead.
    {"is_output_rotated", "is_rotated('layers.#.linear_attn.out_proj')"},
    {"keeps_value_heads_grouped", "repeats > 1 && sum(each_layer(is_output_rotated)) > 0"},
    {"value_steps",
     "split(0, linear_key_heads) | split(1, repeats) | swap(0, 1) | merge(0) | merge(0)"},
    {"mixed_steps", "join(0, part(0, 0, 2 * linear_key_rows, linear_value_rows), part(0, 1, 2 * "
                    "linear_key_rows, linear_value_rows) | value_steps)"},
    {0},
};

static const struct tensor_rule tensors[] = {
    {"blk.#.attn_qkv", "layers.#.linear_attn.in_proj_qkv", "mixed_steps", LINEAR,
     .shape = "mixed_rows, width"},
    {"blk.#.attn_gate", "layers.#.linear_attn.in_proj_z", "value_steps", LINEAR,
     .shape = "linear_value_rows, width"},
    {"blk.#.ssm_beta", "layers.#.linear_attn.in_proj_b", "value_steps", LINEAR,
     .shape = "linear_value_heads, width"},
    {"blk.#.ssm_alpha", "layers.#.linear_attn.in_proj_a", "value_steps", LINEAR,
     .shape = "linear_value_heads, width"},
    {"blk.#.ssm_out", "layers.#.linear_attn.out_proj",
     "is_output_rotated ? same() : (split(1, linear_key_heads) | split(2, repeats) | swap(1, 2) | "
     "merge(1) | merge(1))",
     LINEAR, .shape = "width, linear_value_rows"},
    {0},
};

const struct family qwen3_5_family = {
    .title = "Qwen3.5 and 3.6",
    .architecture = "qwen35",
    .classes = "Qwen3_5ForConditionalGeneration Qwen3_5ForCausalLM Qwen3_5Model Qwen3_5TextModel",
    .model_types = "qwen3_5 qwen3_5_text",
    .extends = {&delta_net_part, &multi_rope_part},
    .terms = terms,
    .tensors = tensors,
};
