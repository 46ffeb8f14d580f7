// What `publish` makes: the files of the folder, and what its card says of them.
#pragma once

#include "core/support/options.h"
#include "validate/ranking.h"

struct publication {
    const char *name;                // letters, digits and ._- alone
    const char *base_model;          // a Hub repo, or NULL
    bool is_finetune;                // an adapter was merged into the base model
    const struct metadata *metadata; // as the quants have it
    struct ranking ranking;          // its paths are names in the folder
    const struct report *reports;    // one for each quant; NULL in a dry run
    bool is_measured;                // the quants are run
    bool has_own_text;               // on Ingot's text
    // Names in the folder.
    const char *projector;  // or NULL
    const char *importance; // or NULL
    struct string_list files;
};
