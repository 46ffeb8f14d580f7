#include "remote/check/blocks.h"

#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "core/support/numbers.h"

// One read, widened to whole blocks. Those that it covers go straight to the caller's memory.
struct reading {
    struct checked_file *file;
    struct pending_read pending;
    uint64_t offset;
    size_t size;
    char *out;
    uint64_t *known; // the blocks' records when the read began
    uint64_t *found; // of what is now in memory
    uint64_t first_to_spool;
    bool is_hashed; // the whole file was fetched in one piece
    bool has_wrong_hash;
    char edges[2][BLOCK_BYTES];
};

static bool is_covered(const struct reading *reading, uint64_t block) {
    uint64_t end = MIN((block + 1) * BLOCK_BYTES, reading->file->size);
    return block * BLOCK_BYTES >= reading->offset && end <= reading->offset + reading->size;
}

static size_t index_of(const struct reading *reading, uint64_t block) {
    return block - reading->pending.blocks.first;
}

static struct iovec memory_of(struct reading *reading, uint64_t block) {
    return (struct iovec){is_covered(reading, block)
                              ? reading->out + (block * BLOCK_BYTES - reading->offset)
                              : reading->edges[index_of(reading, block) > 0],
                          checked_bytes(reading->file, (struct blocks){block, block + 1})};
}

static struct scatter scatter_of(struct reading *reading, struct blocks blocks) {
    struct scatter scatter = {0};
    for (uint64_t block = blocks.first; block < blocks.end; block++) {
        struct iovec memory = memory_of(reading, block);
        if (block > blocks.first && is_covered(reading, block - 1) && is_covered(reading, block)) {
            scatter.parts[scatter.count - 1].iov_len += memory.iov_len;
        } else {
            scatter.parts[scatter.count++] = memory;
        }
    }
    return scatter;
}

static void find_records(struct reading *reading, struct blocks blocks) {
    enum purpose purpose = reading->pending.purpose;
    for (uint64_t block = blocks.first; block < blocks.end; block++) {
        struct iovec memory = memory_of(reading, block);
        uint64_t checksum = XXH3_64bits(memory.iov_base, memory.iov_len);
        // A block at the edge is also the neighbouring read's, so it stays ahead if it was.
        bool is_ahead = purpose != FOR_USE || (!is_covered(reading, block) &&
                                               reading->known[index_of(reading, block)] != 0);
        reading->found[index_of(reading, block)] = checksum << 2 | 2 | is_ahead * RECORD_IS_AHEAD;
    }
}

static bool is_known(const struct reading *reading, uint64_t block) {
    return reading->known[index_of(reading, block)] != 0;
}

static bool is_as_known(const struct reading *reading, uint64_t block) {
    size_t index = index_of(reading, block);
    return is_known(reading, block) && records_agree(reading->known[index], reading->found[index]);
}

static bool has_spool(const struct checked_file *file) {
    return file->ledger && file->ledger->has_holes && !file->copy;
}

static void read_spool(struct reading *reading, struct blocks blocks) {
    const struct checked_file *file = reading->file;
    struct scatter scatter = scatter_of(reading, blocks);
    if (scatter.count > 0) {
        ledger_read_spool(file->ledger, file->spool + blocks.first * BLOCK_BYTES, scatter.parts,
                          scatter.count);
        find_records(reading, blocks);
    }
}

// Takes both ends of the read from the spool, as far as it has them.
static void take_from_spool(struct reading *reading) {
    struct blocks all = reading->pending.blocks;
    struct blocks unknown = all;
    while (unknown.first < unknown.end && is_known(reading, unknown.first)) {
        unknown.first++;
    }
    while (unknown.first < unknown.end && is_known(reading, unknown.end - 1)) {
        unknown.end--;
    }
    read_spool(reading, (struct blocks){all.first, unknown.first});
    read_spool(reading, (struct blocks){unknown.end, all.end});
}

// The first run of blocks, from `first` on, that are not yet in memory as they should be.
static struct blocks next_missing(const struct reading *reading, uint64_t first) {
    uint64_t end = reading->pending.blocks.end;
    while (first < end && is_as_known(reading, first)) {
        first++;
    }
    struct blocks missing = {first, first};
    while (missing.end < end && !is_as_known(reading, missing.end)) {
        missing.end++;
    }
    return missing;
}

