#include "remote/check/hashers.h"

#include <stdlib.h>
#include <time.h>

#include "core/support/numbers.h"
#include "remote/check/segments.h"

#define STREAMING_THREADS 8
// A SHA-256 waits for all of a gap, such as a tied embedding, so that gets several connections.
#define STREAMING_FETCHES 6
#define FINISHING_THREADS 16
// More than a run has on its way at once. Beyond it, a gap is fetched for the hash.
#define BACKLOG_BLOCKS (128 * MEBIBYTE / BLOCK_BYTES)
#define POLL_NANOSECONDS 50000000L

struct hashers {
    struct checked_files *all; // its lock guards all below
    const struct listener *listener;
    struct checked_file *const *files;
    size_t count;
    bool keeps_unread;
    bool is_finishing;
    bool is_stopping;
    int fetching_count;
    pthread_t threads[FINISHING_THREADS];
    int thread_count;
};

// One thread. Its steps are called with the lock held, and let go of it while they work.
struct hasher {
    struct hashers *team;
    uint8_t *buffer; // of STEP_BLOCKS
    struct error error;
    bool has_failed;
};

static bool is_unfinished(const struct checked_file *file) {
    return file->progress.is_used && !checked_is_verified(file);
}

static uint64_t hashed_count(const struct checked_file *file) {
    return file->segments ? MIN(file->hashed_segments * SEGMENT_BLOCKS, file->recorded_count)
                          : file->progress.hashed_blocks;
}

// Takes hashed blocks out of the spool, but for those that the run has yet to read.
static void release(struct hasher *hasher, struct checked_file *file, struct blocks blocks) {
    bool keeps_ahead = !hasher->team->is_finishing || hasher->team->keeps_unread;
    uint64_t records[SEGMENT_BLOCKS];
    checked_load(file, blocks, records);
    pthread_mutex_unlock(&file->all->lock);
    uint64_t first = blocks.first;
    for (uint64_t block = first; block <= blocks.end; block++) {
        if (block == blocks.end ||
            (keeps_ahead && (records[block - blocks.first] & RECORD_IS_AHEAD) != 0)) {
            checked_unspool(file, (struct blocks){first, block});
            first = block + 1;
        }
    }
    pthread_mutex_lock(&file->all->lock);
}

static bool can_spool(const struct checked_file *file) {
    return !file->copy && ledger_can_spool(file->ledger);
}

// Blocks that cannot come by way of the spool are read as they are hashed.
static struct blocks next_in_order(const struct hashers *team, const struct checked_file *file) {
    uint64_t first = file->progress.hashed_blocks;
    if (file->copy || (team->is_finishing && !can_spool(file))) {
        return (struct blocks){first, MIN(first + STEP_BLOCKS, file->block_count)};
    }
    return checked_run(file, first, STEP_BLOCKS, true);
}

static bool hash_in_order(struct hasher *hasher, struct checked_file *file, struct blocks blocks) {
    struct running_digest digest = file->progress.digest;
    file->is_hashing = true;
    pthread_mutex_unlock(&file->all->lock);
    bool ok = checked_read_blocks(file, FOR_HASH, blocks, hasher->buffer, &hasher->error);
    digest_add(&digest, hasher->buffer, ok ? checked_bytes(file, blocks) : 0);
    pthread_mutex_lock(&file->all->lock);
    file->is_hashing = false;
    if (!ok) {
        return false;
    }
    if (blocks.end == file->block_count && !equals(digest_finish(digest).hex, file->hash)) {
        return checked_fail_damaged(file, &hasher->error);
    }
    file->progress.digest = digest;
    file->progress.hashed_blocks = blocks.end;
    ok = checked_save_progress(file, &hasher->error);
    pthread_cond_signal(&file->all->work_came);
    release(hasher, file, blocks);
    return ok;
}

static bool join_segments(struct hasher *hasher, struct checked_file *file) {
    pthread_mutex_unlock(&file->all->lock);
    struct digest digest;
    bool ok = segments_join(file, hasher->buffer, hasher->team->listener, &digest, &hasher->error);
    pthread_mutex_lock(&file->all->lock);
    if (!ok || !equals(digest.hex, file->xet_hash)) {
        return ok && checked_fail_damaged(file, &hasher->error);
    }
    file->progress.hashed_blocks = file->block_count;
    ok = checked_save_progress(file, &hasher->error);
    for (uint64_t segment = 0; segment < segment_count(file); segment++) {
        release(hasher, file, segment_blocks(file, segment));
    }
    return ok;
}

