// Only the local layers have rotary positions.
#include "convert/families/parts/parts.h"

static const struct definition defaults[] = {
    {"head_dim", "128"},
    {"sliding_window", "513"},
    {"norm_topk_prob", "false"},
    {"n_shared_experts", "1"},
    {"intermediate_size", "moe_intermediate_size"},
    {0},
};

static const struct key_rule keys[] = {
    {"vocab_size", VALUE_U32, "vocab_size"},
    {"rope.dimension_count", VALUE_U32, "head_size"},
    {"expert_shared_feed_forward_length", VALUE_U32, "shared_expert_intermediate_size",
     .required = true},
    {0},
};

static const struct tensor_rule tensors[] = {
    {"blk.#.post_attention_norm", "layers.#.post_attn_norm"},
    {"blk.#.post_ffw_norm", "layers.#.post_ffn_norm"},
    {"blk.#.exp_probs_b.bias", "layers.#.moe.router.expert_bias"},
    {0},
};

const struct family kolibri_family = {
    .title = "Kolibri 1",
    .architecture = "kolibri1",
    .classes = "Kolibri1ForCausalLM",
    .model_types = "kolibri1",
    .extends = {&decoder_part, &qk_norm_part, &window_list_part, &routing_part, &own_head_part},
    .defaults = defaults,
    .keys = keys,
    .tensors = tensors,
};
