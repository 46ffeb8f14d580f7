// Gemma 4's global layers: a head is both key and value, and only its first frequencies rotate.
#include "convert/families/parts/parts.h"

extern const struct family dspark_family;

static const struct definition defaults[] = {
    {"hidden_act", "hidden_activation"},
    {0},
};

static const struct definition terms[] = {
    {"activations", "['gelu_pytorch_tanh']"},
    {"rope_types", "['proportional']"},
    {"rope_base", "rope.rope_theta ?? 1e6"},
    {"rotated_pairs", "key_size * (rope ? rope_fraction : 0.25) // 2"},
    {0},
};

static const struct key_rule keys[] = {
    {"attention.head_count_kv", VALUE_U32, "num_global_key_value_heads"},
    {"attention.key_length", VALUE_U32, "global_head_dim"},
    {"attention.value_length", VALUE_U32, "global_head_dim"},
    {"rope.dimension_count", VALUE_U32, "global_head_dim"},
    {"embedding_scale", VALUE_F32, "pow(hidden_size, 0.5)"},
    {"attention.scale", VALUE_F32, "1"},
    {"hidden_activation", VALUE_STRING, "activations[0]"},
    {0},
};

static const struct tensor_rule tensors[] = {
    {"output", "lm_head"},
    {"rope_freqs", .steps = "tensor(each(key_size // 2, index < rotated_pairs ? 1 : 1e30))",
     .when = "!rope || rope_type == 'proportional'"},
    {"blk.#.attn_v", .when = "false"},
    {"blk.#.layer_output_scale", "layers.#.layer_scalar", .shape = "1", .optional = true},
    {0},
};

static const struct limit limits[] = {
    {"attention_k_eq_v", "attention_k_eq_v && !('sliding_attention' in layer_types) && !softcap",
     "llama.cpp runs this draft with it, without local layers, and without capping logits"},
    {0},
};

static const struct rename renames[] = {
    {"^confidence_proj.", "confidence_head.proj."},
    {0},
};

const struct family dspark_gemma4_family = {
    .title = "Gemma 4's DSpark",
    .architecture = "dflash",
    .classes = "Gemma4DSparkModel",
    .extends = {&dspark_family, &sandwich_norms_part},
    .defaults = defaults,
    .terms = terms,
    .keys = keys,
    .tensors = tensors,
    .limits = limits,
    .renames = renames,
};
