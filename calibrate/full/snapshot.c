#include "calibrate/full/snapshot.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include "core/support/clock.h"
#include "core/support/numbers.h"
#include "core/support/path.h"

#define PIECE_BYTES (4 * MEBIBYTE)
// So much state is always saved. More is saved once the pass has run for a second for each part of
// this size, which keeps saving to a twentieth of the time on a disk of 500 MB/s.
#define SMALL_STATE_BYTES (64 * MEBIBYTE)
#define STATE_BYTES_PER_SECOND (24 * MEBIBYTE)

// One walk over the pass both writes a snapshot and reads it.
struct walk {
    FILE *file;
    bool writes;
    char *piece;
    struct error *error;
};

// The checksum goes by whole pieces of the file, so it is found by reading.
static uint64_t checksum_of(FILE *file, uint64_t size, uint64_t checksum, char *piece) {
    rewind(file);
    for (size_t count = 1; size > 0 && count > 0; size -= count) {
        count = fread(piece, 1, MIN(size, PIECE_BYTES), file);
        checksum = XXH3_64bits_withSeed(piece, count, checksum);
    }
    return checksum;
}

static bool walk_bytes(struct walk *walk, void *data, size_t size) {
    size_t count =
        walk->writes ? fwrite(data, 1, size, walk->file) : fread(data, 1, size, walk->file);
    return count == size || fail_errno(walk->error, walk->writes ? "cannot write" : "cannot read");
}

static bool walk_store(struct walk *walk, const struct store *store) {
    bool ok = true;
    for (uint64_t done = 0; ok && done < store->size; done += PIECE_BYTES) {
        size_t size = MIN(store->size - done, PIECE_BYTES);
        ok = (!walk->writes || store_read(store, done, size, walk->piece, walk->error)) &&
             walk_bytes(walk, walk->piece, size) &&
             (walk->writes || store_write(store, done, size, walk->piece, walk->error));
    }
    return ok;
}

static bool walk_weight(struct walk *walk, struct replica *replica, size_t index) {
    struct ggml_tensor *const *held = &replica->weights[index];
    uint64_t type = *held == NULL ? TYPE_ID_END : (uint64_t)(*held)->type;
    if (!walk_bytes(walk, &type, sizeof type) ||
        (!walk->writes && type < TYPE_ID_END &&
         !replica_hold(replica, &replica->cuts->model->tensors[index], type_of((enum type_id)type),
                       walk->error))) {
        return false;
    }
    return *held == NULL ||
           walk_store(walk, &(struct store){.size = ggml_nbytes(*held), .buffer = (*held)->buffer});
}

static bool walk_replica(struct walk *walk, struct replica *replica) {
    const struct cuts *cuts = replica->cuts;
    bool ok = true;
    for (size_t index = 0; ok && index < cuts->model->tensor_count; index++) {
        ok = walk_weight(walk, replica, index);
    }
    for (size_t index = 0; ok && index < cuts->lookup_count + cuts->graph->count; index++) {
        bool is_table = index < cuts->lookup_count;
        size_t position = index - cuts->lookup_count;
        const struct store *store = is_table ? &replica->tables[index] : &replica->states[position];
        uint64_t size = store->size;
        ok = walk_bytes(walk, &size, sizeof size) &&
             (walk->writes || size == 0 ||
              (is_table ? replica_hold_table(replica, index, walk->error)
                        : replica_hold_state(replica, position, false, walk->error))) &&
             walk_store(walk, store);
    }
    return ok;
}

static bool walk_pass(struct walk *walk, struct full_pass *pass, uint64_t done) {
    uint64_t cut = pass->source->cut;
    bool ok = walk_bytes(walk, &done, sizeof done) && walk_bytes(walk, &cut, sizeof cut);
    for (const struct site *site = pass->sites.items; ok && site < pass->sites.items + done;
         site++) {
        for (size_t index = 0; ok && index < site->product_count; index++) {
            const struct statistic *statistic = &site->products[index].statistic;
            size_t size = matrices_of(statistic->weight) * sizeof(float);
            ok = walk_bytes(walk, statistic->means, size * site_columns(site)) &&
                 walk_bytes(walk, statistic->counts, size);
        }
    }
    pass->source->cut = cut;
    ok = ok && walk_replica(walk, pass->source);
    for (struct full_output *output = pass->outputs;
         ok && output < pass->outputs + pass->output_count; output++) {
        ok = walk_bytes(walk, output->levels, pass->sites.count * sizeof *output->levels);
        if (ok && output->replica != NULL) {
            output->replica->cut = cut;
            ok = walk_replica(walk, output->replica);
        }
    }
    return ok;
}

