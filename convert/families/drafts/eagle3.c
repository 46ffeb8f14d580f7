// One layer, which reads the token's embedding beside a blend of three of the target's layers.
#include "convert/families/parts/parts.h"

extern const struct family llama_family;

static const struct definition terms[] = {
    {"rope_types", "['llama3']"},
    {"bias_of_attention_output", "null"},
    {"bias_of_ffn", "null"},
    {"target_layers", "target.num_hidden_layers"},
    {"read_width", "3 * @target_hidden_size"},
    {0},
};

static const struct key_rule keys[] = {
    {"target_layers", VALUE_U32,
     "listed(eagle_aux_hidden_state_layer_ids || eagle_config.eagle_aux_hidden_state_layer_ids) || "
     "[2, target_layers // 2, target_layers - 3]",
     .required = true},
    {"target_hidden_size", VALUE_U32, "target_hidden_size ?? target.hidden_size", .required = true},
    {"norm_before_residual", VALUE_BOOL, "norm_before_residual ?? false"},
    {"norm_before_fc", VALUE_BOOL, "norm_before_fc ?? false"},
    {0},
};

static const struct tensor_rule tensors[] = {
    {"fc", "fc", .shape = "width, read_width"},
    {"enc.output_norm", "input_norm", .when = "@norm_before_fc", .shape = "read_width"},
    {"blk.#.attn_norm_2", "layers.#.hidden_norm", .shape = "width"},
    {"blk.#.attn_q", "layers.#.self_attn.q_proj", "query_steps", .shape = "query_rows, 2 * width"},
    {"blk.#.attn_k", "layers.#.self_attn.k_proj", "key_steps", .shape = "key_rows, 2 * width"},
    {"blk.#.attn_v", "layers.#.self_attn.v_proj", .shape = "value_rows, 2 * width"},
    {0},
};

static const struct limit limits[] = {
    {"num_hidden_layers", "layers == 1 && count(@target_layers) == 3",
     "llama.cpp runs one layer, on three of the target's"},
    {0},
};

static const struct rename renames[] = {
    {"^midlayer.", "layers.0."},
    {0},
};

const struct family eagle3_family = {
    .title = "EAGLE-3",
    .architecture = "eagle3",
    .classes = "LlamaForCausalLMEagle3 Eagle3LlamaForCausalLM Eagle3Speculator Eagle3DraftModel "
               "LlamaForCausalLM",
    .when = "draft_vocab_size",
    .extends = {&llama_family, &draft_part},
    .terms = terms,
    .keys = keys,
    .tensors = tensors,
    .limits = limits,
    .renames = renames,
};
