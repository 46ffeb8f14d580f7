// The embedding serves as its head.
#include "convert/families/parts/parts.h"

extern const struct family t5_family;

static const struct definition defaults[] = {
    {"tie_word_embeddings", "true"},
    {0},
};

const struct family umt5_family = {
    .title = "UMT5 without a head",
    .architecture = "t5",
    .classes = "UMT5Model",
    .extends = {&t5_family},
    .defaults = defaults,
};
