// No rope: heads learn a bias for each distance. Short convolutions follow keys, values and both
// sublayers, and each sublayer attends to the outputs of earlier blocks of layers. Global layers
// read three inputs, and their convolutions depend on the text.
#include "convert/families/parts/parts.h"

#define GLOBAL .when = "!runs_local"
#define KEPT .type = "F32"

static const struct definition defaults[] = {
    {"rms_norm_eps", "1e-6"},
    {"moe_intermediate_size", "intermediate_size"},
    {"conv_kernel_size", "sconv_kernel_size"},
    {0},
};

static const struct definition terms[] = {
    {"vocabulary", "token_count() ?? @vocab_size_unpadded"},
    {"is_local", "layer_types ? layer_types[layer] == 'hybrid_sliding' : layer in local_layer_ids"},
    {"runs_local", "@attention.sliding_window_pattern"},
    {"key_size", "runs_local ? @attention.key_length_swa : @attention.key_length"},
    {"value_size", "key_size"},
    {"taps", "@shortconv.l_cache"},
    {"distances", "@attention.relative_length"},
    {"reversed",
     "join_all(0, each(taps, slice(0, taps - 1 - index, 1))) | plus(zeros(taps, key_rows))"},
    {0},
};

static const struct key_rule keys[] = {
    {"feed_forward_length", VALUE_U32, "intermediate_size"},
    {"attention.head_count", VALUE_U32,
     "each_layer((is_local ? swa_num_attention_heads : null) ?? num_attention_heads)",
     .required = true},
    {"attention.head_count_kv", VALUE_U32,
     "each_layer((is_local ? swa_num_key_value_heads : null) ?? num_key_value_heads)"},
    {"attention.key_length_swa", VALUE_U32, "swa_head_dim ?? head_dim"},
    {"attention.value_length_swa", VALUE_U32, "swa_head_dim ?? head_dim"},
    {"attention.sliding_window", VALUE_U32, "sliding_window_size", .required = true},
    {"attention.sliding_window_pattern", VALUE_BOOL, "each_layer(is_local)", .required = true},
    {"attention.relative_length", VALUE_U32, "d_rel", .required = true},
    {"attention.relative_extent", VALUE_U32, "rel_extent", .required = true},
    {"attention.qk_clip", VALUE_F32, "qk_l2_clip_threshold", .required = true},
    {"attention.relative_clip", VALUE_F32, "rel_l2_clip_threshold", .required = true},
    {"attention.log_scale_floor", VALUE_U32, "log_scaling_n_floor", .required = true},
    {"attention.log_scale_alpha", VALUE_F32, "log_scaling_alpha", .required = true},
    {"rope.dimension_count", VALUE_U32, "0"},
    {"vocab_size", VALUE_U32, "vocab_size", .required = true},
    {"vocab_size_unpadded", VALUE_U32, "unpadded_vocab_size", .required = true},
    {"shortconv.l_cache", VALUE_U32, "conv_kernel_size", .required = true},
    {"expert_weights_scale", VALUE_F32, "route_scale"},
    {"expert_gating_func", VALUE_U32, "2"},
    {"activation.situ_beta", VALUE_F32, "mlp_gate_softcap", .required = true},
    {"activation.situ_linear_beta", VALUE_F32, "mlp_up_softcap", .required = true},
    {"attn_res.block_size", VALUE_U32, "n_layers_per_attn_res_block", .required = true},
    {"final_logit_softcapping", VALUE_F32, "final_logit_softcapping"},
    {0},
};

