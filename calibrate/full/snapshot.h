// What full calibration needs to go on after a kill: FIRST_FILE.activations. Only the release that
// wrote it reads it; any other starts the pass over. It is replaced whole, and holds in turn:
//
//   u64 sites that are done | u64 cut | their importance | each output's levels of shrinkage
//   for each replica: its weights, tables and states, each after a u64 that says if it is there
//   u64 checksum, which starts from the job's fingerprint
#pragma once

#include "calibrate/full/pass.h"

struct full_snapshot {
    struct full_pass *pass;
    const char *path;
    uint64_t fingerprint;
    double last_time; // when the pass began or was last saved
};

// Returns how many sites are done, or 0 if there is no sound snapshot.
size_t snapshot_peek(const struct full_snapshot *snapshot);
// After that, on a pass that has not begun.
bool snapshot_restore(const struct full_snapshot *snapshot, struct error *error);

// Saves, unless that would take too large a part of the time.
bool snapshot_offer(struct full_snapshot *snapshot, size_t done, struct error *error);

// As `end` in struct stages.
void snapshot_end(const struct full_snapshot *snapshot, bool will_resume, struct error *error);
