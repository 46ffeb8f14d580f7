// What a forward pass needs to go on after a kill, without reading the earlier layers again:
// FIRST_FILE.activations. Only the release that wrote it reads it; any other starts the pass over.
//
//   each statistic, in the order in which they are finished: its means, then its counts
//   two slots, written in turn:  u64 stage | u64 checksum | the buffers that live into that stage
//
// The checksum starts from the job's fingerprint, and covers the finished statistics, the stage and
// the buffers. So nothing is synced, and a torn slot leaves the other one.
#pragma once

#include "calibrate/quick/pass.h"

struct snapshots;

// Touches no file yet.
struct snapshots *snapshots_plan(struct arena *arena, struct pass *pass,
                                 const struct stages *stages, const char *path,
                                 uint64_t fingerprint);

// Restores the latest sound snapshot, and returns the stage that follows it; 0 if there is none.
size_t snapshots_restore(struct snapshots *snapshots);

// Called before each stage begins. Saves only when enough of the source has been read since.
bool snapshots_offer(struct snapshots *snapshots, size_t stage, struct error *error);

// As `end` in struct stages.
void snapshots_end(struct snapshots *snapshots, bool will_resume, struct error *error);
