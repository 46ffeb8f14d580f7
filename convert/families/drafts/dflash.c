// It drafts a block of tokens at once, and attends to a blend of several of the target's layers.
// DFlash 2 adds convolutions, and a selector among the drafted tokens.
#include "convert/families/parts/parts.h"

extern const struct family qwen3_family;

#define CONVOLVED .when = "@conv_kernel_size"
#define SELECTED .when = "@selector_rank"

static const struct definition terms[] = {
    {"own", "dflash_config"},
    {"is_windowed",
     "(use_sliding_window || own.use_swa || is_muse) && (own.swa_window_size ?? sliding_window)"},
    {"is_muse", "architectures[0] == 'MuseGlimmerAssistantModel'"},
    {"read_layers", "own.target_layer_ids ?? target_layer_ids"},
    {"softcap", "own.final_logit_softcapping ?? final_logit_softcapping"},
    {"has_sections", "(target.rope_parameters || target.rope_scaling).mrope_section"},
    // The runtime rotates the two halves of a head, and some drafts neighbours.
    {"halved",
     "rope_is_neox_style == false ? (split(0, key_size // 2) | swap(0, 1) | merge(0)) : same()"},
    {"halved_heads", "split(1, key_size // 2) | swap(1, 2) | merge(0) | merge(0)"},
    {"query_steps", "rope_is_neox_style == false ? (split(0, heads) | halved_heads) : same()"},
    {"key_steps", "rope_is_neox_style == false ? (split(0, kv_heads) | halved_heads) : same()"},
    {"ignored_window", "null"},
    {"taps", "2 * @conv_kernel_size * width // @conv_group_size"},
    {0},
};

static const struct key_rule keys[] = {
    {"attention.causal", VALUE_BOOL, "is_causal ?? own.causal"},
    {"attention.value_scale", VALUE_F32, "own.attention_value_scale"},
    {"attention.sliding_window", VALUE_U32, "is_windowed || null"},
    {"attention.sliding_window_pattern", VALUE_BOOL,
     "is_windowed ? each_layer(own.use_swa || layer_types[layer] == 'sliding_attention') : null"},
    {"rope.dimension_sections", VALUE_I32, "has_sections ? [head_size // 2, 0, 0, 0] : null"},
    {"block_size", VALUE_U32, "own.block_size ?? block_size ?? 16"},
    {"target_layers", VALUE_U32,
     "listed(aux_hidden_state_layer_ids) ?? each(count(read_layers), read_layers[index] + 1)",
     .required = true},
    {"conv_kernel_size", VALUE_U32, "own.conv_kernel_size"},
    {"conv_group_size", VALUE_U32, "own.conv_group_size"},
    {"selector_rank", VALUE_U32, "own.selector_rank"},
    {"selector_top_k", VALUE_U32, "own.selector_top_k"},
    {"logit_scale", VALUE_F32, "own.output_multiplier ?? output_multiplier"},
    {"final_logit_softcapping", VALUE_F32, "softcap || null"},
    {"embedding_scale", VALUE_F32,
     "own.input_embedding_scale ?? input_embedding_scale ?? ('gemma' in (target.model_type ?? '') "
     "? pow(target.hidden_size, 0.5) : null)"},
    {"tokenizer.ggml.mask_token_id", VALUE_U32, "own.mask_token_id ?? mask_token_id"},
    {0},
};

static const struct tensor_rule tensors[] = {
    {"fc", "fc|encoder.fc", .shape = "width, count(@target_layers) * width"},
    {"enc.output_norm", "hidden_norm|encoder.output_norm_enc", "norm_steps", .shape = "width"},
    {"blk.#.attn_q_norm", "layers.#.self_attn.q_norm", "halved | norm_steps"},
    {"blk.#.attn_k_norm", "layers.#.self_attn.k_norm", "halved | norm_steps"},
    {"blk.#.attn_sinks", "layers.#.self_attn.attention_sink_bias", .optional = true},
    {"blk.#.attn_conv_base", "layers.#.attention_conv.base_kernel", CONVOLVED,
     .shape = "2, @conv_kernel_size, width", .bare = true},
    {"blk.#.attn_conv_proj", "layers.#.attention_conv.kernel_projection", CONVOLVED,
     .shape = "taps, width"},
    {"blk.#.ffn_conv_base", "layers.#.mlp_conv.base_kernel", CONVOLVED,
     .shape = "2, @conv_kernel_size, width", .bare = true},
    {"blk.#.ffn_conv_proj", "layers.#.mlp_conv.kernel_projection", CONVOLVED,
     .shape = "taps, width"},
    {"selector_predecessor", "candidate_selector.predecessor_codebook", SELECTED,
     .shape = "vocabulary, @selector_rank"},
    {"selector_successor", "candidate_selector.successor_codebook", SELECTED,
     .shape = "vocabulary, @selector_rank"},
    {"selector_hidden", "candidate_selector.hidden_projection", SELECTED,
     .shape = "@selector_rank, width"},
    {0},
};

static const struct limit limits[] = {
    {"mask_token_id", "!exists('mask_embedding.pt')",
     "its embedding is in mask_embedding.pt, which is not supported"},
    {0},
};

const struct family dflash_family = {
    .title = "DFlash",
    .architecture = "dflash",
    .classes = "DFlashDraftModel DFlash2DraftModel MuseGlimmerAssistantModel",
    .extends = {&qwen3_family, &draft_part},
    .terms = terms,
    .keys = keys,
    .tensors = tensors,
    .limits = limits,
};
