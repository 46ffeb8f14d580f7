#include "calibrate/full/pass.h"

#include <float.h>
#include <inttypes.h>
#include <omp.h>
#include <stdlib.h>

#include "core/support/numbers.h"

// One chunk in so many is held back, up to the most.
#define CHUNKS_PER_HELD 16
#define MOST_HELD_CHUNKS 4
// A GPU takes as long to add a product to the sums as to compute one of 1,000 vectors.
#define GPU_BATCH_VECTORS 4096
#define CPU_BATCH_VECTORS 512

bool pass_in_parallel(struct full_pass *pass, int64_t count,
                      bool (*task)(const void *user, struct worker *worker, int64_t index),
                      const void *user, struct error *error) {
    atomic_bool has_failed = false;
#pragma omp parallel for schedule(dynamic) num_threads(pass->engine->threads)
    for (int64_t index = 0; index < count; index++) {
        struct worker *worker = &pass->workers[omp_get_thread_num()];
        if (!has_failed &&
            !(keep_going(pass->listener, worker->error) && task(user, worker, index)) &&
            !atomic_exchange(&has_failed, true)) {
            *error = *worker->error;
        }
    }
    return !has_failed;
}

size_t pass_replica_count(const struct full_pass *pass) {
    size_t count = 0;
    for (size_t index = 0; index < pass->output_count; index++) {
        count += pass->outputs[index].replica != NULL;
    }
    return count;
}

void pass_close_weights(struct full_pass *pass) {
    for (struct store *store = pass->weights; store->size > 0; store++) {
        store_close(store);
    }
}

int64_t pass_held_chunks(const struct full_pass *pass) {
    int64_t count = pass->graph.chunk_count;
    return MIN(MAX(count / CHUNKS_PER_HELD, (int64_t)(count > 1)), (int64_t)MOST_HELD_CHUNKS);
}

bool pass_holds_back(const struct full_pass *pass, int64_t chunk) {
    int64_t held = pass_held_chunks(pass);
    int64_t period = pass->graph.chunk_count / MAX(held, (int64_t)1);
    return chunk / period < held && chunk % period == period / 2;
}

bool pass_encodes(const struct full_output *output, const struct tensor *weight) {
    const struct planned_tensor *planned = output->planned[weight - output->model->tensors];
    return planned != NULL && planned->importance != NULL &&
           planned->type != tensor_exact_type(weight);
}

struct moments_shape pass_moments_shape(const struct full_pass *pass, const struct site *site,
                                        bool has_replica) {
    int64_t columns = site_columns(site);
    int64_t chunks = pass->graph.chunk_count - pass_held_chunks(pass);
    double vectors = (double)(chunks * ggml_nrows(site->products->node));
    if (site->routes != NULL) {
        vectors /= (double)site->products->weight->shape[2];
    }
    struct moments_shape shape = {
        .columns = columns,
        .has_hessian = pass->has_feedback && factor_fits(columns) &&
                       vectors >= HESSIAN_VECTORS_PER_COLUMN * (double)columns,
        .batch_vectors =
            pass->engine != NULL && pass->engine->is_gpu ? GPU_BATCH_VECTORS : CPU_BATCH_VECTORS,
    };
    shape.has_drift = shape.has_hessian && has_replica && site->is_plain && site->routes == NULL &&
                      vectors >= AIM_VECTORS_PER_COLUMN * (double)columns;
    shape.residual_rows = shape.has_drift && site->residual != NULL ? site->residual->ne[0] : 0;
    return shape;
}

bool pass_set_importance(const struct site *site, const struct moments *moments, int64_t expert,
                         const float *prior, struct error *error) {
    int64_t columns = site_columns(site);
    for (size_t index = 0; index < site->product_count; index++) {
        const struct statistic *statistic = &site->products[index].statistic;
        int64_t end = site->routes != NULL ? expert + 1 : matrices_of(statistic->weight);
        for (int64_t matrix = expert; matrix < end; matrix++) {
            if (!means_of_sums(moments->all_squares, (double)moments->all_count, prior, columns,
                               statistic->means + matrix * columns, &statistic->counts[matrix])) {
                return fail_activation(statistic->weight, error);
            }
        }
    }
    return true;
}

bool pass_show_progress(const struct full_pass *pass, const struct site *site, int64_t chunks,
                        double fraction, struct error *error) {
    char status[128];
    snprintf(status, sizeof status,
             "layer %" PRId64 " of %" PRId64 ", %" PRId64 " of %" PRId64 " tokens",
             MAX(site->layer, (int64_t)0) + 1,
             MAX(pass->sites.items[pass->sites.count - 1].layer, (int64_t)0) + 1,
             chunks * pass->graph.token_count, pass->graph.chunk_count * pass->graph.token_count);
    meter_describe(pass->meter, status);
    meter_update(pass->meter, pass->done_values + (uint64_t)(fraction * (double)site_values(site)),
                 pass->all_values);
    return keep_going(pass->listener, error);
}
