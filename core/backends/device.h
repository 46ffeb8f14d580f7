// Devices run the kernels. Every device gives the same bytes for the same task.
#pragma once

#include "core/support/context.h"
#include "core/tensors/factor.h"
#include "core/tensors/types.h"

// How long an encoder searches. Each effort gives its own bytes.
enum effort {
    EFFORT_QUICKEST, // plain rounding
    EFFORT_DEFAULT,
    EFFORT_BEST,
    EFFORT_END
};

static inline const char *effort_name(enum effort effort) {
    return (const char *[EFFORT_END]){"quickest", "default", "best"}[effort];
}

// Encodes rows of finite values, none beyond the type's `largest_value`. No pointer needs to be
// aligned beyond its element.
struct encode_task {
    const struct type *source_type; // KIND_FLOAT
    const void *source;             // [rows][columns]
    int64_t rows;
    int64_t columns;         // a whole number of blocks
    const float *importance; // [columns], finite and not negative, of any scale; or NULL
    enum effort effort;
    const struct type *type; // KIND_FLOAT or KIND_QUANTIZED
    void *blocks;            // out: type_bytes(type, rows * columns)
};

// Decodes any bytes at all, to the floats that ggml gives.
struct decode_task {
    const struct type *type; // KIND_FLOAT or KIND_QUANTIZED
    const void *blocks;
    int64_t count; // values; a whole number of blocks
    float *values; // out
};

// What "auto" chooses by.
struct workload {
    int64_t values[TYPE_ID_END]; // how many will be encoded to each type
    int threads;
    double feedback_products; // rows * columns * columns / 2, over all that takes feedback
};

struct device;

// Opens auto, cpu[:sse2|avx2|avx512|neon], cuda[:N], vulkan[:N] or opencl[:N]. A malformed name is
// FAULT_USAGE and a missing device FAULT_SYSTEM. "auto" takes the fastest for `workload` (NULL: a
// light one), never a GPU that the CPU emulates, and moves to the CPU with a notice if its GPU
// fails later. The device closes with the context's arena.
struct device *device_open(struct context *context, const char *name,
                           const struct workload *workload);

// The names of all devices on this machine, the CPU's instruction sets first.
size_t device_list(struct context *context, const char ***names);

// "cuda:0 (NVIDIA H100)".
const char *device_description(const struct device *device);

// About how many values a task should hold to run at full speed.
int64_t device_task_values(const struct device *device);

// One thread's way to a device. Its calls return when the task is done, so copies and kernels
// overlap when several threads each use a queue of their own. Tasks may be of any size.
struct queue;

// Safe on many threads.
struct queue *queue_open(struct device *device, struct error *error);
void queue_close(struct queue *queue);
bool queue_encode(struct queue *queue, const struct encode_task *task, struct error *error);
bool queue_decode(struct queue *queue, const struct decode_task *task, struct error *error);

// Error feedback (feedback.h). Takes a task that has been encoded, and rounds its values again so
// that later columns make up for the errors of earlier ones. Each task reads the whole factor, so
// it should hold about FEEDBACK_TASK_ROWS.
#define FEEDBACK_TASK_ROWS 256
bool queue_feed_back(struct queue *queue, const struct encode_task *task,
                     const struct factor *factor, struct error *error);

// Products of a matrix with a few vectors, on the CPU. Weights are rounded to 11 significant bits,
// which F16 and BF16 have, and vectors to 13. So each term is exact, with fused arithmetic or
// without, and every instruction set gives the same sums.
#define PRODUCT_PANEL 16
struct product_task {
    const struct type *weight_type; // KIND_FLOAT
    const void *weights;
    size_t row_bytes; // from one row to the next
    int64_t rows;
    int64_t columns;
    const float *panels; // the vectors, from product_pack
    int64_t count;
    float *const *results; // for each vector
    int64_t first_result;  // where in each the first row's goes
};
// `panels` is aligned to 64, with room for `count` vectors rounded up to a whole PRODUCT_PANEL.
void product_pack(const float *const *vectors, int64_t count, int64_t columns, float *panels);
void device_multiply(const struct device *device, const struct product_task *task);

// Small jobs on the calling thread, with the CPU's best instruction set. They cannot fail.
void cpu_encode(const struct encode_task *task);
void cpu_decode(const struct decode_task *task);

// The largest magnitude among values of a KIND_FLOAT type; NaN if any is NaN.
float cpu_largest_magnitude(const struct type *type, const void *values, int64_t count);

// Sums in single precision, whose last bits differ between processors. `source_type` is
// KIND_FLOAT. Without `weights`, each is 1.
struct squares {
    float error; // of values - source
    float source;
    float weight;
};
struct squares cpu_sum_squares(const float *values, const struct type *source_type,
                               const void *source, const float *weights, int64_t count);

// Whether every value that the blocks of a KIND_QUANTIZED type decode to is finite.
bool cpu_blocks_are_finite(const struct type *type, const void *blocks, int64_t count);
