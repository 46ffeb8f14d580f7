// Most layers have lightning attention. The residual is taken after the norm, and is scaled.
#include "convert/families/parts/parts.h"

#define LINEAR .when = "!has_attention"

static const struct definition defaults[] = {
    {"rms_norm_eps", "1e-5"},
    {"rope_theta", "1e6"},
    {0},
};

static const struct definition terms[] = {
    {"is_linear", "layer_types ? layer_types[layer] == 'linear_attention' : attn_type_list ? "
                  "attn_type_list[layer] == 0 : (layer + 1) % 8 != 0"},
    {"has_attention", "!(@attention.recurrent_layers ?? (layer + 1) % 8 != 0)"},
    {"alphas", "[layernorm_full_attention_alpha ?? full_attn_alpha_factor ?? 1, "
               "layernorm_linear_attention_alpha ?? linear_attn_alpha_factor ?? 1, "
               "layernorm_mlp_alpha ?? mlp_alpha_factor ?? 1]"},
    {"betas", "[layernorm_full_attention_beta ?? full_attn_beta_factor ?? 1, "
              "layernorm_linear_attention_beta ?? linear_attn_beta_factor ?? 1, layernorm_mlp_beta "
              "?? mlp_beta_factor ?? 1]"},
    {0},
};

static const struct key_rule keys[] = {
    {"residual_scale", VALUE_F32, "alphas[0]", .required = true},
    {"rope.dimension_count", VALUE_U32, "rotary_dim ?? head_size * rope_fraction // 1"},
    {"attention.recurrent_layers", VALUE_BOOL, "each_layer(is_linear)"},
    {0},
};

static const struct tensor_rule tensors[] = {
    {"blk.#.attn_qkv", "layers.#.self_attn.qkv_proj", LINEAR, .shape = "3 * query_rows, width"},
    {"blk.#.attn_gate", "layers.#.self_attn.output_gate", LINEAR, .shape = "query_rows, width"},
    {"blk.#.attn_norm_2", "layers.#.self_attn.norm", LINEAR, .shape = "query_rows"},
    {"blk.#.attn_output", "layers.#.self_attn.o_proj|layers.#.self_attn.out_proj"},
    {0},
};

static const struct limit limits[] = {
    {"alphas", "alphas[0] == alphas[1] && alphas[0] == alphas[2]",
     "llama.cpp scales every residual by the same factor"},
    {"betas", "betas == [1, 1, 1]", "llama.cpp does not scale what is added to the residual"},
    {"postnorm", "postnorm != false", "llama.cpp takes the residual after the norm"},
    {0},
};

static const struct drop drops[] = {
    {"*.slope_rate"},
    {"*_decay"},
    {0},
};

const struct family minimax_01_family = {
    .title = "MiniMax-Text-01 and M1",
    .architecture = "minimax-01",
    .classes = "MiniMaxText01ForCausalLM MiniMaxM1ForCausalLM MiniMaxForCausalLM",
    .model_types = "minimax",
    .extends = {&decoder_part, &experts_part},
    .defaults = defaults,
    .terms = terms,
    .keys = keys,
    .tensors = tensors,
    .limits = limits,
    .drops = drops,
};
