#include "convert/families/parts/parts.h"

extern const struct family mamba_family;

static const struct definition defaults[] = {
    {"state_size", "d_state ?? 128"},
    {"tie_word_embeddings", "tie_embeddings ?? false"},
    {"pad_vocab_size_multiple", "16"},
    {0},
};

static const struct key_rule keys[] = {
    // Some runtimes take the number of the mixer's heads from here, and the others ignore it.
    {"attention.head_count", VALUE_U32, "expand * hidden_size // (head_dim ?? 64)"},
    {"ssm.dt_b_c_rms", VALUE_BOOL, "null"},
    {"ssm.time_step_rank", VALUE_U32, "inner_width // (head_dim ?? 64)", .required = true},
    // The first releases, which say d_model, have one group.
    {"ssm.group_count", VALUE_U32, "n_groups ?? (d_model ? 1 : 8)", .required = true},
    {0},
};

const struct family mamba2_family = {
    .title = "Mamba-2",
    .architecture = "mamba2",
    .classes = "Mamba2ForCausalLM",
    .model_types = "mamba2",
    .extends = {&mamba_family, &mamba2_part},
    .defaults = defaults,
    .keys = keys,
};
