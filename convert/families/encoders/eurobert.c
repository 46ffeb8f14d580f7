#include "convert/families/parts/parts.h"

static const struct definition defaults[] = {
    {"rms_norm_eps", "1e-5"},
    {0},
};

static const struct key_rule keys[] = {
    {"attention.causal", VALUE_BOOL, "false"},
    {0},
};

static const struct tensor_rule tensors[] = {
    {"output", .when = "false"},
    {0},
};

static const struct drop drops[] = {
    {"lm_head.*"},
    {0},
};

const struct family eurobert_family = {
    .title = "EuroBERT",
    .architecture = "eurobert",
    .classes = "EuroBertModel EuroBertForMaskedLM",
    .model_types = "eurobert",
    .extends = {&decoder_part, &square_attention_part},
    .defaults = defaults,
    .keys = keys,
    .tensors = tensors,
    .drops = drops,
};
