#include "convert/families/parts/parts.h"

static const struct definition defaults[] = {
    {"vocab_size", "151936"},
    {"hidden_size", "4096"},
    {"intermediate_size", "22016"},
    {"num_hidden_layers", "32"},
    {"num_attention_heads", "32"},
    {"num_key_value_heads", "32"},
    {"max_position_embeddings", "32768"},
    {"use_sliding_window", "false"},
    {0},
};

const struct family qwen2_family = {
    .title = "Qwen2 and 2.5",
    .architecture = "qwen2",
    .classes = "Qwen2ForCausalLM Qwen2Model DotsOCRForCausalLM",
    .model_types = "qwen2",
    .extends = {&decoder_part, &square_attention_part},
    .defaults = defaults,
};