static bool read_copy(struct bytes *copy, uint64_t offset, const struct scatter *scatter,
                      struct error *error) {
    for (int i = 0; i < scatter->count; offset += scatter->parts[i++].iov_len) {
        if (!bytes_read(copy, offset, scatter->parts[i].iov_len, scatter->parts[i].iov_base,
                        error)) {
            return false;
        }
    }
    return true;
}

static void spool(struct reading *reading, struct blocks blocks) {
    const struct checked_file *file = reading->file;
    blocks.first = MAX(blocks.first, reading->first_to_spool);
    if (blocks.first < blocks.end && ledger_can_spool(file->ledger)) {
        struct scatter scatter = scatter_of(reading, blocks);
        ledger_spool(file->ledger, file->spool + blocks.first * BLOCK_BYTES, scatter.parts,
                     scatter.count);
    }
}

// A file that is read in one piece is hashed at once. `origin_fetch` does so by itself.
static enum fetch_result fetch(struct reading *reading, struct blocks blocks, struct error *error) {
    const struct checked_file *file = reading->file;
    struct scatter scatter = scatter_of(reading, blocks);
    uint64_t offset = blocks.first * BLOCK_BYTES;
    bool is_whole = checked_bytes(file, blocks) == file->size;
    if (file->copy && reading->pending.purpose != FOR_COMPARISON) {
        if (!read_copy(file->copy, offset, &scatter, error)) {
            return FETCH_FAILED;
        }
        reading->has_wrong_hash = is_whole && !scatter_matches(&scatter, file->hash);
    } else {
        enum fetch_result result = origin_fetch(file->origin, offset, &scatter, error);
        if (result != FETCHED) {
            return result;
        }
    }
    find_records(reading, blocks);
    reading->is_hashed |= is_whole;
    if (!is_whole) {
        spool(reading, blocks);
    }
    return FETCHED;
}

static enum fetch_result fetch_missing(struct reading *reading, struct error *error) {
    enum fetch_result result = FETCHED;
    for (struct blocks missing = next_missing(reading, reading->pending.blocks.first);
         result == FETCHED && missing.first < missing.end;
         missing = next_missing(reading, missing.end)) {
        result = fetch(reading, missing, error);
    }
    return result;
}

// A reading that differs from an earlier one is tried once more, since it may be the damaged one.
static enum fetch_result fetch_and_record(struct reading *reading, struct error *error) {
    struct checked_file *file = reading->file;
    struct blocks blocks = reading->pending.blocks;
    for (bool is_last_try = false;; is_last_try = true) {
        enum fetch_result result = fetch_missing(reading, error);
        if (result != FETCHED) {
            return result;
        }
        pthread_mutex_lock(&file->all->lock);
        bool is_right = !reading->has_wrong_hash && checked_agrees(file, blocks, reading->found);
        bool ok = is_right ? checked_record(file, blocks, reading->found, error)
                           : !is_last_try || checked_fail_damaged(file, error);
        file->is_known_whole |= ok && is_right && reading->is_hashed;
        if (!is_right) {
            checked_load(file, blocks, reading->known);
        }
        pthread_mutex_unlock(&file->all->lock);
        if (!ok || is_right) {
            return ok ? FETCHED : FETCH_FAILED;
        }
    }
}

// Blocks that were fetched ahead leave the spool once both the hash and the run have had them.
static struct blocks spent_blocks(const struct reading *reading) {
    struct blocks covered = {(reading->offset + BLOCK_BYTES - 1) / BLOCK_BYTES,
                             (reading->offset + reading->size) / BLOCK_BYTES};
    covered.end = MIN(covered.end, reading->file->progress.hashed_blocks);
    bool was_ahead = covered.first < covered.end && reading->pending.purpose == FOR_USE &&
                     (reading->known[index_of(reading, covered.first)] & RECORD_IS_AHEAD) != 0;
    return was_ahead ? covered : (struct blocks){0};
}

void checked_unspool(const struct checked_file *file, struct blocks blocks) {
    if (has_spool(file) && blocks.first < blocks.end) {
        ledger_unspool(file->ledger, file->spool + blocks.first * BLOCK_BYTES,
                       (blocks.end - blocks.first) * BLOCK_BYTES);
    }
}

static bool is_being_spooled(const struct checked_file *file, struct blocks blocks) {
    const struct pending_read *pending = file->pending_reads;
    while (pending && (pending->purpose != FOR_SPOOL || pending->blocks.end <= blocks.first ||
                       pending->blocks.first >= blocks.end)) {
        pending = pending->next;
    }
    return pending != NULL;
}

