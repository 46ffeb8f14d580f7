// What a user asks of `publish`. The program and the library fill it through the same tables.
#pragma once

#include "run/options.h"

#define USUAL_TYPES "Q2_K,Q3_K_M,IQ4_XS,Q4_K_M,Q5_K_M,Q6_K,Q8_0"
#define PUBLISH_GROUP_COUNT 4

// Start it zeroed.
struct publish_options {
    struct run_options run; // `output` is the folder; NULL `types` asks for the usual ones
    const char *kld;        // a text, in place of Ingot's own
    int64_t kld_chunks;
    bool no_kld;
    const char *upload; // a Hub repo
    bool is_public;
};

// Its own flags and those of `convert` that apply, in PUBLISH_GROUP_COUNT groups that fill
// `options`.
const struct option_group *publish_option_groups(struct arena *arena,
                                                 struct publish_options *options);

// "org/model", or an old name with no organisation.
bool is_repo_name(const char *name);

// Finds what would otherwise fail only after the work.
bool publish_options_check(struct context *context, const struct publish_options *options);
