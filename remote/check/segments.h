// Hashes a file in any order, by its Xet hash, so that little has to wait in the spool.
//
// A segment is cut into chunks as soon as all of it has been read, as though a chunk began at its
// start, and the list is kept in the ledger. Its first few chunks are then wrong, and its last is
// missing, so the blocks at both ends stay in the spool. When all segments are done, one walk
// through the file cuts the seams anew, each until it meets a cut of the next segment's list.
#pragma once

#include "remote/check/blocks.h"

// What a hasher reads at once, and the size of its buffer.
#define STEP_BLOCKS ((uint64_t)256)

uint64_t segment_count(const struct checked_file *file);
struct blocks segment_blocks(const struct checked_file *file, uint64_t segment);
// Those of them that the walk will not need.
struct blocks segment_inside(const struct checked_file *file, uint64_t segment);
// The ledger's room for the spool of a file, and for its lists, which follow it.
uint64_t segments_spool_bytes(const struct checked_file *file);

// Neither is called with the lock held.
bool segment_hash(struct checked_file *file, uint64_t segment, uint8_t *buffer,
                  struct error *error);
bool segments_join(struct checked_file *file, uint8_t *buffer, const struct listener *listener,
                   struct digest *digest, struct error *error);