static bool hash_segment(struct hasher *hasher, struct checked_file *file, uint64_t segment) {
    file->segments[segment].is_taken = true;
    pthread_cond_signal(&file->all->work_came);
    pthread_mutex_unlock(&file->all->lock);
    bool ok = segment_hash(file, segment, hasher->buffer, &hasher->error);
    pthread_mutex_lock(&file->all->lock);
    if (ok) {
        release(hasher, file, segment_inside(file, segment));
    }
    return ok && (++file->hashed_segments < segment_count(file) || join_segments(hasher, file));
}

static uint64_t next_segment(const struct hashers *team, const struct checked_file *file) {
    bool takes_any = team->is_finishing && !can_spool(file);
    uint64_t segment = 0;
    for (; segment < segment_count(file); segment++) {
        struct blocks blocks = segment_blocks(file, segment);
        if (!file->segments[segment].is_taken &&
            (takes_any || file->segments[segment].recorded_count == blocks.end - blocks.first)) {
            break;
        }
    }
    return segment;
}

// Whether there was anything to hash.
static bool hash_some(struct hasher *hasher, struct checked_file *file) {
    if (!is_unfinished(file) || !file->may_have_work || file->is_hashing) {
        return false;
    }
    if (file->segments) {
        uint64_t segment = next_segment(hasher->team, file);
        if (segment < segment_count(file)) {
            hasher->has_failed = !hash_segment(hasher, file, segment);
            return true;
        }
    } else {
        struct blocks blocks = next_in_order(hasher->team, file);
        if (blocks.first < blocks.end) {
            hasher->has_failed = !hash_in_order(hasher, file, blocks);
            return true;
        }
    }
    file->may_have_work = false;
    return false;
}

// The first blocks that nobody has read or is reading. None are taken beyond a read that is
// under way, since the run is about to read those, nor far ahead of a SHA-256.
static struct blocks next_gap(struct checked_file *file) {
    file->next_gap = checked_run(file, file->next_gap, file->block_count, true).end;
    struct blocks gap = checked_run(file, file->next_gap, STEP_BLOCKS, false);
    for (const struct pending_read *pending = file->pending_reads; pending;
         pending = pending->next) {
        if (pending->blocks.end > gap.first) {
            gap.end = MAX(gap.first, MIN(gap.end, pending->blocks.first));
        }
    }
    bool is_far = gap.first > file->progress.hashed_blocks + BACKLOG_BLOCKS;
    return !file->segments && is_far ? (struct blocks){0} : gap;
}

// While the run goes on: the file that it has left alone for longest, if too much is waiting.
static struct checked_file *most_neglected(const struct hashers *team) {
    struct checked_file *oldest = NULL;
    uint64_t backlog = 0;
    for (size_t i = 0; i < team->count; i++) {
        struct checked_file *file = team->files[i];
        if (is_unfinished(file) && !file->copy && file->recorded_count > hashed_count(file)) {
            backlog += file->recorded_count - hashed_count(file);
            oldest = !oldest || file->last_use < oldest->last_use ? file : oldest;
        }
    }
    if (backlog <= BACKLOG_BLOCKS || oldest->may_have_work) {
        return NULL;
    }
    return team->fetching_count < (oldest->segments ? 1 : STREAMING_FETCHES) ? oldest : NULL;
}

// Whether there was anything to fetch. Accepts NULL.
static bool fetch_some(struct hasher *hasher, struct checked_file *file) {
    struct hashers *team = hasher->team;
    if (!file || !is_unfinished(file) || !can_spool(file)) {
        return false;
    }
    struct pending_read pending = {next_gap(file), FOR_SPOOL, NULL};
    if (pending.blocks.first == pending.blocks.end) {
        return false;
    }
    file->next_gap = pending.blocks.end;
    team->fetching_count++;
    checked_begin_read(file, &pending);
    pthread_cond_signal(&file->all->work_came);
    pthread_mutex_unlock(&file->all->lock);
    hasher->has_failed =
        !checked_read_blocks(file, FOR_SPOOL, pending.blocks, hasher->buffer, &hasher->error);
    pthread_mutex_lock(&file->all->lock);
    checked_end_read(file, &pending);
    team->fetching_count--;
    return true;
}

static void take_step(struct hasher *hasher) {
    struct hashers *team = hasher->team;
    bool has_worked = false;
    for (size_t i = 0; !has_worked && i < team->count; i++) {
        has_worked = hash_some(hasher, team->files[i]);
    }
    for (size_t i = 0; !has_worked && team->is_finishing && i < team->count; i++) {
        has_worked = fetch_some(hasher, team->files[i]);
    }
    if (!has_worked && (team->is_finishing || !fetch_some(hasher, most_neglected(team)))) {
        pthread_cond_wait(&team->all->work_came, &team->all->lock);
    }
}

