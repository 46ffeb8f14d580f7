#include "convert/families/parts/parts.h"

static const struct definition defaults[] = {
    {"rms_norm_eps", "layer_norm_epsilon ?? 1e-5"},
    {"tie_word_embeddings", "tie_embeddings ?? true"},
    {"pad_vocab_size_multiple", "8"},
    {0},
};

static const struct definition terms[] = {
    {"has_attention", "false"},
    {"is_falcon", "model_type == 'falcon_mamba' || architectures[0] == 'FalconMambaForCausalLM'"},
    // Falcon Mamba's releases have an `expand` that their stated width overrides.
    {"mixer_width", "(is_falcon ? intermediate_size : null) ?? expand * hidden_size"},
    // The first releases give the vocabulary's size before padding.
    {"padded_size", "(vocab_size + pad_vocab_size_multiple - 1) // pad_vocab_size_multiple * "
                    "pad_vocab_size_multiple"},
    {"vocabulary",
     "token_count() ?? (size('embed_tokens', 0) == padded_size ? padded_size : vocab_size)"},
    {0},
};

static const struct key_rule keys[] = {
    // The state has a fixed size, so any context will do.
    {"context_length", VALUE_U32, "1048576", .required = true},
    {"feed_forward_length", VALUE_U32, "0"},
    {"attention.head_count", VALUE_U32, "0"},
    {"attention.key_length", VALUE_U32, "null"},
    {"attention.value_length", VALUE_U32, "null"},
    {"ssm.dt_b_c_rms", VALUE_BOOL, "is_falcon"},
    {0},
};

static const struct tensor_rule tensors[] = {
    {"blk.#.attn_norm", "layers.#.norm"},
    {0},
};

static const struct limit limits[] = {
    {"hidden_act", "(hidden_act ?? 'silu') in ['silu', 'swish']",
     "llama.cpp always runs this family with silu"},
    {"mixer_rms_eps",
     "!is_falcon || max(mixer_rms_eps ?? 1e-6, rms_norm_eps) <= 1e-5 || mixer_rms_eps == "
     "rms_norm_eps",
     "llama.cpp uses layer_norm_epsilon in its place"},
    {0},
};

static const struct rename renames[] = {
    {"^backbone.", ""},
    {"^embeddings.", "embed_tokens."},
    {"^embedding.", "embed_tokens."},
    {"^norm_f.", "norm."},
    {0},
};

const struct family mamba_family = {
    .title = "Mamba and Falcon Mamba",
    .architecture = "mamba",
    .classes = "MambaForCausalLM MambaLMHeadModel FalconMambaForCausalLM",
    .model_types = "mamba falcon_mamba",
    .extends = {&text_part, &rms_norm_part, &mamba_part},
    .defaults = defaults,
    .terms = terms,
    .keys = keys,
    .tensors = tensors,
    .limits = limits,
    .renames = renames,
};
