// A kernel works on blocks of at least 32 values, but a block of F8_E4M3 is one value, and its
// rows may have any length. Such a type's kernel takes runs of 32 values, across the rows' ends.
// The CPU pads and handles what follows the last whole run of a task.
#pragma once

#include "core/backends/cpu/cpu.h"

// The type as its kernel sees it: itself, or a twin whose block is a run.
const struct type *type_in_runs(const struct type *type);

// Each does the ragged end of a task, if it has one, and returns the rest, which may be empty.
struct encode_task encode_ragged_end(const struct instruction_set *set,
                                     const struct encode_task *task);
struct decode_task decode_ragged_end(const struct instruction_set *set,
                                     const struct decode_task *task);
