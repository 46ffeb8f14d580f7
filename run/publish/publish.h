// One run of `publish`: from a model to a folder that is ready for the Hub.
//
// The types and an unquantized reference are written in one pass over the source. Each file is then
// checked and run beside the reference, and the card is written from what that measured. All of
// this happens in a work folder, and shelf.h moves the results into place.
#pragma once

#include "run/options.h"
#include "validate/report.h"

#define USUAL_TYPES "Q2_K,Q3_K_M,IQ4_XS,Q4_K_M,Q5_K_M,Q6_K,Q8_0"

// Start it zeroed.
struct publish_options {
    struct run_options run; // `output` is the folder; NULL `types` asks for the usual ones
    const char *base_model;
    const char *kld; // a text, in place of Ingot's own
    int64_t kld_chunks;
    bool no_kld;
    const char *upload; // a Hub repo
    bool is_public;
};

// The model in one type.
struct edition {
    const char *type;
    const char *file; // the first of a split set
    size_t file_count;
    uint64_t bytes;
    const struct behaviour *behaviour; // NULL if it was not run
    const char *advice;
};

struct publication {
    const char *name;                // letters, digits and ._- alone
    const char *base_model;          // a Hub repo, or NULL
    bool is_finetune;                // an adapter was merged into the base model
    const struct metadata *metadata; // of the source
    struct edition *editions;        // from small to large
    size_t edition_count;
    const struct edition *recommended;
    const char *reference_type;
    bool has_own_text; // the divergence was measured on Ingot's text
    // Names in the folder.
    const char *projector;  // or NULL
    const char *importance; // or NULL
    struct string_list files;
};

// Those of `convert`'s flags that a publication can take. They fill `run` and `run.conversion`.
const struct option *publish_run_options(struct arena *arena, const struct option *table);

bool run_publish(struct context *context, const struct publish_options *options,
                 struct publication *publication);
