#include "calibrate/quick/snapshot.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>
#include <xxhash.h>

#include "core/support/numbers.h"

// A snapshot is due once this many weights were read, and this many for each of its own bytes.
#define LEAST_WEIGHTS_BETWEEN ((int64_t)1 << 24)
#define WEIGHTS_PER_BYTE 8

struct slot_header {
    uint64_t stage;
    uint64_t checksum;
};

// How far the statistics' part of the file is written, or read.
struct position {
    size_t step;
    uint64_t offset;
    uint64_t checksum;
};

struct snapshots {
    const struct pass *pass;
    const char *path;
    int descriptor; // -1 until there is a file
    uint64_t fingerprint;
    int64_t *weights_before; // by stage
    uint64_t slot_offsets[2];
    int next_slot;
    size_t saved_stage;
    struct position position;
};

// Reads or writes some bytes, and moves on past them.
static bool transfer(const struct snapshots *snapshots, bool writes, void *data, size_t size,
                     struct position *position) {
    for (size_t done = 0; done < size;) {
        char *rest = (char *)data + done;
        off_t offset = (off_t)(position->offset + done);
        ssize_t count = writes ? pwrite(snapshots->descriptor, rest, size - done, offset)
                               : pread(snapshots->descriptor, rest, size - done, offset);
        if (count <= 0) {
            return false;
        }
        done += (size_t)count;
    }
    position->offset += size;
    position->checksum = XXH3_64bits_withSeed(data, size, position->checksum);
    return true;
}

static size_t count_bytes(const struct statistic *statistic) {
    return matrices_of(statistic->weight) * sizeof(float);
}

static bool transfer_statistic(const struct snapshots *snapshots, bool writes,
                               const struct statistic *statistic, struct position *position) {
    size_t size = count_bytes(statistic);
    return transfer(snapshots, writes, statistic->means, size * statistic->weight->shape[0],
                    position) &&
           transfer(snapshots, writes, statistic->counts, size, position);
}

// A statistic that several steps add to is there once for each, as it stood at some later time. The
// last of them is read last.
static bool transfer_statistics(const struct snapshots *snapshots, bool writes, size_t stage,
                                struct position *position) {
    const struct pass *pass = snapshots->pass;
    for (; position->step < pass->schedule.first_step[stage]; position->step++) {
        const struct statistic *statistic = pass->statistics.of_step[position->step];
        if (statistic != NULL && !transfer_statistic(snapshots, writes, statistic, position)) {
            return false;
        }
    }
    return true;
}

static bool lives_into(const struct buffer *buffer, size_t stage) {
    return buffer->first_stage < stage && stage <= buffer->last_stage;
}

static uint64_t slot_bytes(const struct schedule *schedule, size_t stage) {
    uint64_t bytes = sizeof(struct slot_header);
    for (size_t index = 0; index < schedule->buffer_count; index++) {
        bytes += lives_into(schedule->buffers[index], stage) ? schedule->buffers[index]->size : 0;
    }
    return bytes;
}

// `*checksum` is that of the statistics before, and of the whole snapshot after.
static bool transfer_buffers(const struct snapshots *snapshots, bool writes, int slot, size_t stage,
                             uint64_t *checksum) {
    const struct schedule *schedule = &snapshots->pass->schedule;
    struct position position = {0, snapshots->slot_offsets[slot] + sizeof(struct slot_header),
                                *checksum + stage};
    for (size_t index = 0; index < schedule->buffer_count; index++) {
        const struct buffer *buffer = schedule->buffers[index];
        if (lives_into(buffer, stage) &&
            !transfer(snapshots, writes, buffer->data, buffer->size, &position)) {
            return false;
        }
    }
    *checksum = position.checksum;
    return true;
}

static void close_snapshots(void *resource) {
    struct snapshots *snapshots = resource;
    if (snapshots->descriptor >= 0) {
        close(snapshots->descriptor);
    }
}

struct snapshots *snapshots_plan(struct arena *arena, struct pass *pass,
                                 const struct stages *stages, const char *path,
                                 uint64_t fingerprint) {
    struct snapshots *snapshots = arena_new(arena, struct snapshots, 1);
    *snapshots = (struct snapshots){pass,
                                    path,
                                    -1,
                                    fingerprint,
                                    .weights_before = arena_new(arena, int64_t, stages->count + 1),
                                    .position.checksum = fingerprint};
    arena_defer(arena, close_snapshots, snapshots);
    for (size_t index = 0; index < stages->observation_count; index++) {
        const struct observation *seen = &stages->observations[index];
        snapshots->weights_before[seen->stage + 1] += seen->rows * seen->tensor->shape[0];
    }
    uint64_t largest_slot = 0;
    for (size_t stage = 0; stage < stages->count; stage++) {
        snapshots->weights_before[stage + 1] += snapshots->weights_before[stage];
        largest_slot = MAX(largest_slot, slot_bytes(&pass->schedule, stage));
    }
    for (size_t step = 0; step < pass->schedule.step_count; step++) {
        const struct statistic *statistic = pass->statistics.of_step[step];
        snapshots->slot_offsets[0] +=
            statistic == NULL ? 0 : count_bytes(statistic) * (statistic->weight->shape[0] + 1);
    }
    snapshots->slot_offsets[1] = snapshots->slot_offsets[0] + largest_slot;
    return snapshots;
}

