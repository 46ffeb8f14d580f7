#include "convert/families/parts/parts.h"

extern const struct family qwen3_vl_family;

static const struct definition defaults[] = {
    {"head_dim", "null"},
    {0},
};

static const struct definition terms[] = {
    // The releases hold their fused experts transposed; transformers 5 goes by the shapes.
    {"is_transposed", "size('layers.#.mlp.experts.down_proj', 1) != width || "
                      "size('layers.#.mlp.experts.gate_up_proj', 2) != width"},
    {"upright", "is_transposed ? transpose() : same()"},
    {0},
};

static const struct tensor_rule tensors[] = {
    {"blk.#.ffn_gate_exps", "layers.#.mlp.experts.$.gate_proj"},
    {"blk.#.ffn_gate_exps", "layers.#.mlp.experts.gate_up_proj",
     "upright | part(1, 0, expert_width, expert_width)"},
    {"blk.#.ffn_up_exps", "layers.#.mlp.experts.$.up_proj"},
    {"blk.#.ffn_up_exps", "layers.#.mlp.experts.gate_up_proj",
     "upright | part(1, 1, expert_width, expert_width)"},
    {"blk.#.ffn_down_exps", "layers.#.mlp.experts.$.down_proj"},
    {"blk.#.ffn_down_exps", "layers.#.mlp.experts.down_proj", "upright"},
    {0},
};

const struct family qwen3_vl_moe_family = {
    .title = "Qwen3-VL MoE",
    .architecture = "qwen3vlmoe",
    .classes = "Qwen3VLMoeForConditionalGeneration Qwen3VLMoeModel",
    .model_types = "qwen3_vl_moe qwen3_vl_moe_text",
    .extends = {&qwen3_vl_family, &experts_part},
    .defaults = defaults,
    .terms = terms,
    .tensors = tensors,
};
