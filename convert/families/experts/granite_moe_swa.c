#include "convert/families/parts/parts.h"

extern const struct family granite_swa_family;
extern const struct family granite_moe_family;

static const struct definition terms[] = {
    {"runs_fused_experts", "true"},
    {0},
};

static const struct tensor_rule tensors[] = {
    {"blk.#.ffn_gate_shexp", .when = "false"},
    {"blk.#.ffn_up_shexp", "layers.#.shared_mlp.input_linear", .when = "has_shared_experts",
     .shape = "2 * shared_width, width"},
    {0},
};

const struct family granite_moe_swa_family = {
    .title = "Granite MoE with windows",
    .architecture = "granite_swa",
    .classes = "GraniteMoeSWAForCausalLM",
    .model_types = "granitemoe_swa",
    .extends = {&granite_swa_family, &granite_moe_family},
    .terms = terms,
    .tensors = tensors,
};
