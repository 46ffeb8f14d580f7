// Only the local layers have rotary positions; the others scale their queries by the position.
#include "convert/families/parts/parts.h"

static const struct definition defaults[] = {
    {"head_dim", "128"},
    {"sliding_window", "512"},
    {"norm_topk_prob", "true"},
    {"routed_scaling_factor", "2.5"},
    {"n_group", "8"},
    {"topk_group", "4"},
    {"final_logit_softcapping", "30"},
    {0},
};

static const struct definition terms[] = {
    {"shared_width", "0"},
    {"rope", "rope_parameters.sliding_attention ?? rope_parameters"},
    {0},
};

static const struct key_rule keys[] = {
    {"rope.dimension_count", VALUE_U32, "head_size"},
    {"attention.temperature_scale", VALUE_F32, "0.1"},
    {"attention.temperature_length", VALUE_U32, "2048"},
    {"final_logit_softcapping", VALUE_F32, "final_logit_softcapping"},
    {0},
};

static const struct tensor_rule tensors[] = {
    {"blk.#.attn_gate", "layers.#.self_attn.gate_proj", .shape = "query_rows, width"},
    {"blk.#.attn_gate.bias", "layers.#.self_attn.gate_bias", .shape = "heads"},
    {0},
};

static const struct limit limits[] = {
    {"rope_parameters", "!rope_parameters.full_attention && has_window",
     "llama.cpp needs local layers, and has rope only in those"},
    {0},
};

const struct family beam_family = {
    .title = "Beam",
    .architecture = "beam",
    .classes = "BeamForCausalLM",
    .model_types = "beam",
    .extends = {&decoder_part, &qk_norm_part, &window_list_part, &sandwich_norms_part,
                &routing_part},
    .defaults = defaults,
    .terms = terms,
    .keys = keys,
    .tensors = tensors,
    .limits = limits,
};
