#include "convert/families/parts/parts.h"

// A nested config, as in LLaVA, leaves out whatever equals Llama 2 7B.
static const struct definition defaults[] = {
    {"vocab_size", "32000"},
    {"hidden_size", "4096"},
    {"intermediate_size", "11008"},
    {"num_hidden_layers", "32"},
    {"num_attention_heads", "32"},
    {"num_key_value_heads", "num_attention_heads"},
    {"max_position_embeddings", "max_sequence_length ?? 2048"},
    {0},
};

static const struct definition terms[] = {
    // Some configs keep a sliding_window, which this class does not read.
    {"ignored_window", "null"},
    {"permutes_rope", "true"},
    {"rope_types", "['llama3', 'longrope', 'su']"},
    {"bias_of_attention_output", BIAS_OPTIONAL},
    {"bias_of_ffn", BIAS_OPTIONAL},
    {0},
};

static const struct key_rule keys[] = {
    {"attention.key_length", VALUE_U32, "head_size"},
    {"attention.value_length", VALUE_U32, "head_size"},
    {"rope.dimension_count", VALUE_U32, "head_size"},
    {"vocab_size", VALUE_U32, "vocab_size"},
    {0},
};

static const struct limit limits[] = {
    {"rope_fraction", "rope_size == head_size * rope_fraction // 1",
     "llama.cpp rotates the whole of each head"},
    {0},
};

const struct family llama_family = {
    .title = "Llama",
    .architecture = "llama",
    .classes = "LlamaForCausalLM LLaMAForCausalLM LlamaModel VLlama3ForCausalLM "
               "IQuestCoderForCausalLM InternLM3ForCausalLM",
    .model_types = "llama",
    .extends = {&decoder_part},
    .defaults = defaults,
    .terms = terms,
    .keys = keys,
    .limits = limits,
};
