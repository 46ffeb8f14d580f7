#include "convert/families/parts/parts.h"

// Shapes come from the keys, as the runtime reads them, so that they hold for any GGUF file too.
static const struct definition terms[] = {
    {"section", "root.text_config ?? root.llm_config ?? root.language_config ?? root.lm_config ?? "
                "root.thinker_config.text_config"},
    {"layers", "@block_count"},
    {"main_layers", "layers - (@nextn_predict_layers ?? 0)"},
    {"width", "@embedding_length"},
    {"vocabulary", "token_count() ?? @vocab_size ?? vocab_size"},
    {"heads", "@attention.head_count"},
    {"kv_heads", "@attention.head_count_kv ?? heads"},
    {"key_size", "@attention.key_length ?? width // heads"},
    {"value_size", "@attention.value_length ?? width // heads"},
    {"rope_size", "@rope.dimension_count ?? key_size"},
    {"query_rows", "heads * key_size"},
    {"key_rows", "kv_heads * key_size"},
    {"value_rows", "kv_heads * value_size"},
    {"indexer_heads", "@attention.indexer.head_count"},
    {"indexer_size", "@attention.indexer.key_length"},
    {"streams", "@hyper_connection.count"},
    {"ffn_width", "@feed_forward_length"},
    {"experts", "@expert_count ?? 0"},
    {"expert_width", "@expert_feed_forward_length ?? ffn_width"},
    {"expert_input", "width"},
    {"shared_width",
     "@expert_shared_feed_forward_length ?? expert_width * (@expert_shared_count ?? 1)"},

    // What a family may switch.
    {"has_attention", "true"},
    {"has_experts", "false"},
    {"has_dense_ffn", "!has_experts"},
    {"bias_of_norms", "null"},
    {"bias_of_qkv", BIAS_OPTIONAL},
    {"bias_of_attention_output", "null"},
    {"bias_of_ffn", "null"},
    {"norm_steps", "same()"},
    {"runs_fused_experts", "false"},
    {"keeps_value_heads_grouped", "false"},
    // Another architecture whose kind of tokenizer this family has; null for its own.
    {"tokenizer_architecture", "null"},
    // The longest text that the runtime computes as the source does; null for any.
    {"exact_context", "null"},
    // Whether a GGUF file of the right architecture should be checked against this family.
    {"describes_file", "true"},
    {0},
};

static const struct rename renames[] = {
    {"_orig_mod.", ""},
    {"_fsdp_wrapped_module.", ""},
    {"_checkpoint_wrapped_module.", ""},
    {"^module.", ""},
    {"^model.", ""},
    {"^transformer.", ""},
    {"^thinker.", ""},
    {"^language_model.", ""},
    {"^text_model.", ""},
    {0},
};

// Buffers that older versions of transformers saved with the weights.
static const struct drop drops[] = {
    {"*.inv_freq"},    {"*.cos_cached"},   {"*.sin_cached"},
    {"*position_ids"}, {"*.attn.bias"},    {"*.attention.bias"},
    {"*.masked_bias"}, {"*._extra_state"}, {0},
};

const struct family model_part = {
    .terms = terms,
    .drops = drops,
    .renames = renames,
};
