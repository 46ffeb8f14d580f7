#include "remote/check/check.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>
#include <xxhash.h>

#include "core/support/path.h"
#include "remote/check/hashers.h"
#include "remote/check/receipt_writer.h"
#include "remote/check/segments.h"

// A file is hashed whole once one block in this many has been read.
#define LARGELY_READ 8

struct source_check {
    struct context context;
    struct check_options options;
    struct checked_file **files; // that had not proved right when it began
    size_t count;
    struct ledger *ledger;   // NULL if there are none
    struct hashers *hashers; // or NULL
    bool is_finished;
};

static void add_file(struct source_check *check, struct checked_file *file, uint64_t *key) {
    struct arena *arena = check->context.arena;
    // The SHA-256 is quicker, and has the last word on a file that seemed damaged.
    bool uses_segments = check->options.is_out_of_order && file->xet_hash && !file->copy &&
                         !is_being_reread(arena, file->hash);
    file->segments = uses_segments ? arena_new(arena, struct segment, segment_count(file)) : NULL;
    file->check = check;
    *arena_push(arena, check->files, check->count) = file;
    struct text name = text_of(arena_format(arena, "%s %" PRIu64, file->hash, file->size));
    *key = XXH3_64bits_withSeed(name.data, name.size, *key);
}

static bool move_to_ledger(struct source_check *check) {
    uint64_t place = LEDGER_HEADER_BYTES;
    uint64_t spool = place;
    for (size_t i = 0; i < check->count; i++) {
        spool += checked_place_bytes(check->files[i]);
    }
    spool += BLOCK_BYTES - spool % BLOCK_BYTES;
    for (size_t i = 0; i < check->count; i++) {
        struct checked_file *file = check->files[i];
        if (!keep_going(check->context.listener, check->context.error) ||
            !checked_move(file, check->ledger, place, spool, check->context.error)) {
            return false;
        }
        file->progress.is_used |= check->options.is_whole;
        place += checked_place_bytes(file);
        spool += segments_spool_bytes(file);
    }
    return true;
}

static void name_readings(const struct source_check *check, const struct model *model) {
    for (size_t i = 0; i < model->source_count; i++) {
        struct bytes *source = model->sources[i];
        if (source->checked) {
            bool is_in_ledger = check->ledger && source->checked->check == check;
            uint64_t reading = is_in_ledger ? check->ledger->reading : 0;
            source->identity = arena_format(check->context.arena, "hub:%s/%" PRIx64,
                                            source->checked->hash, reading);
        }
    }
}

struct source_check *source_check_begin(struct context *context, const struct model *model,
                                        struct check_options options) {
    struct arena *arena = context->arena;
    struct source_check *check = arena_new(arena, struct source_check, 1);
    *check = (struct source_check){.context = *context, .options = options};
    uint64_t key = (uint64_t)options.is_out_of_order << 1 | options.is_part;
    for (size_t i = 0; i < model->source_count; i++) {
        struct checked_file *file = model->sources[i]->checked;
        if (file && !file->check && !checked_is_verified(file)) {
            add_file(check, file, &key);
        }
    }
    const char *path = arena_format(arena, "%s" LEDGER_ENDING, options.path);
    if (check->count > 0 &&
        (!(check->ledger = ledger_open(context, path, key)) || !move_to_ledger(check))) {
        source_check_end(check, !context->error->spoils_work, &(struct error){0});
        return NULL;
    }
    name_readings(check, model);
    if (check->count > 0 && !options.is_part) {
        check->hashers = hashers_start(context, check->files, check->count, model->has_tower);
    }
    return check;
}

// Fetches once more what has been read of a file, which fails if it comes differently.
static bool compare(struct checked_file *file, const struct listener *listener,
                    struct error *error) {
    if (checked_is_verified(file) || file->recorded_count == file->compared_count ||
        !file->origin) {
        return true;
    }
    void *buffer = malloc(STEP_BLOCKS * BLOCK_BYTES);
    bool ok = buffer || fail(error, FAULT_SYSTEM, "%s: out of memory", file->name);
    for (struct blocks run = checked_next_recorded(file, 0, STEP_BLOCKS); ok && run.first < run.end;
         run = checked_next_recorded(file, run.end, STEP_BLOCKS)) {
        ok = keep_going(listener, error) &&
             checked_read_blocks(file, FOR_COMPARISON, run, buffer, error);
    }
    free(buffer);
    file->compared_count = ok ? file->recorded_count : 0;
    return ok;
}

