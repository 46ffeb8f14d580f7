// Hashes that say whether two runs make the same output: for resuming, and for joining parts.
#pragma once

#include "gguf/journal.h"
#include "gguf/output.h"

// A hash of all that decides an output's bytes: sources, arrangement, headers, importance, effort.
// Threads, devices and the other outputs of a run do not count.
struct fingerprint output_fingerprint(const struct model *model, const struct layout *layout,
                                      enum effort effort);

struct fingerprint fingerprint_with(struct fingerprint fingerprint, const char *more);

// The files of a set may be made by several runs, on several machines. Each file carries these two
// proofs, as METHOD:HASH, and files whose proofs have one method and two hashes do not belong
// together. Every proof is as long as this.
#define BLANK_PROOF "method:0123456789abcdef"

// Of each tensor's type, arrangement and importance.
const char *plan_proof(struct arena *arena, const struct plan *plan, enum effort effort);

// Of the weights: by their files' published hashes, or else by each tensor's first values. NULL if
// those cannot be read.
const char *source_proof(struct context *context, const struct model *model);
