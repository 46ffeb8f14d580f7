#include "convert/families/parts/parts.h"

static const struct definition defaults[] = {
    {"head_dim", "128"},
    {"norm_topk_prob", "true"},
    {"num_nextn_predict_layers", "num_mtp_layers"},
    {0},
};

static const struct definition terms[] = {
    {"is_local", "(layer < main_layers ? layer_types[layer] : mtp_layer_types[0] ?? "
                 "'sliding_attention') == 'sliding_attention'"},
    {0},
};

static const struct key_rule keys[] = {
    {"attention.sliding_window", VALUE_U32,
     "has_window && use_sliding_window != false ? sliding_window : null"},
    {"expert_weights_norm", VALUE_BOOL, "norm_topk_prob"},
    {0},
};

const struct family mellum_family = {
    .title = "Mellum 2",
    .architecture = "mellum",
    .classes = "MellumForCausalLM",
    .model_types = "mellum",
    .extends = {&decoder_part, &qk_norm_part, &window_list_part, &experts_part,
                &qwen_prediction_part, &own_head_part, &whole_rope_part},
    .defaults = defaults,
    .terms = terms,
    .keys = keys,
};
