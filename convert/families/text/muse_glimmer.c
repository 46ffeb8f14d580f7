// Only the local layers have rotary positions. The norms of queries and keys have no weights.
#include "convert/families/parts/parts.h"

static const struct definition defaults[] = {
    {"head_dim", "128"},
    {"rms_norm_eps", "1e-5"},
    {"sliding_window", "2048"},
    {"final_logit_softcapping", "20"},
    {"qk_scale_factor", "3.87"},
    {"output_multiplier", "0.19611613513818404"},
    {"hidden_act", "hidden_activation"},
    {0},
};

static const struct definition terms[] = {
    {"permutes_rope", "true"},
    {"norm_steps", "add(1)"},
    {"is_local",
     "layer_types ? layer_types[layer] == 'sliding_attention' : (layers - 1 - layer) % 4 != 0"},
    {0},
};

static const struct key_rule keys[] = {
    {"final_logit_softcapping", VALUE_F32, "final_logit_softcapping ?? 0"},
    {"logit_scale", VALUE_F32, "output_multiplier", .required = true},
    {0},
};

static const struct tensor_rule tensors[] = {
    {"output_norm", "norm"},
    {"blk.#.attn_q_norm", .steps = "tensor(each(key_size, qk_scale_factor))"},
    {"blk.#.attn_k_norm", .steps = "tensor(each(key_size, 1))"},
    {"blk.#.attn_gate", "layers.#.self_attn.gate_proj", .shape = "query_rows, width"},
    {0},
};

static const struct limit limits[] = {
    {"post_norm_eps", "(post_norm_eps ?? 1e-8) == 1e-8", "llama.cpp takes it to be 1e-8"},
    {"layer_rope_theta",
     "!layer_rope_theta || all(each_layer(layer_rope_theta[layer] == (is_local ? rope_base : 0)))",
     "llama.cpp has rope, with one base, in just the local layers"},
    {0},
};

const struct family muse_glimmer_family = {
    .title = "Muse Glimmer",
    .architecture = "muse-glimmer",
    .classes = "MuseGlimmerForConditionalGeneration",
    .model_types = "muse_glimmer muse_glimmer_text",
    .extends = {&decoder_part, &window_list_part, &sandwich_norms_part, &own_head_part,
                &whole_rope_part},
    .defaults = defaults,
    .terms = terms,
    .keys = keys,
    .tensors = tensors,
    .limits = limits,
};
