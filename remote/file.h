// A file on a server, as `bytes`.
#pragma once

#include "core/sources/bytes.h"
#include "remote/ranges.h"

// What the Hub and its cache add to a file's origin.
struct listed_file {
    const char *identity;
    const char *pinned_name;
    const char *xet_hash; // or NULL
    struct bytes *copy;   // a cached one, to read in its place and hold to its hash; or NULL
};

// Makes no request. Copies `origin`, whose lock is not yet set up; in offline mode it has no URL.
struct bytes *file_open_listed(struct arena *arena, const struct origin *origin,
                               const struct listed_file *listed);

// Asks a plain server for the file's size and version.
struct bytes *file_open_url(struct context *context, const char *url);
