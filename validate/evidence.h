// What reading a tensor's numbers shows, chunk by chunk, and the findings that follow from it.
#pragma once

#include "core/tensors/difference.h"
#include "validate/checks.h"

// So many of a tensor's first values are kept, to tell afterwards whose they are.
#define HEAD_VALUES 256

// Bytes [start, end) of a tensor.
struct zero_run {
    uint64_t start;
    uint64_t end;
};

// Rows [first, end); empty while `end` is 0.
struct row_range {
    int64_t first;
    int64_t end;
};

void row_range_widen(struct row_range *range, struct row_range more);

struct evidence {
    int64_t rows;
    struct row_range not_finite;
    bool has_nonzero; // some value is not zero
    float largest;    // magnitude, if the values are floats
    struct zero_run *zero_runs;
    size_t zero_run_count;

    const struct tensor *source; // if it has one of the same shape
    bool source_is_not_finite;
    struct difference difference;
    struct row_range bad_stretches;
    double worst_stretch;
    bool rows_are_shuffled;
    float head[HEAD_VALUES];
    float source_head[HEAD_VALUES];
};

bool chunk_has_nonzero(const struct chunk *chunk);

// Calls `found` for each long run of zero bytes, and for those at the chunk's ends, which may be
// parts of long ones.
void find_zero_runs(const struct chunk *chunk, void (*found)(void *user, struct zero_run run),
                    void *user);

// Whether one of the first few rows is far nearer to another row of the source than to its own.
bool rows_look_shuffled(const float *values, const float *source, int64_t rows, int64_t columns);

// `evidence` has an entry for each of the model's tensors.
void judge_tensor(struct report *report, struct evidence *evidence, size_t index,
                  struct error_limits limits);

// Reports a tensor whose values are so small that its type loses most of them, if `sums` show that.
bool judge_flushing(struct report *report, const struct tensor *tensor, struct difference sums);
