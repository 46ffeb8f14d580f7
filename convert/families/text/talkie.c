// No norm has weights; each sublayer has one gain. The model rotates the other way than the runtime
// does, which changing the sign of half of each head makes up for.
#include "convert/families/parts/parts.h"

static const struct definition terms[] = {
    {"mirrored", "split(0, heads) | join(1, slice(1, 0, key_size // 2), slice(1, key_size // 2, "
                 "key_size // 2) | scale(-1)) | merge(0)"},
    {0},
};

static const struct key_rule keys[] = {
    {"attention.layer_norm_rms_epsilon", VALUE_F32, "pow(2, -23)", .required = true},
    {"logit_scale", VALUE_F32,
     "option('vocabulary_only') ? 1 : (from('lm_head_gain.w_g') | values())[0]", .required = true},
    {0},
};

static const struct tensor_rule tensors[] = {
    {"token_embd", "embed"},
    {"output_norm", .when = "false"},
    {"blk.#.attn_norm", .when = "false"},
    {"blk.#.ffn_norm", .when = "false"},
    {"blk.#.attn_q", "blocks.#.attn.attn_query", "mirrored"},
    {"blk.#.attn_k", "blocks.#.attn.attn_key", "mirrored"},
    {"blk.#.attn_v", "blocks.#.attn.attn_value"},
    {"blk.#.attn_q_norm", "blocks.#.attn.head_gain.head_g", "reshape(heads, 1)",
     .shape = "heads, 1"},
    {"blk.#.attn_output", "blocks.#.attn.attn_resid"},
    {"blk.#.attn_output.scale", "blocks.#.attn_gain.a_g", .shape = "1", .bare = true},
    {"blk.#.ffn_gate", "blocks.#.mlp.mlp_gate"},
    {"blk.#.ffn_up", "blocks.#.mlp.mlp_linear"},
    {"blk.#.ffn_down", "blocks.#.mlp.mlp_resid"},
    {"blk.#.ffn_down.scale", "blocks.#.mlp_gain.a_g", .shape = "1", .bare = true},
    {"blk.#.layer_output_scale", "blocks.#.embed_skip.a_g", .shape = "1"},
    {0},
};

static const struct limit limits[] = {
    {"num_key_value_heads", "kv_heads == heads",
     "this family is converted only with as many as there are heads"},
    {0},
};

const struct family talkie_family = {
    .title = "Talkie",
    .architecture = "talkie",
    .classes = "TalkieForCausalLM",
    .model_types = "talkie",
    .extends = {&decoder_part, &whole_rope_part, &own_head_part},
    .terms = terms,
    .keys = keys,
    .tensors = tensors,
    .limits = limits,
};
