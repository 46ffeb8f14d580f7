// The flags that say how a checkpoint is read.
#pragma once

#include "convert/convert.h"
#include "core/support/options.h"

// Start it zeroed.
struct conversion_options {
    struct convert_options convert;
    const char *metadata;
    const char *lora;
    const char *base;
    const char *base_repo;
    const char *tokenizer;
    bool merges;
    bool is_remote;
    bool ignored;
    // Set by `publish`, for any kind of source: see provenance.h.
    bool records_provenance;
    const char *source_repo;
};

extern const struct option conversion_option_table[];
