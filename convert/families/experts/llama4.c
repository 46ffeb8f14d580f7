#include "convert/families/parts/parts.h"

extern const struct family llama_family;

static const struct definition defaults[] = {
    {"vocab_size", "202048"},
    {"hidden_size", "5120"},
    {"intermediate_size", "8192"},
    {"intermediate_size_mlp", "16384"},
    {"num_hidden_layers", "48"},
    {"num_attention_heads", "40"},
    {"num_key_value_heads", "8"},
    {"head_dim", "128"},
    {"max_position_embeddings", "131072"},
    {"rms_norm_eps", "1e-5"},
    {"rope_theta", "5e5"},
    {"num_local_experts", "16"},
    {"num_experts_per_tok", "1"},
    {"interleave_moe_layer_step", "1"},
    {"use_qk_norm", "true"},
    {"no_rope_layer_interval", "4"},
    {"attention_chunk_size", "8192"},
    {"attn_temperature_tuning", "true"},
    {0},
};

static const struct definition terms[] = {
    {"permutes_rope", "false"},
    {"rope_types", "['llama3']"},
    {"bias_of_attention_output", "null"},
    {"bias_of_ffn", "null"},
    {"has_experts", "(layer + 1) % @interleave_moe_layer_step == 0"},
    // In spite of its name, the setting is 1 for the layers that have rope.
    {"has_rope",
     "no_rope_layers ? no_rope_layers[layer] != 0 : (layer + 1) % no_rope_layer_interval != 0"},
    // The runtime's chunks are 8192 tokens long, and its temperature starts to rise at the last.
    {"exact_chunks",
     "attention_chunk_size == 8192 ? 1e9 : min(attention_chunk_size ?? 8192, 8192)"},
    {"exact_temperature", "!attn_temperature_tuning ? 8191 : (floor_scale ?? 8192) == 8192 && "
                          "(attn_scale ?? 0.1) == 0.1 "
                          "? 1e9 : min(floor_scale ?? 8192, 8192) - 1"},
    {"exact_context", "min(exact_chunks, exact_temperature)"},
    {"inexact_reason", "'follows its own attention_chunk_size, floor_scale and attn_scale'"},
    {0},
};

static const struct key_rule keys[] = {
    {"feed_forward_length", VALUE_U32, "intermediate_size_mlp", .required = true},
    {"expert_feed_forward_length", VALUE_U32, "intermediate_size", .required = true},
    {"interleave_moe_layer_step", VALUE_U32, "interleave_moe_layer_step", .required = true},
    {"attention.rope_pattern", VALUE_BOOL, "each_layer(has_rope)"},
    {0},
};

// Quantized releases store the experts apart; the others fused and transposed.
static const struct tensor_rule tensors[] = {
    {"blk.#.ffn_gate_exps", "layers.#.mlp.experts.gate_up_proj",
     "transpose() | part(1, 0, expert_width, expert_width)", "has_experts"},
    {"blk.#.ffn_gate_exps", "layers.#.mlp.experts.$.gate_proj", .when = "has_experts"},
    {"blk.#.ffn_up_exps", "layers.#.mlp.experts.gate_up_proj",
     "transpose() | part(1, 1, expert_width, expert_width)", "has_experts"},
    {"blk.#.ffn_up_exps", "layers.#.mlp.experts.$.up_proj", .when = "has_experts"},
    {"blk.#.ffn_down_exps", "layers.#.mlp.experts.down_proj", "transpose()", "has_experts"},
    {"blk.#.ffn_down_exps", "layers.#.mlp.experts.$.down_proj", .when = "has_experts"},
    {0},
};

static const struct limit limits[] = {
    {"num_local_experts", "experts > 0", "llama.cpp needs Llama 4 to have experts"},
    {"use_qk_norm", "!use_qk_norm == (experts == 128)",
     "llama.cpp normalizes queries and keys unless there are 128 experts"},
    {"no_rope_layers", "all(each_layer(has_rope == ((layer + 1) % 4 != 0)))",
     "llama.cpp leaves rope out of every fourth layer"},
    {0},
};

static const struct rename renames[] = {
    {".feed_forward.", ".mlp."},
    {0},
};

const struct family llama4_family = {
    .title = "Llama 4",
    .architecture = "llama4",
    .classes = "Llama4ForCausalLM Llama4ForConditionalGeneration",
    .model_types = "llama4_text",
    .extends = {&llama_family, &shared_experts_part},
    .defaults = defaults,
    .terms = terms,
    .keys = keys,
    .tensors = tensors,
    .limits = limits,
    .renames = renames,
};
