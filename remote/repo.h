// A repo on the Hub, pinned to one commit and listed.
#pragma once

#include "core/sources/bytes.h"
#include "remote/listing.h"
#include "remote/names.h"

struct repo {
    const struct hub_settings *hub;
    struct client *client;
    struct hub_name name;
    const char *commit;
    struct listing listing;
};

// Pins and lists the repo of `name`. `likely_file` is a path that it probably has. An arena opens a
// revision once, so the parts of a split file, opened one by one, all come from one commit. In
// offline mode the cache gives the listing, and there is no client.
const struct repo *repo_open(struct context *context, const struct hub_settings *hub,
                             const struct hub_name *name, const char *likely_file);

// The name that opens `path` at this commit, wherever its revision moves.
const char *repo_pinned_name(struct arena *arena, const struct repo *repo, const char *path);

// A listed file, from the user's cache if it is there. Makes no request.
struct bytes *repo_open_entry(struct context *context, const struct repo *repo,
                              const struct entry *entry);
