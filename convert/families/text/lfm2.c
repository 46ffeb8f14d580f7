// Most layers have a short convolution in place of attention. The runtime knows them by their lack
// of key and value heads.
#include "convert/families/parts/parts.h"

static const struct definition defaults[] = {
    {"rms_norm_eps", "norm_eps ?? 1e-5"},
    {"rope_theta", "theta ?? 1e6"},
    {"tie_word_embeddings", "tie_embedding ?? true"},
    {"conv_L_cache", "3"},
    {"block_multiple_of", "256"},
    {"block_ffn_dim_multiplier", "1"},
    {"block_auto_adjust_ff_dim", "true"},
    {0},
};

static const struct definition terms[] = {
    {"attends", "layer_types ? layer_types[layer] == 'full_attention' : full_attn_idxs == null || "
                "layer in full_attn_idxs"},
    {"dense_module_limit", "1"},
    {"has_attention", "kv_heads > 0"},
    {"stated_width", "block_ff_dim ?? intermediate_size"},
    {"scaled_width", "2 * stated_width // 3 * block_ffn_dim_multiplier // 1"},
    {"rounded_width",
     "(scaled_width + block_multiple_of - 1) // block_multiple_of * block_multiple_of"},
    {0},
};

static const struct key_rule keys[] = {
    {"feed_forward_length", VALUE_U32,
     "block_auto_adjust_ff_dim ? rounded_width ?? 2 * stated_width // 3 : stated_width",
     .required = true},
    {"attention.head_count_kv", VALUE_U32, "each_layer(attends ? num_key_value_heads : 0)"},
    {"embedding_length_out", VALUE_U32,
     "kept_dense_modules ? module_config('.Dense', 0).out_features : null"},
    {"vocab_size", VALUE_U32, "vocab_size"},
    {"shortconv.l_cache", VALUE_U32, "conv_L_cache", .required = true},
    {0},
};

static const struct tensor_rule tensors[] = {
    {"output_norm", .when = "false"},
    {"token_embd_norm", "embedding_norm"},
    {"dense_2", "dense_modules.0.linear", .when = "@embedding_length_out", .bias = BIAS_OPTIONAL,
     .shape = "@embedding_length_out, width"},
    {"blk.#.shortconv.conv", "layers.#.conv.conv", "squeeze()", "!has_attention",
     .shape = "width, @shortconv.l_cache", .type = "F32"},
    {"blk.#.shortconv.in_proj", "layers.#.conv.in_proj", .when = "!has_attention",
     .shape = "3 * width, width"},
    {"blk.#.shortconv.out_proj", "layers.#.conv.out_proj", .when = "!has_attention",
     .shape = "width, width"},
    {0},
};

static const struct limit limits[] = {
    {"layer_types",
     "!layer_types || all(each_layer(layer_types[layer] in ['conv', 'full_attention']))",
     "only convolutions and full attention are converted"},
    {0},
};

static const struct rename renames[] = {
    {".operator_norm.", ".input_layernorm."},
    {".ffn_norm.", ".post_attention_layernorm."},
    {".self_attn.out_proj.", ".self_attn.o_proj."},
    {".q_layernorm.", ".q_norm."},
    {".k_layernorm.", ".k_norm."},
    {".feed_forward.", ".mlp."},
    {".mlp.w1.", ".mlp.gate_proj."},
    {".mlp.w2.", ".mlp.down_proj."},
    {".mlp.w3.", ".mlp.up_proj."},
    {0},
};

const struct family lfm2_family = {
    .title = "LFM2",
    .architecture = "lfm2",
    .classes = "Lfm2ForCausalLM LFM2ForCausalLM Lfm2Model",
    .model_types = "lfm2",
    .extends = {&decoder_part, &qk_norm_part},
    .defaults = defaults,
    .terms = terms,
    .keys = keys,
    .tensors = tensors,
    .limits = limits,
    .renames = renames,
};
