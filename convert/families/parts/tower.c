// The top of a config may hold the language model's settings under the same names, so the tower's
// are always read through `tower`.
#include "convert/families/projectors/towers.h"

static const struct definition terms[] = {
    {"tower", "vision_config"},
    {"processor",
     "file('processor_config.json').image_processor ?? file('preprocessor_config.json')"},
    {"layers", "@vision.block_count"},
    {"width", "@vision.embedding_length"},
    {"heads", "@vision.attention.head_count"},
    {"ffn_width", "@vision.feed_forward_length"},
    {"patch", "@vision.patch_size"},
    {"text_width", "@vision.projection_dim"},
    // What a family may switch.
    {"activation", "tower.hidden_act ?? 'gelu_pytorch_tanh'"},
    {"usual_mean", "0.5"},
    {"usual_deviation", "0.5"},
    {"attention_steps", "same()"},
    {"bias_of_norms", BIAS_REQUIRED},
    {"bias_of_layers", BIAS_REQUIRED},
    {"has_gate", "false"},
    {"has_fused_attention", "false"},
    {"mean", "processor.do_normalize == false ? 0 : processor.image_mean ?? usual_mean"},
    {"deviation", "processor.do_normalize == false ? 1 : processor.image_std ?? usual_deviation"},
    {"is_gelu", "activation in ['gelu', 'gelu_new', 'gelu_pytorch_tanh']"},
    {"is_silu", "activation in ['silu', 'swish']"},
    {"clip_mean", "[0.48145466, 0.4578275, 0.40821073]"},
    {"clip_deviation", "[0.26862954, 0.26130258, 0.27577711]"},
    {0},
};

static const struct key_rule keys[] = {
    {"has_vision_encoder", VALUE_BOOL, "true", .required = true},
    {"vision.embedding_length", VALUE_U32, "tower.hidden_size ?? 768", .required = true},
    {"vision.feed_forward_length", VALUE_U32, "tower.intermediate_size ?? 3072", .required = true},
    {"vision.block_count", VALUE_U32, "tower.num_hidden_layers ?? 12", .required = true},
    {"vision.attention.head_count", VALUE_U32, "tower.num_attention_heads ?? 12", .required = true},
    {"vision.attention.layer_norm_epsilon", VALUE_F32, "tower.layer_norm_eps ?? 1e-6",
     .required = true},
    {"vision.patch_size", VALUE_U32, "tower.patch_size ?? 16", .required = true},
    {"vision.image_size", VALUE_U32, "tower.image_size ?? 224", .required = true},
    {"vision.projection_dim", VALUE_U32, "text_config.hidden_size ?? hidden_size",
     .required = true},
    {"vision.image_mean", VALUE_F32, "each(3, mean[index] ?? mean)", .required = true},
    {"vision.image_std", VALUE_F32, "each(3, deviation[index] ?? deviation)", .required = true},
    {"use_gelu", VALUE_BOOL, "is_gelu || null"},
    {"use_silu", VALUE_BOOL, "is_silu || null"},
    {0},
};

static const struct tensor_rule tensors[] = {
    {"v.patch_embd", "vision.embeddings.patch_embedding", .shape = "width, 3, patch, patch",
     .type = "F32"},
    {"v.blk.#.ln1", "vision.layers.#.layer_norm1", .bias = "bias_of_norms", .shape = "width"},
    {"v.blk.#.attn_q", "vision.layers.#.self_attn.q_proj", "attention_steps",
     "!has_fused_attention", "bias_of_layers"},
    {"v.blk.#.attn_k", "vision.layers.#.self_attn.k_proj", "attention_steps",
     "!has_fused_attention", "bias_of_layers"},
    {"v.blk.#.attn_v", "vision.layers.#.self_attn.v_proj", .when = "!has_fused_attention",
     .bias = "bias_of_layers"},
    {"v.blk.#.attn_out", "vision.layers.#.self_attn.out_proj", .bias = "bias_of_layers",
     .shape = "width, width"},
    {"v.blk.#.ln2", "vision.layers.#.layer_norm2", .bias = "bias_of_norms", .shape = "width"},
    {"v.blk.#.ffn_gate", "vision.layers.#.mlp.gate_proj", .when = "has_gate",
     .bias = "bias_of_layers"},
    {"v.blk.#.ffn_up", "vision.layers.#.mlp.fc1|vision.layers.#.mlp.up_proj",
     .bias = "bias_of_layers"},
    {"v.blk.#.ffn_down", "vision.layers.#.mlp.fc2|vision.layers.#.mlp.down_proj",
     .bias = "bias_of_layers"},
    {0},
};

static const struct limit limits[] = {
    {"processor", "processor != null",
     "a projector needs the model's preprocessor_config.json or processor_config.json"},
    {"processor.rescale_factor",
     "processor.do_rescale != false && near(processor.rescale_factor ?? 1 / 255, 1 / 255)",
     "llama.cpp always divides pixels by 255"},
    {"activation", "is_gelu || is_silu || activation == 'quick_gelu'",
     "llama.cpp runs a tower with gelu, quick_gelu or silu"},
    {"heads", "width % heads == 0", "it must divide the tower's width"},
    {0},
};

// A pooling head that nothing uses.
static const struct drop drops[] = {
    {"vision.head.*"},
    {0},
};

static const struct rename renames[] = {
    {"^vision_tower.", "vision."},
    {"^vision_model.", "vision."},
    {"^vision.vision_model.", "vision."},
    {"^vision.encoder.", "vision."},
    {0},
};

const struct family tower_part = {
    .extends = {&projector_part},
    .terms = terms,
    .keys = keys,
    .tensors = tensors,
    .limits = limits,
    .drops = drops,
    .renames = renames,
};
