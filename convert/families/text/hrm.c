// Two stacks of layers run again and again. The file counts every run of a layer as a block, and
// holds each layer once. No norm has weights.
#include "convert/families/parts/parts.h"

#define STACK "{layer < depth ? 'L' : 'H'}_module.layers.{layer % depth}."

static const struct definition defaults[] = {
    {"H_cycles", "2"},
    {"L_cycles", "3"},
    {"embedding_scale", "1 / (initializer_range ?? 0.02)"},
    {0},
};

static const struct definition terms[] = {
    {"stated_depth", "num_layers_per_stack ?? num_hidden_layers"},
    {"depth", "@hrm.layers_per_stack"},
    {"layers", "2 * depth"},
    {0},
};

static const struct key_rule keys[] = {
    {"block_count", VALUE_U32, "stated_depth * H_cycles * (L_cycles + 1)", .required = true},
    {"rope.dimension_count", VALUE_U32, "head_size"},
    {"embedding_scale", VALUE_F32, "embedding_scale"},
    {"hrm.layers_per_stack", VALUE_U32, "stated_depth", .required = true},
    {"hrm.h_cycles", VALUE_U32, "H_cycles", .required = true},
    {"hrm.l_cycles", VALUE_U32, "L_cycles", .required = true},
    {"hrm.prefix_lm", VALUE_BOOL, "prefix_lm ?? true"},
    {0},
};

static const struct tensor_rule tensors[] = {
    {"output_norm", .when = "false"},
    {"blk.#.attn_norm", .when = "false"},
    {"blk.#.ffn_norm", .when = "false"},
    {"hrm.z_l_init", "z_L_init", .shape = "width", .bare = true},
    {"blk.#.attn_gate", STACK "attn.gqkv_proj", "split(0, 4) | slice(0, 0, 1) | merge(0)",
     .shape = "query_rows, width"},
    {"blk.#.attn_q", STACK "attn.gqkv_proj", "split(0, 4) | slice(0, 1, 1) | merge(0)"},
    {"blk.#.attn_k", STACK "attn.gqkv_proj", "split(0, 4) | slice(0, 2, 1) | merge(0)"},
    {"blk.#.attn_v", STACK "attn.gqkv_proj", "split(0, 4) | slice(0, 3, 1) | merge(0)"},
    {"blk.#.attn_output", STACK "attn.o_proj"},
    {"blk.#.ffn_gate", STACK "mlp.gate_up_proj", "part(0, 0, ffn_width, ffn_width)"},
    {"blk.#.ffn_up", STACK "mlp.gate_up_proj", "part(0, 1, ffn_width, ffn_width)"},
    {"blk.#.ffn_down", STACK "mlp.down_proj"},
    {0},
};

static const struct limit limits[] = {
    {"L_cycles", "L_cycles >= 1 && H_cycles >= 1 && @block_count <= 512",
     "llama.cpp runs 1 to 512 layers over all cycles"},
    {0},
};

const struct family hrm_family = {
    .title = "HRM-Text",
    .architecture = "hrm_text",
    .classes = "HrmTextForCausalLM",
    .model_types = "hrm_text",
    .extends = {&decoder_part, &whole_rope_part},
    .defaults = defaults,
    .terms = terms,
    .keys = keys,
    .tensors = tensors,
    .limits = limits,
};
