// The checked files of an arena, and what is kept of each.
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "core/support/numbers.h"
#include "remote/check/blocks.h"

#define RECORDS_AT_ONCE 1024

static void release_files(void *resource) {
    struct checked_files *all = resource;
    pthread_mutex_destroy(&all->lock);
    pthread_cond_destroy(&all->read_ended);
    pthread_cond_destroy(&all->work_came);
}

struct checked_files *checked_files_of(struct arena *arena) {
    struct checked_files *all = arena_find_deferred(arena, release_files);
    if (!all) {
        all = arena_new(arena, struct checked_files, 1);
        pthread_mutex_init(&all->lock, NULL);
        pthread_cond_init(&all->read_ended, NULL);
        pthread_cond_init(&all->work_came, NULL);
        arena_defer(arena, release_files, all);
    }
    return all;
}

bool is_being_reread(struct arena *arena, const char *hash) {
    return hash && map_get(&checked_files_of(arena)->reread_hashes, text_of(hash)) != MAP_ABSENT;
}

static void release_file(void *file) {
    free(((struct checked_file *)file)->early_records);
}

struct checked_file *checked_file_of(struct arena *arena, struct checked_file wanted) {
    struct checked_files *all = checked_files_of(arena);
    if (all->attempt_count == 0) {
        return NULL;
    }
    for (size_t i = 0; i < all->count; i++) {
        if (equals(all->files[i]->hash, wanted.hash) && all->files[i]->size == wanted.size) {
            return all->files[i];
        }
    }
    struct checked_file *file = arena_copy(arena, &wanted, sizeof wanted);
    file->all = all;
    file->block_count = (file->size + BLOCK_BYTES - 1) / BLOCK_BYTES;
    file->progress.digest = digest_start(file->hash, file->size);
    arena_defer(arena, release_file, file);
    *arena_push(arena, all->files, all->count) = file;
    return file;
}

uint64_t checked_bytes(const struct checked_file *file, struct blocks blocks) {
    return MIN(blocks.end * BLOCK_BYTES, file->size) - MIN(blocks.first * BLOCK_BYTES, file->size);
}

bool checked_is_verified(const struct checked_file *file) {
    return file->is_known_whole || file->progress.hashed_blocks == file->block_count;
}

static uint64_t record_offset(const struct checked_file *file, uint64_t block) {
    return file->place + sizeof(struct hash_progress) + block * sizeof(uint64_t);
}

uint64_t checked_place_bytes(const struct checked_file *file) {
    return record_offset(file, file->block_count) - file->place;
}

void checked_load(const struct checked_file *file, struct blocks blocks, uint64_t *records) {
    size_t size = (blocks.end - blocks.first) * sizeof *records;
    if (file->ledger) {
        ledger_read(file->ledger, record_offset(file, blocks.first), records, size);
    } else if (file->early_records) {
        memcpy(records, file->early_records + blocks.first, size);
    } else {
        memset(records, 0, size);
    }
}

static bool store(struct checked_file *file, struct blocks blocks, const uint64_t *records,
                  struct error *error) {
    size_t size = (blocks.end - blocks.first) * sizeof *records;
    if (file->ledger) {
        return ledger_write(file->ledger, record_offset(file, blocks.first), records, size, error);
    }
    // Memory that is never touched costs nothing.
    if (!file->early_records &&
        !(file->early_records = calloc(file->block_count, sizeof *records))) {
        return fail(error, FAULT_SYSTEM, "%s: out of memory", file->name);
    }
    memcpy(file->early_records + blocks.first, records, size);
    return true;
}

static struct blocks next_batch(struct blocks blocks, uint64_t first) {
    return (struct blocks){first, MIN(first + RECORDS_AT_ONCE, blocks.end)};
}

bool checked_agrees(const struct checked_file *file, struct blocks blocks, const uint64_t *found) {
    uint64_t records[RECORDS_AT_ONCE];
    for (uint64_t i = 0; i < blocks.end - blocks.first; i++) {
        if (i % RECORDS_AT_ONCE == 0) {
            checked_load(file, next_batch(blocks, blocks.first + i), records);
        }
        uint64_t record = records[i % RECORDS_AT_ONCE];
        if (record != 0 && found[i] != 0 && !records_agree(record, found[i])) {
            return false;
        }
    }
    return true;
}

static void count_record(struct checked_file *file, uint64_t block, bool is_new) {
    file->recorded_count += is_new;
    if (file->segments) {
        file->segments[block / SEGMENT_BLOCKS].recorded_count += is_new;
    }
}

