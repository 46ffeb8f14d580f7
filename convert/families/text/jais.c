// GPT-2 with ALiBi and a gate. The factors of the embedding and the head are folded into them.
#include "convert/families/parts/parts.h"

extern const struct family gpt2_family;

static const struct definition defaults[] = {
    {"activation_function", "'swiglu'"},
    {0},
};

static const struct definition terms[] = {
    {"first_slope", "(from('relative_pe.slopes') | values())[0]"},
    {"slope_count", "pow(2, (log(heads) / log(2) + 1e-9) // 1)"},
    {"head_steps", "scale(mup_output_alpha * mup_width_scale ?? width_scale)"},
    {0},
};

static const struct key_rule keys[] = {
    {"attention.max_alibi_bias", VALUE_F32,
     "has('relative_pe.slopes') ? (0.5 - log(first_slope) / log(2) * slope_count) // 1 : 8"},
    {0},
};

static const struct tensor_rule tensors[] = {
    {"token_embd", "wte", "scale(mup_embeddings_scale ?? embeddings_scale)"},
    {"position_embd", .when = "false"},
    {"output", "lm_head", "head_steps"},
    {"output", "wte", "head_steps", "is_tied"},
    {"blk.#.ffn_gate", "h.#.mlp.c_fc2", "transpose()", .bias = BIAS_REQUIRED},
    {0},
};

static const struct limit limits[] = {
    {"activation_function", "activation_function == 'swiglu'",
     "llama.cpp always runs this family with swiglu"},
    {"position_embedding_type", "position_embedding_type == 'alibi' && !alibi_scaling",
     "llama.cpp always runs this family with unscaled ALiBi"},
    {"mup_scale_qk_dot_by_d", "mup_scale_qk_dot_by_d ?? scale_qk_dot_by_d",
     "llama.cpp divides this family's scores by the size of a head"},
    {0},
};

const struct family jais_family = {
    .title = "Jais",
    .architecture = "jais",
    .classes = "JAISLMHeadModel",
    .model_types = "jais",
    .extends = {&gpt2_family},
    .defaults = defaults,
    .terms = terms,
    .keys = keys,
    .tensors = tensors,
    .limits = limits,
};
