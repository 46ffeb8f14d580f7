#include "convert/families/parts/parts.h"

extern const struct family lfm2_family;

static const struct key_rule keys[] = {
    {"attention.causal", VALUE_BOOL, "false"},
    {0},
};

static const struct rename renames[] = {
    {"^lfm2.", ""},
    {0},
};

const struct family lfm2_bidirectional_family = {
    .title = "LFM2 encoders",
    .architecture = "lfm2",
    .classes = "Lfm2BidirectionalModel Lfm2BidirectionalForMaskedLM",
    .extends = {&lfm2_family},
    .keys = keys,
    .renames = renames,
};
