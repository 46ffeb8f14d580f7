// Holds a run's sources to their published hashes, before its output gets its name.
//
//     with_second_reading(...)       around all of it, from opening the sources on
//         source_check_begin(...)    before any earlier run's work is taken up
//         stream_run(...)            which ends by finishing the check, as `check_unchanged`
//         source_check_end(...)
//
// blocks.h ties the bytes that are used to those that are hashed. The sources' identities name the
// ledger that vouches for them, so no work is resumed that was done without it.
#pragma once

#include "core/tensors/model.h"

struct source_check;

struct check_options {
    const char *path;     // of the first output; the ledger and a receipt go beside it
    bool is_part;         // only part of each file is read, so a receipt is left (receipt.h)
    bool is_out_of_order; // the files are not read from start to end
    bool is_whole;        // check every source, even one that is not read
};

// NULL on an error. Where no source has a hash that is still to be checked, nothing is touched.
struct source_check *source_check_begin(struct context *context, const struct model *model,
                                        struct check_options options);

// Hashes each file that was streamed, or largely read. Of any other, only headers were read; those
// are read again and compared. Accepts NULL, and may be called again.
bool source_check_finish(struct source_check *check, struct error *error);

// For a run that has failed. If it blames its input, such as for a NaN, and the cause is a damaged
// download, then the error says that instead. Accepts NULL.
void source_check_explain(struct source_check *check, struct error *error);

// Removes the ledger; or keeps it, and names it in the error. Accepts NULL.
void source_check_end(struct source_check *check, bool will_resume, struct error *error);

// Calls `attempt`, and calls it again for each file that proves damaged for the first time. That
// file then comes from the network even if it is cached. Only files that `attempt` opens are
// checked.
bool with_second_reading(struct context *context, bool (*attempt)(struct context *, void *user),
                         void *user);