static const struct tensor_rule tensors[] = {
    {"token_embd", "embed", .shape = "@vocab_size, width"},
    {"token_embd_norm", "embed_norm"},
    {"output", "unembed", .shape = "@vocab_size, width"},
    {"output_res_query", "attn_res.output_query", .shape = "width"},
    {"blk.#.attn_res_query", "attn_res.attn_queries.{layer - 1}", .when = "layer > 0",
     .shape = "runs_local ? 1 : 3, width", KEPT},
    {"blk.#.ffn_res_query", "attn_res.mlp_queries.#", .shape = "width"},
    {"blk.#.attn_norm", "layers.#.attn_norm", .when = "runs_local"},
    {"blk.#.attn_q_inp_norm", "layers.#.q_input_norm", GLOBAL, .shape = "width"},
    {"blk.#.attn_k_inp_norm", "layers.#.k_input_norm", GLOBAL, .shape = "width"},
    {"blk.#.attn_v_inp_norm", "layers.#.v_input_norm", GLOBAL, .shape = "width"},
    {"blk.#.attn_q", "layers.#.attn.wq_du"},
    {"blk.#.attn_k", "layers.#.attn.wk_dv"},
    {"blk.#.attn_v", "layers.#.attn.wv_dv"},
    {"blk.#.attn_output", "layers.#.attn.wo_ud"},
    {"blk.#.attn_gate", "layers.#.attn.gate_attn", .shape = "query_rows, width"},
    {"blk.#.attn_q_clip", "layers.#.attn.q_l2_clip.scale", .shape = "heads, key_size", KEPT},
    {"blk.#.attn_sink_proj", "layers.#.attn.attn_sink_proj", .shape = "heads, width"},
    {"blk.#.attn_rel", "layers.#.attn.wr_du", .shape = "heads * distances, width"},
    {"blk.#.attn_rel_bias", "layers.#.attn.rel_logits_proj.proj", "transpose()",
     .shape = "runs_local ? @attention.sliding_window : @attention.relative_extent, distances",
     KEPT},
    {"blk.#.attn_rel_clip", "layers.#.attn.rel_l2_clip.scale", .shape = "heads, distances", KEPT},
    {"blk.#.attn_k_conv", "layers.#.attn.k_sconv", "squeeze()", "runs_local",
     .shape = "key_rows, taps", KEPT},
    {"blk.#.attn_k_conv", "layers.#.attn.k_sconv.static_w", "reversed | transpose()", GLOBAL,
     .shape = "key_rows, taps", KEPT},
    {"blk.#.attn_k_conv_proj", "layers.#.attn.k_sconv.weight_proj", GLOBAL,
     .shape = "kv_heads * taps, width"},
    {"blk.#.attn_v_conv", "layers.#.attn.v_sconv", "squeeze()", "runs_local",
     .shape = "key_rows, taps", KEPT},
    {"blk.#.attn_v_conv", "layers.#.attn.v_sconv.static_w", "reversed | transpose()", GLOBAL,
     .shape = "key_rows, taps", KEPT},
    {"blk.#.attn_v_conv_proj", "layers.#.attn.v_sconv.weight_proj", GLOBAL,
     .shape = "kv_heads * taps, width"},
    {"blk.#.attn_post_conv", "layers.#.attn_sconv", "squeeze()", .shape = "width, taps", KEPT},
    {"blk.#.ffn_post_conv", "layers.#.mlp_sconv", "squeeze()", .shape = "width, taps", KEPT},
    {"blk.#.ffn_norm", "layers.#.mlp_norm"},
    {"blk.#.exp_probs_b.bias", "layers.#.mlp.gate.bias", .optional = true},
    {"blk.#.ffn_gate_exps", .when = "false"},
    {"blk.#.ffn_up_exps", .when = "false"},
    // Gate and up rows alternate.
    {"blk.#.ffn_gate_up_exps", "layers.#.mlp.experts.w13_weight",
     "split(1, expert_width) | swap(1, 2) | merge(1)", .shape = "experts, 2 * expert_width, width"},
    {"blk.#.ffn_down_exps", "layers.#.mlp.experts.w2_weight"},
    {0},
};

static const struct limit limits[] = {
    {"scoring_func", "(scoring_func ?? 'sigmoid') == 'sigmoid'",
     "llama.cpp scores this family's experts by a sigmoid"},
    {"use_value_norm_no_gamma",
     "use_value_norm_no_gamma != false && attn_res_normalize_values != false",
     "llama.cpp takes it, and attn_res_normalize_values, to be true"},
    {0},
};

static const struct drop drops[] = {
    {"mtp.*"},
    {0},
};

static const struct rename renames[] = {
    {"^llm.", ""},
    {0},
};

const struct family inkling2_family = {
    .title = "Inkling 2",
    .architecture = "inkling2",
    .classes = "Inkling2ForCausalLM Inkling2ForConditionalGeneration",
    .model_types = "inkling2 inkling2_text",
    .extends = {&text_part, &rms_norm_part, &experts_part},
    .defaults = defaults,
    .terms = terms,
    .keys = keys,
    .tensors = tensors,
    .limits = limits,
    .drops = drops,
    .renames = renames,
};
