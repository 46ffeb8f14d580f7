// The published folder, in which other people's files may lie too.
//
// Files are made in the staging folder, FOLDER/.publish, and moved out together. A ledger there
// keeps the SHA-256 of every file that was ever moved out. A file in FOLDER is publish's own only
// while its name and content are in the ledger, so a card that someone has edited is theirs.
// Nothing else is replaced or deleted. SHA256SUMS goes first and comes last, so it is there only if
// the last run finished.
#pragma once

#include "core/support/options.h"

#define SUMS_NAME "SHA256SUMS"

struct staging;

// Makes the folder, locks it for as long as the arena lives, and removes SHA256SUMS.
struct staging *staging_open(struct context *context, const char *folder);

// Fails if one of the names is taken by a file that is not publish's own.
bool staging_check(struct context *context, struct staging *staging,
                   const struct string_list *names);

// Where a file is made.
const char *staging_path(struct arena *arena, const char *folder, const char *name);

// Moves the files into the folder, and writes SHA256SUMS for them.
bool staging_commit(struct context *context, struct staging *staging,
                    const struct string_list *names);