bool checked_record(struct checked_file *file, struct blocks blocks, const uint64_t *found,
                    struct error *error) {
    uint64_t records[RECORDS_AT_ONCE];
    for (uint64_t first = blocks.first; first < blocks.end; first += RECORDS_AT_ONCE) {
        struct blocks batch = next_batch(blocks, first);
        checked_load(file, batch, records);
        bool is_changed = false;
        for (uint64_t i = 0; i < batch.end - first; i++) {
            uint64_t record = found[first - blocks.first + i];
            if (record != 0 && (records[i] == 0 || record < records[i])) {
                count_record(file, first + i, records[i] == 0);
                records[i] = record;
                is_changed = true;
            }
        }
        if (is_changed && !store(file, batch, records, error)) {
            return false;
        }
    }
    return true;
}

struct blocks checked_run(const struct checked_file *file, uint64_t first, uint64_t most,
                          bool is_recorded) {
    uint64_t records[RECORDS_AT_ONCE];
    struct blocks run = {first, MIN(first + most, file->block_count)};
    for (uint64_t i = 0; first + i < run.end; i++) {
        if (i % RECORDS_AT_ONCE == 0) {
            checked_load(file, next_batch(run, first + i), records);
        }
        if ((records[i % RECORDS_AT_ONCE] != 0) != is_recorded) {
            run.end = first + i;
        }
    }
    return run;
}

struct blocks checked_next_recorded(const struct checked_file *file, uint64_t first,
                                    uint64_t most) {
    return checked_run(file, checked_run(file, first, file->block_count, false).end, most, true);
}

uint64_t checked_summary(const struct checked_file *file, struct blocks blocks) {
    uint64_t records[RECORDS_AT_ONCE];
    uint64_t summary = 0;
    for (uint64_t first = blocks.first; first < blocks.end; first += RECORDS_AT_ONCE) {
        struct blocks batch = next_batch(blocks, first);
        checked_load(file, batch, records);
        for (uint64_t i = 0; i < batch.end - first; i++) {
            records[i] |= RECORD_IS_AHEAD;
        }
        summary = XXH3_64bits_withSeed(records, (batch.end - first) * sizeof *records, summary);
    }
    return summary;
}

static uint64_t progress_checksum(const struct hash_progress *progress) {
    return XXH3_64bits(progress, offsetof(struct hash_progress, checksum));
}

bool checked_save_progress(struct checked_file *file, struct error *error) {
    file->progress.checksum = progress_checksum(&file->progress);
    return !file->ledger ||
           ledger_write(file->ledger, file->place, &file->progress, sizeof file->progress, error);
}

bool checked_move(struct checked_file *file, const struct ledger *ledger, uint64_t place,
                  uint64_t spool, struct error *error) {
    const struct checked_file before = *file;
    file->ledger = ledger;
    file->place = place;
    file->spool = spool;
    file->recorded_count = file->next_gap = file->hashed_segments = 0;
    file->may_have_work = true;
    struct hash_progress saved;
    ledger_read(ledger, place, &saved, sizeof saved);
    if (saved.checksum == progress_checksum(&saved)) {
        file->progress = saved;
    }
    uint64_t records[RECORDS_AT_ONCE];
    for (uint64_t first = 0; first < file->block_count; first += RECORDS_AT_ONCE) {
        struct blocks batch = next_batch((struct blocks){0, file->block_count}, first);
        checked_load(file, batch, records);
        for (uint64_t i = 0; i < batch.end - first; i++) {
            count_record(file, first + i, records[i] != 0);
            // After a power cut, the hash may have come further than the records that it covers.
            if (records[i] == 0 && first + i < file->progress.hashed_blocks) {
                file->progress.hashed_blocks = 0;
                file->progress.digest = digest_start(file->hash, file->size);
            }
        }
        checked_load(&before, batch, records);
        if (!checked_agrees(file, batch, records)) {
            return checked_fail_damaged(file, error);
        }
        if (!checked_record(file, batch, records, error)) {
            return false;
        }
    }
    return true;
}

void checked_describe_damage(const struct checked_file *file, struct error *error) {
    error_set(error, FAULT_SYSTEM, "%s: the %s does not match its published hash, %s",
              file->copy ? file->copy->name : file->name, file->copy ? "cached copy" : "download",
              file->hash);
    error->spoils_work = true;
}

bool checked_fail_damaged(const struct checked_file *file, struct error *error) {
    file->all->damaged = file->all->damaged ? file->all->damaged : file;
    checked_describe_damage(file, error);
    return false;
}
