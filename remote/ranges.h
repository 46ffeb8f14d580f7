// Fetches checked ranges of one file, through whatever the network does to them.
#pragma once

#include <pthread.h>
#include <sys/uio.h>

#include "remote/client.h"

// One version of a file on a server.
struct origin {
    struct client *client;
    const struct hub_settings *hub; // NULL for a plain URL
    const char *name;               // for messages
    const char *url;                // on the Hub, it names a commit
    uint64_t size;
    const char *hash;             // as the Hub publishes it, or NULL
    bool needs_resolving;         // the Hub redirects it to storage, by a signed URL
    struct validators validators; // of a plain URL, when it was opened

    pthread_mutex_t lock; // guards `location`
    struct url location;  // where `url` leads; empty until that is known, and once it has expired
};

// Where a range goes: into each part in turn.
struct scatter {
    struct iovec parts[3];
    int count;
};

// Whether the parts, one after another, have this hash.
bool scatter_matches(const struct scatter *scatter, const char *hash);

enum fetch_result {
    FETCHED,
    FETCH_FAILED,
    FETCH_NEEDS_WHOLE, // the server ignores ranges, and the file is within UNRANGED_FILE_LIMIT
};

#define UNRANGED_FILE_LIMIT (32 << 20)

// A range that is the whole file is checked against `hash`, and needs no support for ranges. Safe
// on many threads.
enum fetch_result origin_fetch(struct origin *origin, uint64_t offset, const struct scatter *out,
                               struct error *error);
