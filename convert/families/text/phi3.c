#include "convert/families/parts/parts.h"

static const struct definition defaults[] = {
    {"rms_norm_eps", "1e-5"},
    {"num_key_value_heads", "num_attention_heads"},
    {"original_max_position_embeddings", "rope.original_max_position_embeddings ?? 4096"},
    {0},
};

static const struct definition terms[] = {
    {"rope_types", "['longrope', 'su']"},
    // The first releases call it "su" or "yarn".
    {"rope_type", "rope.long_factor ? 'longrope' : rope.rope_type ?? rope.type ?? 'default'"},
    // The runtime reads the key, and then turns the window off.
    {"ignored_window", "sliding_window"},
    {0},
};

static const struct key_rule keys[] = {
    {"rope.dimension_count", VALUE_U32, "head_size * rope_fraction // 1"},
    {"rope.scaling.original_context_length", VALUE_U32, "rope_context"},
    {"attention.sliding_window", VALUE_U32, "sliding_window ?? 0"},
    {0},
};

static const struct tensor_rule tensors[] = {
    {"blk.#.attn_qkv", "layers.#.self_attn.qkv_proj"},
    {"blk.#.ffn_gate", .when = "false"},
    {"blk.#.ffn_up", "layers.#.mlp.gate_up_proj", .shape = "2 * ffn_width, width"},
    {0},
};

const struct family phi3_family = {
    .title = "Phi-3 and Phi-4",
    .architecture = "phi3",
    .classes = "Phi3ForCausalLM Phi4ForCausalLMV",
    .model_types = "phi3",
    .extends = {&decoder_part, &fused_qkv_part, &square_attention_part},
    .defaults = defaults,
    .terms = terms,
    .keys = keys,
    .tensors = tensors,
};