static bool hash_used_files(struct source_check *check, struct error *error) {
    struct checked_files *all = check->files[0]->all;
    pthread_mutex_lock(&all->lock);
    for (size_t i = 0; i < check->count; i++) {
        struct checked_file *file = check->files[i];
        file->progress.is_used |= file->recorded_count * LARGELY_READ >= file->block_count;
    }
    pthread_mutex_unlock(&all->lock);
    bool ok = hashers_finish(check->hashers, error);
    hashers_stop(check->hashers);
    check->hashers = NULL;
    for (size_t i = 0; ok && i < check->count; i++) {
        const struct checked_file *file = check->files[i];
        if (checked_is_verified(file)) {
            note(check->context.listener, NOTE_DETAIL, "%s matches its published %s", file->name,
                 file->segments ? "Xet hash" : "hash");
        }
    }
    return ok;
}

bool source_check_finish(struct source_check *check, struct error *error) {
    if (!check || check->is_finished) {
        return true;
    }
    check->is_finished = true;
    if (check->options.is_part) {
        struct context context = {check->context.arena, error, check->context.listener};
        return receipt_write(&context, check->options.path, check->files, check->count);
    }
    bool ok = hash_used_files(check, error);
    for (size_t i = 0; ok && i < check->count; i++) {
        ok = compare(check->files[i], check->context.listener, error);
    }
    return ok;
}

// A part cannot wait for the hashes of whole files, and is left to `find_damage`.
void source_check_explain(struct source_check *check, struct error *error) {
    struct error found = {0};
    if (check && check->hashers && error->fault == FAULT_INPUT && !hash_used_files(check, &found) &&
        (found.spoils_work || found.fault == FAULT_INTERRUPTED)) {
        *error = found;
    }
}

void source_check_end(struct source_check *check, bool will_resume, struct error *error) {
    if (!check) {
        return;
    }
    hashers_stop(check->hashers);
    for (size_t i = 0; i < check->count; i++) {
        check->files[i]->check = NULL;
        check->files[i]->all->has_failed = false;
    }
    // A part that needs no receipt has replaced one that did.
    if (check->options.is_part && check->count == 0 && error->fault == FAULT_NONE) {
        unlink(receipt_path(check->context.arena, check->options.path));
    }
    if (check->ledger) {
        ledger_leave(check->ledger, will_resume);
    }
    if (check->ledger && will_resume) {
        error_append(error, " Delete %s with them.", check->ledger->path);
    }
}

// A header that makes no sense may have been damaged on its way. A small file is then hashed; of a
// large one, what was read is compared with a fresh copy.
static void find_damage(struct context *context, struct checked_files *all) {
    struct error found = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < all->count; i++) {
        struct checked_file *file = all->files[i];
        bool is_small = file->size <= UNRANGED_FILE_LIMIT && file->recorded_count > 0;
        void *whole = is_small && !checked_is_verified(file) ? malloc(file->size) : NULL;
        ok = whole ? checked_read_blocks(file, file->copy ? FOR_HASH : FOR_COMPARISON,
                                         (struct blocks){0, file->block_count}, whole, &found)
                   : compare(file, context->listener, &found);
        free(whole);
    }
    if (found.spoils_work || found.fault == FAULT_INTERRUPTED) {
        *context->error = found;
    }
}

static bool make_attempt(struct context *context, bool (*attempt)(struct context *, void *user),
                         void *user) {
    struct checked_files *all = checked_files_of(context->arena);
    all->attempt_count++;
    bool ok = attempt(context, user);
    all->attempt_count--;
    return ok;
}

bool with_second_reading(struct context *context, bool (*attempt)(struct context *, void *user),
                         void *user) {
    struct checked_files *all = checked_files_of(context->arena);
    while (!make_attempt(context, attempt, user)) {
        if (context->error->fault == FAULT_INPUT && !all->damaged) {
            find_damage(context, all);
        }
        const struct checked_file *file = all->damaged;
        all->damaged = NULL;
        if (!file || context->error->fault == FAULT_INTERRUPTED) {
            return false;
        }
        checked_describe_damage(file, context->error);
        if (is_being_reread(context->arena, file->hash)) {
            error_append(context->error, "%s",
                         file->origin ? ". It was read twice; check the network, any proxy and "
                                        "HF_ENDPOINT, and run the command again"
                                      : ". Download it again, or unset HF_HUB_OFFLINE");
            return false;
        }
        note(context->listener, NOTE_NOTICE, "%s; starting again", context->error->message);
        map_put(context->arena, &all->reread_hashes, text_of(file->hash), 0);
        all->count = 0;
        *context->error = (struct error){0};
    }
    return true;
}
