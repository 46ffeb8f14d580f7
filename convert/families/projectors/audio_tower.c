#include "convert/families/projectors/towers.h"

#define LAYER(name, source) "a.blk.#." name, "audio_tower.layers.#." source

static const struct definition terms[] = {
    {"tower", "audio_config"},
    {"layers", "@audio.block_count"},
    {"width", "@audio.embedding_length"},
    {"heads", "@audio.attention.head_count"},
    {"key_size", "@audio.attention.head_dim ?? width // heads"},
    {"value_size", "key_size"},
    {"ffn_width", "@audio.feed_forward_length"},
    {"text_width", "@audio.projection_dim"},
    {"stacked_width", "width * (@audio.projector.stack_factor ?? 1)"},
    // What a family may switch.
    {"attention_steps", "same()"},
    {"bias_of_norms", BIAS_REQUIRED},
    {"bias_of_keys", "null"},
    {"bias_of_ffn", BIAS_REQUIRED},
    {0},
};

static const struct key_rule keys[] = {
    {"has_audio_encoder", VALUE_BOOL, "true", .required = true},
    REQUIRED_U32("audio.embedding_length", "tower.d_model ?? tower.hidden_size ?? 1280"),
    REQUIRED_U32("audio.feed_forward_length",
                 "tower.encoder_ffn_dim ?? tower.intermediate_size ?? 5120"),
    REQUIRED_U32("audio.block_count", "tower.encoder_layers ?? tower.num_hidden_layers ?? 32"),
    REQUIRED_U32("audio.attention.head_count",
                 "tower.encoder_attention_heads ?? tower.num_attention_heads ?? 20"),
    {"audio.attention.layer_norm_epsilon", VALUE_F32, "tower.rms_norm_eps ?? 1e-5",
     .required = true},
    REQUIRED_U32("audio.num_mel_bins", "tower.num_mel_bins ?? 128"),
    REQUIRED_U32("audio.projection_dim", "text_config.hidden_size ?? hidden_size ?? 4096"),
    {0},
};

static const struct tensor_rule tensors[] = {
    {LAYER("ln1", "self_attn_layer_norm"), .bias = "bias_of_norms", .shape = "width"},
    {LAYER("attn_q", "self_attn.q_proj"), "attention_steps", .bias = BIAS_REQUIRED},
    {LAYER("attn_k", "self_attn.k_proj"), "attention_steps", .bias = "bias_of_keys"},
    {LAYER("attn_v", "self_attn.v_proj"), .bias = BIAS_REQUIRED},
    {LAYER("attn_out", "self_attn.out_proj"), .bias = BIAS_REQUIRED, .shape = "width, query_rows"},
    {LAYER("ln2", "final_layer_norm"), .bias = "bias_of_norms", .shape = "width"},
    {LAYER("ffn_up", "fc1"), .bias = "bias_of_ffn"},
    {LAYER("ffn_down", "fc2"), .bias = BIAS_REQUIRED},
    {"a.post_ln", "audio_tower.layer_norm|audio_tower.ln_post|audio_tower.norm",
     .bias = "bias_of_norms", .shape = "width"},
    {0},
};

static const struct limit limits[] = {
    FIXED("tower.activation_function", "'gelu'"),
    {0},
};

const struct family audio_tower_part = {
    .extends = {&projector_part},
    .terms = terms,
    .keys = keys,
    .tensors = tensors,
    .limits = limits,
};
