#include "convert/families/parts/parts.h"

extern const struct family granite_family;

static const struct definition terms[] = {
    {"shared_width", "@expert_shared_feed_forward_length ?? 0"},
    {0},
};

static const struct key_rule keys[] = {
    {"expert_shared_feed_forward_length", VALUE_U32, "shared_intermediate_size || null"},
    {0},
};

static const struct tensor_rule tensors[] = {
    {"blk.#.ffn_gate_shexp", "layers.#.shared_mlp.input_linear",
     "part(0, 0, shared_width, shared_width)", "has_shared_experts"},
    {"blk.#.ffn_up_shexp", "layers.#.shared_mlp.input_linear",
     "part(0, 1, shared_width, shared_width)", "has_shared_experts"},
    {"blk.#.ffn_down_shexp", "layers.#.shared_mlp.output_linear", .when = "has_shared_experts"},
    {0},
};

static const struct rename renames[] = {
    {".mlp.input_linear.", ".mlp.experts.gate_up_proj."},
    {".mlp.output_linear.", ".mlp.experts.down_proj."},
    {".mlp.router.layer.", ".mlp.router."},
    {0},
};

const struct family granite_moe_family = {
    .title = "Granite MoE",
    .architecture = "granitemoe",
    .classes = "GraniteMoeForCausalLM GraniteMoeSharedForCausalLM",
    .model_types = "granitemoe granitemoeshared",
    .extends = {&granite_family, &shared_experts_part},
    .terms = terms,
    .keys = keys,
    .tensors = tensors,
    .renames = renames,
};
