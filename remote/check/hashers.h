// Threads that hash files while a run reads them.
//
// A SHA-256 needs the blocks in order, so those that come early wait in the ledger's spool. A Xet
// hash takes whole segments in any order. Where much has piled up behind a gap that the run will
// read late or never, some hashers fetch the gap, which then waits in the spool for the run. So
// nothing is fetched twice. When the run has read all that it wants, all of them fill what is left.
#pragma once

#include "remote/check/blocks.h"

struct hashers;

// Hashes each of the files from when it `is_used`. With `keeps_unread`, what the run never reads
// stays in the spool, for another run in this arena.
struct hashers *hashers_start(struct context *context, struct checked_file *const *files,
                              size_t count, bool keeps_unread);

// Returns when every used file has proved right, or one has not.
bool hashers_finish(struct hashers *hashers, struct error *error);

// Ends the threads. Accepts NULL.
void hashers_stop(struct hashers *hashers);
