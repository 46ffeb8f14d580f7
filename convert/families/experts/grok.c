#include "convert/families/parts/parts.h"

static const struct definition defaults[] = {
    {"rms_norm_eps", "1e-5"},
    {"tie_word_embeddings", "true"},
    {0},
};

static const struct definition terms[] = {
    {"activations", "['gelu', 'gelu_new', 'gelu_pytorch_tanh']"},
    {0},
};

static const struct key_rule keys[] = {
    {"attn_logit_softcapping", VALUE_F32, "attn_logit_softcapping ?? max_attn_value ?? 30"},
    {"router_logit_softcapping", VALUE_F32, "router_logit_softcapping ?? 30"},
    {"attention.output_scale", VALUE_F32, "attn_output_multiplier ?? pow(head_size, -0.5)"},
    {"embedding_scale", VALUE_F32, "embedding_multiplier_scale"},
    {"logit_scale", VALUE_F32, "output_multiplier_scale"},
    {0},
};

static const struct tensor_rule tensors[] = {
    {"token_embd", "in_out_embed"},
    {"output_norm", "rms_norm"},
    {"blk.#.attn_norm", "layers.#.rms_norm"},
    {"blk.#.attn_q", "layers.#.multi_head_attention.query"},
    {"blk.#.attn_k", "layers.#.multi_head_attention.key"},
    {"blk.#.attn_v", "layers.#.multi_head_attention.value"},
    {"blk.#.attn_output", "layers.#.multi_head_attention.linear"},
    {"blk.#.attn_output_norm", "layers.#.rms_norm_1"},
    {"blk.#.ffn_norm", "layers.#.rms_norm_2"},
    {"blk.#.ffn_gate_inp", "layers.#.router"},
    {"blk.#.ffn_gate_exps", "layers.#.moe.$.linear"},
    {"blk.#.ffn_up_exps", "layers.#.moe.$.linear_v"},
    {"blk.#.ffn_down_exps", "layers.#.moe.$.linear_1"},
    {"blk.#.layer_output_norm", "layers.#.rms_norm_3"},
    {0},
};

static const struct rename renames[] = {
    {"^decoder_layer.", "layers."},
    {0},
};

const struct family grok_family = {
    .title = "Grok-1",
    .architecture = "grok",
    .classes = "GrokForCausalLM",
    .extends = {&decoder_part, &experts_part, &square_attention_part},
    .defaults = defaults,
    .terms = terms,
    .keys = keys,
    .tensors = tensors,
    .renames = renames,
};
