#include "convert/families/parts/parts.h"

extern const struct family llama_family;

// Each layer's activation has four trained numbers, which the runtime reads from keys.
#define TRAINED(name)                                                                              \
    "option('vocabulary_only') ? null : each_layer((from('layers.#.mlp.act_fn." name               \
    "') | values())[0])"

static const struct definition defaults[] = {
    {"rms_norm_eps", "1e-5"},
    {"rope_theta", "12e6"},
    {0},
};

static const struct definition terms[] = {
    {"activations", "['xielu']"},
    {"permutes_rope", "false"},
    {"bias_of_ffn", "null"},
    {0},
};

static const struct key_rule keys[] = {
    {"xielu.alpha_n", VALUE_F32, TRAINED("alpha_n")},
    {"xielu.alpha_p", VALUE_F32, TRAINED("alpha_p")},
    {"xielu.beta", VALUE_F32, TRAINED("beta")},
    {"xielu.eps", VALUE_F32, TRAINED("eps")},
    {0},
};

static const struct tensor_rule tensors[] = {
    {"blk.#.attn_norm", "layers.#.attention_layernorm"},
    {"blk.#.ffn_norm", "layers.#.feedforward_layernorm"},
    {0},
};

const struct family apertus_family = {
    .title = "Apertus",
    .architecture = "apertus",
    .classes = "ApertusForCausalLM",
    .model_types = "apertus",
    .extends = {&llama_family, &plain_ffn_part, &qk_norm_part, &own_head_part},
    .defaults = defaults,
    .terms = terms,
    .keys = keys,
    .tensors = tensors,
};
