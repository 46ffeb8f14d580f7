// Error feedback: rounding weights so that a matrix's output, not each weight, stays near its own.
//
// A row with errors e adds e H e' to the output's squared error, where H is the Hessian of the
// inputs. An encoder sees only H's diagonal. But with H = U D U', that loss is the sum over columns
// of D times the square of (target - rounded), and a column's target depends only on the errors
// before it (core/tensors/factor.h). So a sweep that rounds each column to its target lets later
// columns make up for earlier errors. This is GPTQ, in the form that needs no inverse (LDLQ).
//
// A search for scales fits the very values that it is shown, and loses its gain when feedback then
// moves them. So the sweep takes whole sub-blocks, and searches each one's scale on its targets.
// That also suits the codebook types, which round 8 neighbours at once. An F16 that several
// sub-blocks have in common stays as the encoder chose it. Given H itself, a second sweep is block
// coordinate descent: each sub-block is rounded again against the errors of all the others, and
// changes only if the loss falls.
//
// Invariants:
// - The bytes depend on the task and the factor alone: not on the device, nor on how rows are cut.
// - With pivots, the sweep also measures the blocks that it was given, and a row keeps those unless
//   its loss has fallen.
// - Without pivots, as in a calibration file of version 1, all scales stay and columns go singly.
#pragma once

#include "core/backends/gpu.h"

// What one thread needs for feedback. Start it zeroed, and free `memory` at the end.
struct feedback_context {
    const struct instruction_set *set;
    struct gpu *gpu; // NULL to multiply on the CPU
    struct gpu_queue **gpu_queue;
    void *memory;
    size_t memory_size;
};

// The most rows that `feed_back` takes.
int64_t feedback_most_rows(const struct feedback_context *feedback, int64_t columns);

// Changes the blocks only if it succeeds.
bool feed_back(struct feedback_context *feedback, const struct encode_task *task,
               const struct factor *factor, struct error *error);
