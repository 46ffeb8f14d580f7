#include "convert/families/parts/parts.h"

extern const struct family granite_family;

static const struct definition defaults[] = {
    {"sliding_window", "128"},
    {0},
};

static const struct definition terms[] = {
    {"is_local", "layer_types ? layer_types[layer] == 'sliding_attention' : layer % 4 != 0"},
    {0},
};

static const struct key_rule keys[] = {
    {"attention.rope_pattern", VALUE_BOOL,
     "layer_rope_theta ? each_layer(layer_rope_theta[layer] != 0) : null"},
    {0},
};

static const struct tensor_rule tensors[] = {
    {"blk.#.attn_sinks", "layers.#.self_attn.sinks"},
    {0},
};

static const struct limit limits[] = {
    {"layer_rope_theta",
     "!layer_rope_theta || all(each_layer(layer_rope_theta[layer] in [0, rope_base]))",
     "llama.cpp has one base for all the layers that have rope"},
    {0},
};

const struct family granite_swa_family = {
    .title = "Granite with windows",
    .architecture = "granite_swa",
    .classes = "GraniteSWAForCausalLM",
    .model_types = "granite_swa",
    .extends = {&granite_family, &window_list_part},
    .defaults = defaults,
    .terms = terms,
    .keys = keys,
    .tensors = tensors,
    .limits = limits,
};
