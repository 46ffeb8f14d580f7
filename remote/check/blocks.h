// Reads a file that has a published hash, so that every byte that is used is the byte that is
// hashed.
//
// A run reads ranges in any order, some of them twice, and perhaps across restarts; the hash
// covers the whole file once. Blocks join the two. Every read is widened to whole blocks, and the
// first reading of a block leaves a record of its checksum. Each later reading must agree with that
// record, whether it is for the run or for the hash (hashers.h), and whether it comes from the
// network, the cache or the ledger's spool, where blocks wait on disk. So if the hash is right, all
// that was ever read is right.
//
// A record is in the ledger before its bytes are handed out, and never changes its checksum.
#pragma once

#include "core/sources/bytes.h"
#include "core/support/map.h"
#include "remote/check/ledger.h"
#include "remote/digest.h"
#include "remote/ranges.h"

#define BLOCK_BYTES ((uint64_t)16 << 10)

// A record is 0 until its block is read. Then it is a checksum, and this bit: the block was fetched
// for the hash alone, and stays in the spool until the run reads it.
#define RECORD_IS_AHEAD ((uint64_t)1)

static inline bool records_agree(uint64_t a, uint64_t b) {
    return (a | RECORD_IS_AHEAD) == (b | RECORD_IS_AHEAD);
}

// The blocks from `first` up to `end`.
struct blocks {
    uint64_t first;
    uint64_t end;
};

enum purpose {
    FOR_USE,
    FOR_HASH,
    FOR_SPOOL,      // ahead of the run, since the hash waits for it
    FOR_COMPARISON, // from the network, wherever else it is
};

// A read that is under way.
struct pending_read {
    struct blocks blocks;
    enum purpose purpose;
    struct pending_read *next;
};

// What outlives a run, at the start of the file's place in the ledger.
struct hash_progress {
    uint64_t is_used;       // the run has streamed some of it
    uint64_t hashed_blocks; // from the start; all of them only once the hash has proved right
    struct running_digest digest;
    uint64_t checksum; // of the fields above
};

#define SEGMENT_BLOCKS ((uint64_t)1024)

struct segment {
    uint16_t recorded_count;
    bool is_taken; // by a hasher, which may have finished it
};

struct checked_file {
    struct checked_files *all;
    const char *name;        // for messages
    const char *pinned_name; // on the Hub, at its commit
    const char *hash;
    const char *xet_hash; // or NULL
    uint64_t size;
    uint64_t block_count;
    struct origin *origin; // NULL in offline mode
    struct bytes *copy;    // in the user's cache, and read in place of `origin`; or NULL

    // Guarded by `all->lock`.
    const struct ledger *ledger; // NULL until a check begins
    uint64_t place;              // in the ledger: `progress`, then the records
    uint64_t spool;
    uint64_t *early_records; // while there is no ledger
    uint64_t recorded_count;
    struct hash_progress progress;
    struct pending_read *pending_reads;
    uint64_t last_use;
    struct source_check *check; // from when one begins until it ends
    bool has_hashers;           // and they will want what is read
    bool is_known_whole;        // it was read in one piece, which had the right hash
    struct segment *segments;   // if it is hashed in any order (segments.h); or NULL
    uint64_t hashed_segments;
    uint64_t next_gap;  // no block before it lacks both a record and a pending read
    bool may_have_work; // blocks were recorded since the hashers last found nothing to do
    bool is_hashing;
    uint64_t compared_count; // of blocks that were read again, in place of hashing the file
};

// Those of one arena. A file that is opened twice is checked once.
struct checked_files {
    pthread_mutex_t lock;
    pthread_cond_t read_ended; // a read has ended
    pthread_cond_t work_came;  // there may be work for a hasher
    struct checked_file **files;
    size_t count;
    int attempt_count; // under way, one inside another (`with_second_reading`)
    uint64_t use_count;
    bool has_failed; // a hasher has, and so does every read from then on
    struct error error;
    const struct checked_file *damaged; // the first that proved so
    struct map reread_hashes;           // of the files that proved so in an earlier attempt
};

struct checked_files *checked_files_of(struct arena *arena);

// Whether an earlier attempt found the file with this hash damaged.
bool is_being_reread(struct arena *arena, const char *hash);

// The arena's file with the hash of `wanted`, of which the fields above the guarded ones are used.
// NULL outside an attempt: a command that makes no output keeps no records.
struct checked_file *checked_file_of(struct arena *arena, struct checked_file wanted);

// Moves what is known of the file to its place in a ledger, and joins it with what is there.
bool checked_move(struct checked_file *file, const struct ledger *ledger, uint64_t place,
                  uint64_t spool, struct error *error);
uint64_t checked_place_bytes(const struct checked_file *file);

// Safe on many threads, as are the next two.
enum fetch_result checked_read(struct checked_file *file, enum purpose purpose, uint64_t offset,
                               size_t size, void *out, struct error *error);
// Reads whole blocks. `out` has room for them.
bool checked_read_blocks(struct checked_file *file, enum purpose purpose, struct blocks blocks,
                         void *out, struct error *error);
// Called for every read by the run, even one that is served from memory.
bool checked_use(struct checked_file *file, struct error *error);

// Gives back the space that the blocks take in the spool.
void checked_unspool(const struct checked_file *file, struct blocks blocks);

void checked_describe_damage(const struct checked_file *file, struct error *error);

// How many bytes the blocks hold.
uint64_t checked_bytes(const struct checked_file *file, struct blocks blocks);

// The rest need the lock, or a file that no other thread reads.

// A read is in the file's list between these two calls.
void checked_begin_read(struct checked_file *file, struct pending_read *pending);
void checked_end_read(struct checked_file *file, const struct pending_read *pending);
bool checked_is_verified(const struct checked_file *file);
void checked_load(const struct checked_file *file, struct blocks blocks, uint64_t *records);
// The blocks from `first` on, up to `most` of them, that all have a record or all lack one.
struct blocks checked_run(const struct checked_file *file, uint64_t first, uint64_t most,
                          bool is_recorded);
// One checksum for the records of many blocks.
uint64_t checked_summary(const struct checked_file *file, struct blocks blocks);
// The first run of recorded blocks from `first` on, cut to `most`. Empty if there is none.
struct blocks checked_next_recorded(const struct checked_file *file, uint64_t first, uint64_t most);
// Whether no block has a record that differs from the one found for it. 0 is none, in both.
bool checked_agrees(const struct checked_file *file, struct blocks blocks, const uint64_t *found);
// Keeps records that agree. A block stays ahead only if both of its records say so.
bool checked_record(struct checked_file *file, struct blocks blocks, const uint64_t *found,
                    struct error *error);
bool checked_save_progress(struct checked_file *file, struct error *error);
// Reports that the file does not match its hash. Always returns false.
bool checked_fail_damaged(const struct checked_file *file, struct error *error);
