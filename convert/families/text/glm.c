// transformers rotates adjacent pairs in this family, as the runtime does.
#include "convert/families/parts/parts.h"

static const struct definition defaults[] = {
    {"head_dim", "128"},
    {"num_key_value_heads", "2"},
    {"max_position_embeddings", "131072"},
    {"rms_norm_eps", "1.5625e-7"},
    {"partial_rotary_factor", "0.5"},
    {0},
};

static const struct tensor_rule tensors[] = {
    {"blk.#.ffn_gate", .when = "false"},
    {"blk.#.ffn_up", "layers.#.mlp.gate_up_proj", .shape = "2 * ffn_width, width"},
    {0},
};

const struct family glm_family = {
    .title = "GLM-4 9B, GLM-Edge",
    .architecture = "chatglm",
    .classes = "GlmForCausalLM",
    .model_types = "glm",
    .extends = {&decoder_part, &square_attention_part},
    .defaults = defaults,
    .tensors = tensors,
};
