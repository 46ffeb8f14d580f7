// The journal lets a run that was killed go on where it stopped. Chunks of rows finish in any
// order, each at its final offset in the partial file, so the file's length says nothing of what it
// holds. Syncing each chunk before recording it would make every worker wait for the disk. So
// nothing is synced: each record carries a checksum of its rows, and a rerun reads the rows back
// and believes only the records that still hold. Three things follow:
//
// - A crash, a torn record or a changed file costs the rows concerned, and never a wrong result.
// - The order of records means nothing, so workers append them without a lock.
// - A journal serves one job. If the fingerprint differs (gguf/fingerprint.h says what it covers),
//   the journal is emptied, so the bytes of two jobs are never mixed.
//
// It is FIRST_FILE.journal, and all little-endian:
//
//   "INGOTJNL" | u32 version (1) | u32 0 | 16 bytes: the fingerprint of the job
//   each record:  u64 tensor, in the plan | u64 first row | u64 rows | u64 checksum
//   checksum:     XXH3 of the rows' bytes, xor XXH3 of the three numbers before it
#pragma once

#include "gguf/partial.h"

struct fingerprint {
    uint8_t bytes[16];
};

struct journal_record {
    uint64_t tensor;
    uint64_t first_row;
    uint64_t rows;
    uint64_t checksum;
};

struct journal {
    const char *path;
    int descriptor;   // -1 until it is opened
    bool is_resumed;  // it holds an earlier run of the same job
    bool was_foreign; // it held another job, and was emptied
    _Atomic uint64_t size;
};

// The caller holds the output's lock. The journal closes with the arena.
bool journal_open(struct context *context, const struct model *model,
                  const struct partial_file *first, struct fingerprint fingerprint,
                  struct journal *journal);

// Calls `visit` for each record, until it fails.
bool journal_replay(const struct journal *journal,
                    bool (*visit)(void *user, const struct journal_record *record), void *user);

uint64_t journal_checksum(const struct journal_record *record, const void *data, size_t size);

// Safe on many threads.
bool journal_add(struct journal *journal, const struct journal_record *record, struct error *error);

bool journal_is_empty(const struct journal *journal);

// Whether this run has opened it, and it has not been deleted since.
bool journal_is_held(const struct journal *journal);

// Removes the file, if this run holds it.
void journal_discard(struct journal *journal);