static void clear_statistics(const struct pass *pass, size_t end_step) {
    for (size_t step = 0; step < end_step; step++) {
        const struct statistic *statistic = pass->statistics.of_step[step];
        if (statistic != NULL) {
            memset(statistic->means, 0, count_bytes(statistic) * statistic->weight->shape[0]);
            memset(statistic->counts, 0, count_bytes(statistic));
        }
    }
}

static bool restore_slot(struct snapshots *snapshots, int slot, struct slot_header header) {
    const struct schedule *schedule = &snapshots->pass->schedule;
    if (header.stage == 0 || header.stage >= schedule->stage_count) {
        return false;
    }
    struct position position = {.checksum = snapshots->fingerprint};
    bool is_read = transfer_statistics(snapshots, false, header.stage, &position);
    uint64_t checksum = position.checksum;
    if (!is_read || !transfer_buffers(snapshots, false, slot, header.stage, &checksum) ||
        checksum != header.checksum) {
        clear_statistics(snapshots->pass, schedule->first_step[header.stage]);
        return false;
    }
    snapshots->position = position;
    snapshots->saved_stage = header.stage;
    snapshots->next_slot = 1 - slot;
    return true;
}

size_t snapshots_restore(struct snapshots *snapshots) {
    // Only by now do the identities say which check of their hashes vouches for the sources.
    const struct model *model = snapshots->pass->model;
    for (size_t index = 0; index < model->source_count; index++) {
        struct text identity = text_of(model->sources[index]->identity);
        snapshots->fingerprint =
            XXH3_64bits_withSeed(identity.data, identity.size, snapshots->fingerprint);
    }
    snapshots->position.checksum = snapshots->fingerprint;
    snapshots->descriptor = open(snapshots->path, O_RDWR | O_CLOEXEC | O_NOFOLLOW);
    struct slot_header headers[2] = {0};
    for (int slot = 0; snapshots->descriptor >= 0 && slot < 2; slot++) {
        transfer(snapshots, false, &headers[slot], sizeof *headers,
                 &(struct position){.offset = snapshots->slot_offsets[slot]});
    }
    int latest = headers[1].stage > headers[0].stage;
    if (!restore_slot(snapshots, latest, headers[latest])) {
        restore_slot(snapshots, 1 - latest, headers[1 - latest]);
    }
    return snapshots->saved_stage;
}

static bool save(struct snapshots *snapshots, size_t stage) {
    if (snapshots->descriptor < 0) {
        snapshots->descriptor =
            open(snapshots->path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
    }
    int slot = snapshots->next_slot;
    if (snapshots->descriptor < 0 ||
        !transfer_statistics(snapshots, true, stage, &snapshots->position)) {
        return false;
    }
    struct slot_header header = {stage, snapshots->position.checksum};
    snapshots->saved_stage = stage;
    snapshots->next_slot = 1 - slot;
    return transfer_buffers(snapshots, true, slot, stage, &header.checksum) &&
           transfer(snapshots, true, &header, sizeof header,
                    &(struct position){.offset = snapshots->slot_offsets[slot]});
}

bool snapshots_offer(struct snapshots *snapshots, size_t stage, struct error *error) {
    int64_t weights =
        snapshots->weights_before[stage] - snapshots->weights_before[snapshots->saved_stage];
    if (weights < LEAST_WEIGHTS_BETWEEN ||
        (uint64_t)weights < WEIGHTS_PER_BYTE * slot_bytes(&snapshots->pass->schedule, stage) ||
        save(snapshots, stage)) {
        return true;
    }
    error_set_errno(error, "%s: cannot write", snapshots->path);
    error_append(error, "; free some space, or write elsewhere");
    error->fault = FAULT_SYSTEM;
    return false;
}

void snapshots_end(struct snapshots *snapshots, bool will_resume, struct error *error) {
    if (snapshots->descriptor >= 0 && will_resume) {
        error_append(error, " Delete %s with them.", snapshots->path);
    } else if (snapshots->descriptor >= 0) {
        unlink(snapshots->path);
    }
}
