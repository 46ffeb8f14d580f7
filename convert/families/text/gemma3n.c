#include "convert/families/parts/parts.h"

extern const struct family gemma3_family;

static const struct definition defaults[] = {
    {"vocab_size", "262400"},
    {"hidden_size", "2048"},
    {"intermediate_size", "16384"},
    {"num_hidden_layers", "35"},
    {"num_key_value_heads", "2"},
    {"max_position_embeddings", "32768"},
    {"sliding_window", "512"},
    {"final_logit_softcapping", "30"},
    {"altup_active_idx", "0"},
    {"altup_num_inputs", "4"},
    {"num_kv_shared_layers", "15"},
    {"laurel_rank", "64"},
    {"activation_sparsity_pattern", "each_layer(layers > 10 && layer < 10 ? 0.95 : 0)"},
    {0},
};

static const struct definition terms[] = {
    {"norm_steps", "same()"},
    {"query_gain", "1"},
    {"usual_period", "5"},
    {"written_period", "usual_period"},
    // The runtime knows these sizes from its code, not from keys.
    {"per_layer_width", "256"},
    {"streams", "4"},
    {"shares_cache", "layer >= 20"},
    {0},
};

static const struct key_rule keys[] = {
    {"attention.sliding_window", VALUE_U32, "sliding_window", .required = true},
    {"attention.sliding_window_pattern", VALUE_BOOL, "each_layer(is_local)"},
    {"attention.shared_kv_layers", VALUE_U32, "num_kv_shared_layers"},
    {"altup.active_idx", VALUE_U32, "altup_active_idx"},
    {"altup.num_inputs", VALUE_U32, "altup_num_inputs"},
    {0},
};

static const struct tensor_rule tensors[] = {
    {"altup_proj", "altup_projections.$", .shape = "streams - 1, width, width",
     .stack = "streams - 1"},
    {"altup_unembd_proj", "altup_unembed_projections.$", .shape = "streams - 1, width, width",
     .stack = "streams - 1"},
    // The runtime loads, and never uses, keys and values for the layers that share a cache.
    {"blk.#.attn_k", "layers.#.self_attn.k_proj"},
    {"blk.#.attn_k", .steps = "zeros(key_rows, width)", .when = "shares_cache"},
    {"blk.#.attn_v", "layers.#.self_attn.v_proj"},
    {"blk.#.attn_v", .steps = "zeros(value_rows, width)", .when = "shares_cache"},
    {"blk.#.attn_k_norm", "layers.#.self_attn.k_norm"},
    {"blk.#.attn_k_norm", .steps = "zeros(key_size)", .when = "shares_cache"},
    {"blk.#.altup_correct_coef", "layers.#.altup.correction_coefs", .shape = "streams, streams",
     .type = "F32"},
    {"blk.#.altup_correct_scale", "layers.#.altup.correct_output_scale", .shape = "width"},
    {"blk.#.altup_predict_coef", "layers.#.altup.prediction_coefs",
     .shape = "streams * streams, streams", .type = "F32"},
    {"blk.#.altup_router", "layers.#.altup.modality_router", .shape = "streams, width"},
    {"blk.#.altup_router_norm", "layers.#.altup.router_norm", .shape = "width"},
    {"blk.#.laurel_l", "layers.#.laurel.linear_left", .shape = "64, width"},
    {"blk.#.laurel_r", "layers.#.laurel.linear_right", .shape = "width, 64"},
    {"blk.#.laurel_post_norm", "layers.#.laurel.post_laurel_norm", .shape = "width"},
    {0},
};

static const struct limit limits[] = {
    {"final_logit_softcapping", "final_logit_softcapping == 30", "llama.cpp takes it to be 30"},
    {"hidden_size_per_layer_input", "hidden_size_per_layer_input == 256",
     "llama.cpp takes it to be 256"},
    {"laurel_rank", "laurel_rank == 64", "llama.cpp takes it to be 64"},
    {"altup_num_inputs", "altup_num_inputs == 4", "llama.cpp takes it to be 4"},
    {"altup_active_idx", "altup_active_idx == 0", "llama.cpp takes it to be 0"},
    {"altup_correct_scale", "altup_correct_scale ?? true", "llama.cpp always applies that scale"},
    {"num_kv_shared_layers", "num_kv_shared_layers == max(layers - 20, 0)",
     "llama.cpp shares the cache in all layers after the first 20"},
    {"activation_sparsity_pattern",
     "activation_sparsity_pattern == each_layer(layer < 10 ? 0.95 : 0)",
     "llama.cpp uses 0.95 in the first 10 layers and 0 in the rest"},
    {0},
};

const struct family gemma3n_family = {
    .title = "Gemma 3n",
    .architecture = "gemma3n",
    .classes = "Gemma3nForCausalLM Gemma3nForConditionalGeneration",
    .model_types = "gemma3n_text",
    .extends = {&gemma3_family, &per_layer_input_part},
    .defaults = defaults,
    .terms = terms,
    .keys = keys,
    .tensors = tensors,
    .limits = limits,
};
