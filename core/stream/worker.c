// What a stream's threads are given: their chunks, their memory and their number.
#include <inttypes.h>
#include <omp.h>
#include <pthread.h>
#include <stdlib.h>

#include "core/stream/stages.h"
#include "core/support/numbers.h"
#include "core/system/system.h"

bool chunk_fail_not_finite(const struct chunk *chunk, struct error *error) {
    return fail(error, FAULT_INPUT,
                "holds NaN or infinity in rows %" PRId64 " to %" PRId64
                "; the source is damaged, or overflowed when it was saved: download or save it "
                "again",
                chunk->first_row, chunk->first_row + chunk->rows - 1);
}

void *scratch_reserve(struct scratch *scratch, size_t size, struct error *error) {
    if (scratch->data == NULL || size > scratch->size) {
        free(scratch->data);
        scratch->size = round_up(size + 1, 64 << 10);
        scratch->data = aligned_alloc(64, scratch->size);
    }
    if (scratch->data == NULL) {
        error_set(error, FAULT_SYSTEM, "out of memory for %s more; try fewer --threads",
                  size_text(size).text);
    }
    return scratch->data;
}

void *worker_scratch(struct worker *worker, int slot, size_t size) {
    return scratch_reserve(&worker->scratch[slot], size, worker->error);
}

void worker_close(struct worker *worker) {
    if (worker->queue != NULL) {
        queue_close(worker->queue);
    }
    for (size_t slot = 0; slot < COUNT_OF(worker->scratch); slot++) {
        free(worker->scratch[slot].data);
    }
}

struct errand {
    bool (*work)(void *user, size_t stage, struct error *error);
    void *user;
    size_t stage;
    int threads;
    struct error *error;
};

static void *run_errand(void *user) {
    const struct errand *errand = user;
    omp_set_num_threads(errand->threads);
    return errand->work(errand->user, errand->stage, errand->error) ? user : NULL;
}

bool stage_run_alone(bool (*work)(void *user, size_t stage, struct error *error), void *user,
                     size_t stage, int threads, struct error *error) {
    struct errand errand = {work, user, stage, threads, error};
    pthread_t thread;
    void *result = NULL;
    if (pthread_create(&thread, NULL, run_errand, &errand) != 0) {
        return fail(error, FAULT_SYSTEM, "cannot start a thread; try fewer --threads");
    }
    pthread_join(thread, &result);
    return result != NULL;
}

// A container may see every processor and yet be allowed the time of only a few.
int stream_default_threads(void) {
    int allowed = system_processor_quota();
    return allowed > 0 ? MIN(allowed, omp_get_max_threads()) : omp_get_max_threads();
}