size_t snapshot_peek(const struct full_snapshot *snapshot) {
    FILE *file = fopen(snapshot->path, "rbe");
    if (file == NULL) {
        return 0;
    }
    struct arena *arena = arena_create_scratch(snapshot->pass->arena);
    struct stat status;
    uint64_t done = 0;
    uint64_t stated = 0;
    bool is_sound =
        fstat(fileno(file), &status) == 0 && fread(&done, sizeof done, 1, file) == 1 &&
        fseeko(file, -(off_t)sizeof stated, SEEK_END) == 0 &&
        fread(&stated, sizeof stated, 1, file) == 1 &&
        stated == checksum_of(file, status.st_size - sizeof stated, snapshot->fingerprint,
                              arena_new(arena, char, PIECE_BYTES));
    arena_destroy(arena);
    fclose(file);
    return is_sound && done <= snapshot->pass->sites.count ? done : 0;
}

bool snapshot_restore(const struct full_snapshot *snapshot, struct error *error) {
    struct arena *arena = arena_create_scratch(snapshot->pass->arena);
    struct walk walk = {fopen(snapshot->path, "rbe"), false, arena_new(arena, char, PIECE_BYTES),
                        error};
    bool ok =
        walk.file != NULL ? walk_pass(&walk, snapshot->pass, 0) : fail_errno(error, "cannot open");
    if (walk.file != NULL) {
        fclose(walk.file);
    }
    arena_destroy(arena);
    return ok || fail_within(error, "%s", snapshot->path);
}

static bool save(const struct full_snapshot *snapshot, size_t done, struct error *error) {
    struct arena *arena = arena_create_scratch(snapshot->pass->arena);
    const char *path = arena_format(arena, "%s" PARTIAL_ENDING, snapshot->path);
    unlink(path);
    int descriptor = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    struct walk walk = {descriptor < 0 ? NULL : fdopen(descriptor, "w+"), true,
                        arena_new(arena, char, PIECE_BYTES), error};
    bool ok = (walk.file != NULL || fail_errno(error, "cannot create")) &&
              walk_pass(&walk, snapshot->pass, done) &&
              (fflush(walk.file) == 0 || fail_errno(error, "cannot write"));
    if (ok) {
        uint64_t checksum =
            checksum_of(walk.file, ftello(walk.file), snapshot->fingerprint, walk.piece);
        fseeko(walk.file, 0, SEEK_END);
        ok = walk_bytes(&walk, &checksum, sizeof checksum);
    }
    bool is_closed = walk.file != NULL && fclose(walk.file) == 0;
    ok = ok &&
         ((is_closed && rename(path, snapshot->path) == 0) || fail_errno(error, "cannot write"));
    if (!ok) {
        unlink(path);
    }
    arena_destroy(arena);
    return ok || fail_within(error, "%s", snapshot->path);
}

bool snapshot_offer(struct full_snapshot *snapshot, size_t done, struct error *error) {
    const struct full_pass *pass = snapshot->pass;
    uint64_t size = pass->sites.cuts->state_bytes[pass->source->cut] * pass->graph.chunk_count *
                    (1 + pass_replica_count(pass));
    double seconds = clock_seconds() - snapshot->last_time;
    if (size > SMALL_STATE_BYTES && (double)size > seconds * STATE_BYTES_PER_SECOND) {
        return true;
    }
    bool ok = save(snapshot, done, error);
    snapshot->last_time = clock_seconds();
    return ok;
}

void snapshot_end(const struct full_snapshot *snapshot, bool will_resume, struct error *error) {
    char partial[PATH_MAX];
    snprintf(partial, sizeof partial, "%s" PARTIAL_ENDING, snapshot->path);
    unlink(partial);
    if (!will_resume) {
        unlink(snapshot->path);
    } else if (access(snapshot->path, F_OK) == 0) {
        error_append(error, " Delete %s with them.", snapshot->path);
    }
}
