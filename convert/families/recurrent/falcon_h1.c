// Every layer has both attention and a mixer. The runtime knows none of the many multipliers, so
// they go into the weights.
#include "convert/families/parts/parts.h"

#define SECTION(place)                                                                             \
    "part(0, " #place ", inner_width, inner_width, group_rows, group_rows, mixer_heads) | "        \
    "scale(ssm_in_multiplier * (ssm_multipliers[" #place "] ?? 1))"

static const struct definition defaults[] = {
    {"rms_norm_eps", "1e-5"},
    {"state_size", "mamba_d_state ?? 256"},
    {"mamba_n_heads", "128"},
    {"mamba_d_ssm", "1024"},
    {"mamba_norm_before_gate", "true"},
    {"embedding_multiplier", "1"},
    {"lm_head_multiplier", "1"},
    {"key_multiplier", "1"},
    {"attention_in_multiplier", "1"},
    {"attention_out_multiplier", "1"},
    {"ssm_in_multiplier", "1"},
    {"ssm_out_multiplier", "1"},
    {0},
};

static const struct definition terms[] = {
    {"has_mixer", "true"},
    {0},
};

static const struct key_rule keys[] = {
    {"ssm.inner_size", VALUE_U32, "mamba_d_ssm ?? expand * hidden_size", .required = true},
    {"vocab_size", VALUE_U32, "vocab_size"},
    {0},
};

static const struct tensor_rule tensors[] = {
    {"token_embd", "embed_tokens", "scale(embedding_multiplier)"},
    {"output", "lm_head", "scale(lm_head_multiplier)", "!is_tied || has('lm_head')"},
    {"output", "embed_tokens", "scale(lm_head_multiplier)",
     "is_tied && lm_head_multiplier != embedding_multiplier"},
    {"blk.#.attn_q", "layers.#.self_attn.q_proj", "scale(attention_in_multiplier)"},
    {"blk.#.attn_k", "layers.#.self_attn.k_proj",
     "scale(attention_in_multiplier * key_multiplier)"},
    {"blk.#.attn_v", "layers.#.self_attn.v_proj", "scale(attention_in_multiplier)"},
    {"blk.#.attn_output", "layers.#.self_attn.o_proj", "scale(attention_out_multiplier)"},
    {"blk.#.ssm_in", "layers.#.mixer.in_proj",
     "join(0, " SECTION(0) ", " SECTION(1) ", " SECTION(2) ", " SECTION(3) ", " SECTION(4) ")",
     .shape = "inner_width + mixed_rows + mixer_heads, width"},
    {"blk.#.ssm_norm", "layers.#.mixer.norm", "split(0, mixer_groups)", "mamba_rms_norm",
     .shape = "mixer_groups, inner_width // mixer_groups"},
    {"blk.#.ssm_out", "layers.#.mixer.out_proj", "scale(ssm_out_multiplier)",
     .shape = "width, inner_width"},
    {"blk.#.ffn_norm", "layers.#.pre_ff_layernorm", .bare = true},
    {"blk.#.ffn_gate", "layers.#.mlp.gate_proj", "scale(mlp_multipliers[0] ?? 1)"},
    {"blk.#.ffn_down", "layers.#.mlp.down_proj", "scale(mlp_multipliers[1] ?? 1)"},
    {0},
};

static const struct limit limits[] = {
    {"expand", LIFTED},
    {"mamba_norm_before_gate", "!mamba_rms_norm || !mamba_norm_before_gate",
     "llama.cpp gates before it normalizes"},
    {0},
};

static const struct rename renames[] = {
    {".feed_forward.", ".mlp."},
    {"^final_layernorm.", "norm."},
    {0},
};

const struct family falcon_h1_family = {
    .title = "Falcon-H1",
    .architecture = "falcon-h1",
    .classes = "FalconH1ForCausalLM",
    .model_types = "falcon_h1",
    .extends = {&decoder_part, &mamba2_part},
    .defaults = defaults,
    .terms = terms,
    .keys = keys,
    .tensors = tensors,
    .limits = limits,
    .renames = renames,
};
