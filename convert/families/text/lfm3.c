// LFM2 with windows, a gate for each head, and norms after each sublayer.
#include "convert/families/parts/parts.h"

extern const struct family lfm2_family;

#define SANDWICHED .when = "use_sandwich_norm"

static const struct definition defaults[] = {
    {"head_dim", "128"},           {"conv_L_cache", "7"},
    {"sliding_window", "256"},     {"block_auto_adjust_ff_dim", "false"},
    {"use_sandwich_norm", "true"}, {0},
};

static const struct definition terms[] = {
    {"attends", "layer_types[layer] != 'conv'"},
    {"is_local", "layer_types[layer] == 'sliding_attention'"},
    {"rope_types", "['proportional']"},
    {"dense_module_limit", "0"},
    {0},
};

static const struct key_rule keys[] = {
    {"rope.dimension_count", VALUE_U32, "head_size"},
    {0},
};

static const struct tensor_rule tensors[] = {
    {"token_embd_norm", .when = "false"},
    {"output_norm", "embedding_norm"},
    // Only the first frequencies rotate: the rest are divided by so much that they stand still.
    {"rope_freqs",
     .steps = "tensor(each(key_size // 2, index < key_size * rope_fraction // 2 ? 1 : 1e30))"},
    {"blk.#.attn_gate", "layers.#.self_attn.gate_proj", .when = "has_attention",
     .shape = "heads, width"},
    {"blk.#.post_attention_norm", "layers.#.post_operator_norm", SANDWICHED},
    {"blk.#.post_ffw_norm", "layers.#.post_ffn_norm", SANDWICHED},
    {0},
};

static const struct limit limits[] = {
    {"layer_types", "'sliding_attention' in layer_types && 'full_attention' in layer_types",
     "llama.cpp needs both sliding and full attention"},
    {"rope_type", "(rope_type == 'proportional' || rope_fraction == 1) && (rope.factor ?? 1) == 1",
     "this family is converted only with unscaled proportional rope"},
    {0},
};

const struct family lfm3_family = {
    .title = "LFM3",
    .architecture = "lfm3",
    .classes = "Lfm3ForCausalLM Lfm3VlForConditionalGeneration",
    .model_types = "lfm3 lfm3_vl",
    .extends = {&lfm2_family, &window_list_part},
    .defaults = defaults,
    .terms = terms,
    .keys = keys,
    .tensors = tensors,
    .limits = limits,
};
