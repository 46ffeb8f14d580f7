#include "convert/families/parts/parts.h"

static const struct definition defaults[] = {
    {"rms_norm_eps", "1e-5"},
    {0},
};

static const struct tensor_rule tensors[] = {
    {"blk.#.attn_q_norm", "layers.#.self_attn.q_norm", .shape = "width"},
    {"blk.#.attn_k_norm", "layers.#.self_attn.k_norm", .shape = "width"},
    {0},
};

static const struct limit limits[] = {
    {"num_key_value_heads", "kv_heads == heads", "llama.cpp needs as many as there are heads"},
    {"norm_topk_prob", "!norm_topk_prob",
     "llama.cpp never normalizes this family's expert weights"},
    {"clip_qkv", "!clip_qkv", "llama.cpp does not clip this family's attention"},
    {0},
};

const struct family olmoe_family = {
    .title = "OLMoE",
    .architecture = "olmoe",
    .classes = "OlmoeForCausalLM",
    .model_types = "olmoe",
    .extends = {&decoder_part, &experts_part, &own_head_part},
    .defaults = defaults,
    .tensors = tensors,
    .limits = limits,
};
