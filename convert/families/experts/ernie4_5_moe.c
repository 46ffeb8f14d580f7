#include "convert/families/parts/parts.h"

static const struct definition defaults[] = {
    {"rms_norm_eps", "1e-5"},
    {"rope_theta", "5e5"},
    {"tie_word_embeddings", "true"},
    {"num_local_experts", "moe_num_experts"},
    {"num_experts_per_tok", "moe_k"},
    {"moe_layer_interval", "1"},
    {"moe_layer_start_index", "1"},
    {"moe_num_shared_experts", "2"},
    {0},
};

static const struct definition terms[] = {
    {"shared_width", "@expert_shared_feed_forward_length ?? 0"},
    {"bias_of_attention_output", BIAS_OPTIONAL},
    {0},
};

static const struct key_rule keys[] = {
    {"interleave_moe_layer_step", VALUE_U32, "moe_layer_interval", .required = true},
    {"leading_dense_block_count", VALUE_U32, "moe_layer_start_index"},
    {"expert_shared_count", VALUE_U32, "moe_num_shared_experts"},
    {"expert_shared_feed_forward_length", VALUE_U32,
     "moe_num_shared_experts * moe_intermediate_size || null"},
    {0},
};

static const struct tensor_rule tensors[] = {
    {"blk.#.exp_probs_b.bias",
     "layers.#.mlp.moe_statics.e_score_correction_bias|"
     "layers.#.mlp.gate.moe_statics.e_score_correction_bias",
     .when = "has_experts", .optional = true},
    {0},
};

static const struct limit limits[] = {
    {"moe_layer_interval", "moe_layer_interval == 1",
     "llama.cpp expects experts in every layer after the dense ones"},
    {0},
};

static const struct drop drops[] = {
    {"mtp_*"},
    {0},
};

static const struct rename renames[] = {
    {"^ernie.", ""},
    {0},
};

const struct family ernie4_5_moe_family = {
    .title = "ERNIE 4.5 MoE",
    .architecture = "ernie4_5-moe",
    .classes = "Ernie4_5_MoeForCausalLM",
    .model_types = "ernie4_5_moe",
    .extends = {&decoder_part, &shared_experts_part},
    .defaults = defaults,
    .terms = terms,
    .keys = keys,
    .tensors = tensors,
    .limits = limits,
    .drops = drops,
    .renames = renames,
};
