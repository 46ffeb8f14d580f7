// DFlash with a bias from each drafted token to the next, and a head that says how sure it is.
#include "convert/families/parts/parts.h"

extern const struct family dflash_family;

static const struct key_rule keys[] = {
    {"sample_from_anchor", VALUE_BOOL,
     "sample_from_anchor ?? !(transformer_layer_config || aux_hidden_state_layer_ids)"},
    {"has_confidence_head", VALUE_BOOL, "has('confidence_head.proj')"},
    {0},
};

static const struct tensor_rule tensors[] = {
    {"output", "lm_head", .when = "predicted != vocabulary", .shape = "predicted, width"},
    {"markov_w1", "markov_head.markov_w1", .shape = "vocabulary, null"},
    {"markov_w2", "markov_head.markov_w2", .shape = "predicted, null"},
    {"conf_proj", "confidence_head.proj", .when = "@has_confidence_head", .bias = BIAS_OPTIONAL,
     .shape = "1, null"},
    {0},
};

static const struct limit limits[] = {
    {"markov_head_type", "(own.markov_head_type ?? markov_head_type ?? 'vanilla') == 'vanilla'",
     "llama.cpp has only the vanilla head"},
    {0},
};

static const struct drop drops[] = {
    {"lm_head.weight"},
    {0},
};

const struct family dspark_family = {
    .title = "DSpark",
    .architecture = "dflash",
    .classes =
        "Qwen3DSparkModel DSparkDraftModel DSparkSpeculator Lfm2DSparkDraftModel LingDSparkModel",
    .extends = {&dflash_family},
    .keys = keys,
    .tensors = tensors,
    .limits = limits,
    .drops = drops,
};
