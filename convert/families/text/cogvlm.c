// Each layer has a second set of matrices, for the tokens of an image.
#include "convert/families/parts/parts.h"

extern const struct family llama_family;

static const struct definition terms[] = {
    {"rope_types", "[]"},
    {0},
};

static const struct tensor_rule tensors[] = {
    {"blk.#.attn_qkv", "layers.#.self_attn.language_expert_query_key_value"},
    {"blk.#.attn_output", "layers.#.self_attn.language_expert_dense"},
    {"blk.#.vis_attn_qkv", "layers.#.self_attn.vision_expert_query_key_value",
     .shape = "3 * width, width"},
    {"blk.#.vis_attn_output", "layers.#.self_attn.vision_expert_dense", .shape = "width, width"},
    {"blk.#.vis_gate", "layers.#.mlp.vision_mlp.gate_proj", .shape = "ffn_width, width"},
    {"blk.#.vis_up", "layers.#.mlp.vision_mlp.up_proj", .shape = "ffn_width, width"},
    {"blk.#.vis_down", "layers.#.mlp.vision_mlp.down_proj", .shape = "width, ffn_width"},
    {0},
};

static const struct limit limits[] = {
    {"rope_base", "rope_base == 10000 && rope_type == 'default'",
     "llama.cpp takes it to be 10000, unscaled"},
    {0},
};

static const struct rename renames[] = {
    {".language_mlp.", "."},
    {0},
};

const struct family cogvlm_family = {
    .title = "CogVLM",
    .architecture = "cogvlm",
    .classes = "CogVLMForCausalLM",
    .extends = {&llama_family, &fused_qkv_part, &square_attention_part},
    .terms = terms,
    .tensors = tensors,
    .limits = limits,
    .renames = renames,
};