void checked_begin_read(struct checked_file *file, struct pending_read *pending) {
    pending->next = file->pending_reads;
    file->pending_reads = pending;
}

void checked_end_read(struct checked_file *file, const struct pending_read *pending) {
    struct pending_read **link = &file->pending_reads;
    while (*link != pending) {
        link = &(*link)->next;
    }
    *link = pending->next;
    file->may_have_work = true;
    pthread_cond_signal(&file->all->work_came);
    pthread_cond_broadcast(&file->all->read_ended);
}

static void copy_edge(struct reading *reading, uint64_t block) {
    uint64_t first = MAX(block * BLOCK_BYTES, reading->offset);
    uint64_t end = MIN((block + 1) * BLOCK_BYTES, reading->offset + reading->size);
    if (!is_covered(reading, block)) {
        memcpy(reading->out + (first - reading->offset),
               (char *)memory_of(reading, block).iov_base + first % BLOCK_BYTES, end - first);
    }
}

static void begin_reading(struct reading *reading) {
    struct checked_file *file = reading->file;
    enum purpose purpose = reading->pending.purpose;
    pthread_mutex_lock(&file->all->lock);
    checked_begin_read(file, &reading->pending);
    while (purpose == FOR_USE && is_being_spooled(file, reading->pending.blocks)) {
        pthread_cond_wait(&file->all->read_ended, &file->all->lock);
    }
    checked_load(file, reading->pending.blocks, reading->known);
    bool spools = file->has_hashers && has_spool(file) && !checked_is_verified(file) &&
                  (purpose == FOR_USE || purpose == FOR_SPOOL);
    reading->first_to_spool = spools ? file->progress.hashed_blocks : file->block_count;
    pthread_mutex_unlock(&file->all->lock);
}

static void end_reading(struct reading *reading) {
    struct checked_file *file = reading->file;
    pthread_mutex_lock(&file->all->lock);
    checked_end_read(file, &reading->pending);
    struct blocks spent = spent_blocks(reading);
    pthread_mutex_unlock(&file->all->lock);
    checked_unspool(file, spent);
}

enum fetch_result checked_read(struct checked_file *file, enum purpose purpose, uint64_t offset,
                               size_t size, void *out, struct error *error) {
    struct blocks blocks = {offset / BLOCK_BYTES, (offset + size - 1) / BLOCK_BYTES + 1};
    size_t count = blocks.end - blocks.first;
    struct reading *reading = calloc(1, sizeof *reading + 2 * count * sizeof(uint64_t));
    if (!reading) {
        error_set(error, FAULT_SYSTEM, "%s: out of memory", file->name);
        return FETCH_FAILED;
    }
    reading->file = file;
    reading->pending = (struct pending_read){blocks, purpose, NULL};
    reading->offset = offset;
    reading->size = size;
    reading->out = out;
    reading->known = (uint64_t *)(reading + 1);
    reading->found = reading->known + count;

    begin_reading(reading);
    if (has_spool(file) && purpose != FOR_COMPARISON) {
        take_from_spool(reading);
    }
    enum fetch_result result = fetch_and_record(reading, error);
    if (result == FETCHED) {
        copy_edge(reading, blocks.first);
        copy_edge(reading, blocks.end - 1);
    }
    end_reading(reading);
    free(reading);
    return result;
}

bool checked_read_blocks(struct checked_file *file, enum purpose purpose, struct blocks blocks,
                         void *out, struct error *error) {
    uint64_t offset = blocks.first * BLOCK_BYTES;
    size_t size = checked_bytes(file, blocks);
    enum fetch_result result = checked_read(file, purpose, offset, size, out, error);
    return result == FETCHED ||
           (result == FETCH_NEEDS_WHOLE &&
            fail(error, FAULT_SYSTEM,
                 "%s: the server has stopped serving ranges. Run the command again to go on",
                 file->name));
}

bool checked_use(struct checked_file *file, struct error *error) {
    struct checked_files *all = file->all;
    pthread_mutex_lock(&all->lock);
    bool ok = !all->has_failed;
    if (!ok) {
        *error = all->error;
    } else if (file->check && !file->progress.is_used) {
        file->progress.is_used = true;
        ok = checked_save_progress(file, error);
    }
    file->last_use = ++all->use_count;
    pthread_mutex_unlock(&all->lock);
    return ok;
}
