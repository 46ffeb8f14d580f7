// The user's Hugging Face cache, which is read and never written:
//
//     models--ORG--NAME/refs/REVISION             a commit
//                       snapshots/COMMIT/PATH     a link to a blob, or a plain file
//                       blobs/HASH
//                       trees/COMMIT.json         the listing, if the whole repo was asked for
#pragma once

#include "core/sources/bytes.h"
#include "remote/listing.h"
#include "remote/names.h"

// The cached copy of a listed file, or NULL if there is none of the right size, or it is small and
// does not match its hash. That is no error.
struct bytes *cache_open_entry(struct context *context, const struct hub_settings *hub,
                               const struct hub_name *name, const char *commit,
                               const struct entry *entry);

// For offline mode: the commit and files of what `cache_find` finds at `path`, with the hashes that
// the cache knows. A file that was never downloaded is listed too, if the result may depend on it.
bool cache_list(struct context *context, const struct hub_settings *hub,
                const struct hub_name *name, const char *path, const char **commit,
                struct listing *listing);

// The path of the named file or folder, at the commit that its revision had when it was last
// downloaded; NULL if it is not there.
const char *cache_find(struct context *context, const struct hub_settings *hub,
                       const struct hub_name *name);