static void *run_hasher(void *team) {
    struct hasher hasher = {.team = team, .buffer = malloc(STEP_BLOCKS * BLOCK_BYTES)};
    struct checked_files *all = hasher.team->all;
    hasher.has_failed = !hasher.buffer && !fail(&hasher.error, FAULT_SYSTEM, "out of memory");
    pthread_mutex_lock(&all->lock);
    while (!hasher.has_failed && !hasher.team->is_stopping && !all->has_failed) {
        take_step(&hasher);
        pthread_cond_broadcast(&all->read_ended);
    }
    if (hasher.has_failed && (!all->has_failed || hasher.error.spoils_work)) {
        all->has_failed = true;
        all->error = hasher.error;
    }
    pthread_mutex_unlock(&all->lock);
    free(hasher.buffer);
    return NULL;
}

static void add_threads(struct hashers *team, int count) {
    while (team->thread_count < count &&
           pthread_create(&team->threads[team->thread_count], NULL, run_hasher, team) == 0) {
        team->thread_count++;
    }
}

struct hashers *hashers_start(struct context *context, struct checked_file *const *files,
                              size_t count, bool keeps_unread) {
    struct hashers *team = arena_new(context->arena, struct hashers, 1);
    *team = (struct hashers){files[0]->all, context->listener, files,
                             count,         keeps_unread,      .thread_count = 0};
    for (size_t i = 0; i < count; i++) {
        files[i]->has_hashers = true;
    }
    add_threads(team, STREAMING_THREADS);
    return team;
}

static uint64_t blocks_left(const struct hashers *team) {
    uint64_t left = 0;
    for (size_t i = 0; i < team->count; i++) {
        const struct checked_file *file = team->files[i];
        left += is_unfinished(file) ? MAX(file->block_count - hashed_count(file), 1U) : 0;
    }
    return left;
}

static void wake_all(struct hashers *team) {
    for (size_t i = 0; i < team->count; i++) {
        team->files[i]->may_have_work = true;
    }
    pthread_cond_broadcast(&team->all->work_came);
}

// What a hasher can do also depends on the disk's free space, of which no read tells it.
static void wait_a_moment(struct hashers *team) {
    struct timespec end;
    clock_gettime(CLOCK_REALTIME, &end);
    end.tv_nsec += POLL_NANOSECONDS;
    end.tv_sec += end.tv_nsec / 1000000000L;
    end.tv_nsec %= 1000000000L;
    if (pthread_cond_timedwait(&team->all->read_ended, &team->all->lock, &end) != 0) {
        wake_all(team);
    }
}

bool hashers_finish(struct hashers *team, struct error *error) {
    struct checked_files *all = team->all;
    pthread_mutex_lock(&all->lock);
    team->is_finishing = true;
    wake_all(team);
    uint64_t total = blocks_left(team);
    add_threads(team, (int)MIN(total / STEP_BLOCKS + 1, (uint64_t)FINISHING_THREADS));
    bool is_long = total > 4 * BACKLOG_BLOCKS;
    struct meter meter = is_long ? task_begin(team->listener, "Checking") : (struct meter){0};
    bool ok = team->thread_count > 0 || fail(error, FAULT_SYSTEM, "cannot start a thread");
    for (uint64_t left = total; ok && left > 0 && !all->has_failed; left = blocks_left(team)) {
        meter_update(meter, (total - MIN(left, total)) * BLOCK_BYTES, total * BLOCK_BYTES);
        wait_a_moment(team);
        ok = keep_going(team->listener, error);
    }
    if (ok && all->has_failed) {
        *error = all->error;
        ok = false;
    }
    pthread_mutex_unlock(&all->lock);
    if (is_long) {
        task_end(team->listener);
    }
    return ok;
}

void hashers_stop(struct hashers *team) {
    if (!team) {
        return;
    }
    pthread_mutex_lock(&team->all->lock);
    team->is_stopping = true;
    pthread_cond_broadcast(&team->all->work_came);
    pthread_mutex_unlock(&team->all->lock);
    while (team->thread_count > 0) {
        pthread_join(team->threads[--team->thread_count], NULL);
    }
    for (size_t i = 0; i < team->count; i++) {
        team->files[i]->has_hashers = false;
    }
}
