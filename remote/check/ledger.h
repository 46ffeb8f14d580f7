// What a run knows of the source files that it checks: FIRST_FILE.ledger. Only the release that
// wrote it reads it.
//
//   "INGOTLDG" | u64 key, of the files | u64 reading
//   for each file:  how far its hash has come | a record for each of its blocks (blocks.h)
//   for each file:  its spool, a sparse copy that holds the blocks that still wait for the hash
//
// Nothing is synced. Whatever is read back is held to a checksum, so what is lost is fetched again.
#pragma once

#include <sys/uio.h>

#include "core/support/context.h"

#define LEDGER_HEADER_BYTES 24

struct ledger {
    const char *path;
    int descriptor;
    uint64_t reading; // drawn at random for a new ledger; work done under another one is unchecked
    bool has_holes;   // the file system gives back the space of what leaves the spool
};

// Opens and locks the ledger, and empties it if it has another key. It closes with the arena.
struct ledger *ledger_open(struct context *context, const char *path, uint64_t key);

// Unlocks it, and removes it unless it is kept. It can still be read and written.
void ledger_leave(const struct ledger *ledger, bool is_kept);

// The rest is safe on many threads.

// What was never written, or cannot be read, is zeros.
void ledger_read(const struct ledger *ledger, uint64_t offset, void *out, size_t size);
bool ledger_write(const struct ledger *ledger, uint64_t offset, const void *data, size_t size,
                  struct error *error);

// False where the spool would fill the disk.
bool ledger_can_spool(const struct ledger *ledger);
// These may fall short, which the blocks' checksums then show.
void ledger_spool(const struct ledger *ledger, uint64_t offset, const struct iovec *parts,
                  int count);
void ledger_read_spool(const struct ledger *ledger, uint64_t offset, const struct iovec *parts,
                       int count);
void ledger_unspool(const struct ledger *ledger, uint64_t offset, uint64_t size);
