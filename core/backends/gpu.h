// What CUDA, Vulkan and OpenCL have in common. A driver finds GPUs, compiles kernels and runs one
// job at a time on each of its queues; gpu.c turns tasks into jobs.
#pragma once

#include <pthread.h>

#include "core/backends/cpu/cpu.h"
#include "core/backends/gpu_launch.h"
#include "core/backends/job_limit.h"
#include "core/backends/sweep_launch.h"

// A queue has one buffer of this layout in pinned memory, and one on its GPU. Pinning is slow, so
// it is small: 16 queues together still fill the largest GPU.
enum {
    GPU_SOURCE_BYTES = 8 << 20,
    GPU_IMPORTANCE_BYTES = 256 << 10,
    GPU_RESULT_BYTES = 4 << 20,
    GPU_TABLE_BYTES = 16 << 10,
    GPU_SOURCE_AT = 0,
    GPU_IMPORTANCE_AT = GPU_SOURCE_AT + GPU_SOURCE_BYTES,
    GPU_RESULT_AT = GPU_IMPORTANCE_AT + GPU_IMPORTANCE_BYTES,
    GPU_TABLE_AT = GPU_RESULT_AT + GPU_RESULT_BYTES,
    GPU_BUFFER_BYTES = GPU_TABLE_AT + GPU_TABLE_BYTES,
};

enum direction {
    ENCODING,
    DECODING,
    SWEEPING, // one kernel serves all types; it is listed under SWEEP_TYPE
    DIRECTION_END
};
#define SWEEP_TYPE TYPE_IQ4_NL

// From least to most wanted.
enum gpu_class {
    GPU_SOFTWARE,
    GPU_INTEGRATED,
    GPU_DISCRETE
};

// A driver's own GPU holds this as its first member.
struct gpu {
    const struct gpu_driver *driver;
    const char *name;  // "cuda:0"
    const char *model; // "NVIDIA H100"
    enum gpu_class class;

    pthread_mutex_t lock; // for starting and failing
    bool is_started;
    atomic_bool has_failed; // for good; `failure` then says why
    struct error failure;
    struct kernel_slot {
        pthread_mutex_t lock;
        _Atomic(void *) kernel; // the driver's own
    } kernels[TYPE_ID_END][DIRECTION_END];
    struct job_limit encoding_limits[TYPE_ID_END][EFFORT_END]; // in values
    struct job_limit sweep_limit;                              // in products
};

struct gpu_list {
    struct gpu **items;
    size_t count;
    const char *unfit_model; // a device that was passed over, since it cannot run the kernels
};

// A driver's own queue holds this as its first member.
struct gpu_queue {
    struct gpu *gpu;
    uint8_t *buffer;
};

struct gpu_job {
    void *kernel;
    struct gpu_launch launch;
    size_t source_bytes;
    size_t importance_bytes; // may be 0
    size_t result_bytes;
    size_t table_bytes; // of the kernel's long_table, which only Vulkan reads here; may be 0
};

// One step of a sweep. It sends from the start of the queue's buffer to its workspace, runs the
// kernel, and fetches. Any of the three may be empty.
struct sweep_job {
    size_t at; // in the workspace
    size_t sent_bytes;
    size_t fetched_bytes;
    void *kernel;
    unsigned groups;
    struct sweep_launch launch;
};

static inline unsigned gpu_job_groups(const struct gpu_job *job) {
    return ((unsigned)job->launch.blocks + GPU_GROUP_THREADS - 1) / GPU_GROUP_THREADS;
}

// All but `find` are called on any thread.
struct gpu_driver {
    const char *name;
    // Loads the driver's library and calls `gpu_add` for each GPU. All that a GPU comes to hold is
    // released with the context's arena.
    bool (*find)(struct context *context, struct gpu_list *list);
    // Called once, before the functions below.
    bool (*start)(struct gpu *gpu, struct error *error);
    void *(*compile)(struct gpu *gpu, const struct type *type, enum direction direction,
                     struct error *error);
    struct gpu_queue *(*open_queue)(struct gpu *gpu, struct error *error);
    void (*close_queue)(struct gpu_queue *queue);
    // Sends the buffer's source and importance, runs the kernel, and waits for its result.
    bool (*run)(struct gpu_queue *queue, const struct gpu_job *job, struct error *error);
    // Waits for the job. The first one gives the queue its workspace, of SWEEP_WORDS.
    bool (*sweep)(struct gpu_queue *queue, const struct sweep_job *job, struct error *error);
};

extern const struct gpu_driver cuda_driver;
extern const struct gpu_driver vulkan_driver;
extern const struct gpu_driver opencl_driver;

// For drivers. Those that return a pointer return NULL on failure.
void gpu_add(struct arena *arena, struct gpu_list *list, struct gpu *gpu,
             const struct gpu_driver *driver, const char *model, enum gpu_class class);
void *gpu_open_library(struct context *context, const char *file_name);
void *gpu_find_function(void *library, const char *name, struct error *error);
// A driver's own queue, as zeros. The driver frees it.
void *gpu_new_queue(struct gpu *gpu, size_t size, struct error *error);
// A kernel's function, in CUDA and OpenCL.
const char *gpu_entry_name(enum direction direction);
// Passes a status of 0, and words any other. The last of `texts` is NULL.
struct gpu_status {
    int status;
    const char *text;
};
bool gpu_check_status(const struct gpu_status *texts, const char *function, int status,
                      struct error *error);

// Starts the GPU and compiles an encoder, which can take seconds, on a thread that the arena waits
// for when it is destroyed.
void gpu_prepare_in_background(struct arena *arena, struct gpu *gpu, const struct type *type);
// Whether the kernel is compiled, or the GPU has failed.
bool gpu_is_prepared(struct gpu *gpu, const struct type *type, enum direction direction);

// Prepares a kernel and returns it, and opens `*queue` if it is NULL. NULL on failure.
void *gpu_begin(struct gpu *gpu, struct gpu_queue **queue, const struct type *type,
                enum direction direction, struct error *error);
// Replaces `error` with the GPU's first failure, which may be this one. Returns false.
bool gpu_give_up(struct gpu *gpu, struct error *error);

// On a GPU, each block starts on a word.
static inline size_t gpu_block_bytes(const struct type *type) {
    return ((size_t)type->block_bytes + 3) / 4 * 4;
}

// The values of an encoder's first job. One core, which is about as slow as a GPU gets, does as
// many in a fraction of a second, whatever the type and effort.
#define GPU_SAFE_VALUES ((int64_t)1 << 18)

// The most values of the next job: it must fit a queue's buffer, and be short.
int64_t gpu_most_encoded(const struct gpu *gpu, const struct encode_task *task);
int64_t gpu_most_decoded(const struct type *type);

// Run a task of a KIND_QUANTIZED type that fits, opening `*queue` first if it is NULL. After one
// failure, every call for that GPU fails in the same words.
bool gpu_encode(struct gpu *gpu, struct gpu_queue **queue, const struct encode_task *task,
                struct error *error);
bool gpu_decode(struct gpu *gpu, struct gpu_queue **queue, const struct decode_task *task,
                struct error *error);
