// The files of a repo, from the pages of the Hub's tree listing:
//
//     [{"type": "file", "path": "a/b", "size": 1, "oid": SHA-1, "lfs": {"oid": SHA-256},
//       "xetHash": HASH}, ...]
#pragma once

#include "remote/client.h"

#define LISTING_FILE_LIMIT 200000
#define LISTING_PAGE_LIMIT 1000
#define LISTING_PAGE_SIZE_LIMIT (8 << 20)
#define LISTING_PATH_LIMIT 1024

struct entry {
    const char *path;
    uint64_t size;
    const char *hash;     // a SHA-256, a git blob's SHA-1, or NULL
    const char *xet_hash; // or NULL
};

struct listing {
    struct entry *entries;
    size_t count;
};

// Adds the files of one page. A path that could leave the repo is an error.
bool listing_add_page(struct context *context, struct text page, struct listing *listing);

// Reads every page from `url` on, and sorts the files by path. `name` is for messages.
bool listing_fetch(struct context *context, const struct hub_settings *hub, const char *name,
                   const char *url, struct listing *listing);

void listing_sort(struct listing *listing);

// The entry of a sorted listing, or NULL.
const struct entry *listing_find(const struct listing *listing, const char *path);
