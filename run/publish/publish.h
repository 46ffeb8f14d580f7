// One run of `publish`: from a model to a folder that is ready for the Hub.
//
// All the types are written in one pass over the source. They are then compared with the source and
// run beside it, and the card is written from what that measured. All of this happens in a staging
// folder, from which staging.h moves the results into place.
#pragma once

#include "core/support/json.h"
#include "run/publish/options.h"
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

bool run_publish(struct context *context, const struct publish_options *options,
                 struct publication *publication);

cJSON *publication_json(struct arena *arena, const struct publication *publication);
