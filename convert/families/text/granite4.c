// The hybrid class with neither Mamba layers nor experts.
#include "convert/families/parts/parts.h"

extern const struct family granite_family;

static const struct key_rule keys[] = {
    {"feed_forward_length", VALUE_U32, "shared_intermediate_size", .required = true},
    {0},
};

static const struct tensor_rule tensors[] = {
    {"blk.#.ffn_gate", "layers.#.shared_mlp.input_linear", "part(0, 0, ffn_width, ffn_width)"},
    {"blk.#.ffn_up", "layers.#.shared_mlp.input_linear", "part(0, 1, ffn_width, ffn_width)"},
    {"blk.#.ffn_down", "layers.#.shared_mlp.output_linear"},
    {0},
};

const struct family granite4_family = {
    .title = "Granite 4",
    .architecture = "granite",
    .classes = "GraniteMoeHybridForCausalLM",
    .model_types = "granitemoehybrid",
    .when = "num_local_experts == 0 && position_embedding_type == 'rope' && layer_types && "
            "!('mamba' in layer_types) && !('linear_attention' in layer_types)",
    .extends = {&granite_family},
    .keys = keys,
    .tensors = tensors,
};
