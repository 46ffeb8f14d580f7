#include "calibrate/full/rounding.h"

#include <math.h>

#include "calibrate/full/record.h"
#include "core/support/numbers.h"

#define GPU_BATCH_VALUES ((int64_t)1 << 26)
#define CPU_BATCH_VALUES ((int64_t)1 << 23)
// Rows are read, written and decoded in pieces of about this many values.
#define PIECE_VALUES ((int64_t)1 << 19)
#define TASK_ROW_MULTIPLE 32

// Some rows of a batch, cut into pieces for the threads.
struct batch {
    const struct rounder *rounder;
    const struct rounding *rounding;
    size_t product;
    int64_t first_row;
    int64_t rows;
    int64_t step;
    int64_t piece_rows;
    const struct factor *factor;
};

static int64_t batch_rows(const struct full_pass *pass, const struct site *site) {
    int64_t most = 0;
    for (size_t index = 0; index < site->product_count; index++) {
        const struct tensor *weight = site->products[index].weight;
        most = MAX(most, site->routes != NULL ? weight->shape[1] : tensor_rows(weight));
    }
    int64_t values = pass->engine->is_gpu ? GPU_BATCH_VALUES : CPU_BATCH_VALUES;
    int64_t rows = MAX(values / site_columns(site), (int64_t)pass->engine->threads * 128);
    return MAX(MIN(rows, most), (int64_t)2 * SEARCH_ROWS);
}

uint64_t rounder_bytes(const struct full_pass *pass, const struct site *site,
                       struct moments_shape shape) {
    int copies = (pass->engine->is_gpu ? 0 : 4) + (shape.has_drift ? 2 : 0);
    return copies * batch_rows(pass, site) * shape.columns * sizeof(float) +
           (shape.has_hessian ? factoring_memory(shape.columns, pass->engine->is_gpu) : 0);
}

struct rounder *rounder_new(struct arena *arena, struct full_pass *pass, const struct site *site,
                            const struct moments *moments) {
    struct moments_shape shape = moments->shape;
    int64_t rows = batch_rows(pass, site);
    struct rounder *rounder = arena_new(arena, struct rounder, 1);
    *rounder = (struct rounder){
        .pass = pass,
        .site = site,
        .moments = moments,
        .factoring =
            shape.has_hessian ? factoring_new(arena, moments, pass->engine->threads) : NULL,
        .batch_rows = rows,
        .source = arena_new(arena, float, rows *shape.columns),
        .values = arena_new(arena, float, rows *shape.columns),
        .blocks = arena_new(arena, float, rows *shape.columns),
        .work = matrix_new(arena, pass->algebra, 2 * (shape.has_drift ? rows : SEARCH_ROWS),
                           shape.columns),
    };
    return rounder;
}

static bool for_each_piece(struct batch batch,
                           bool (*task)(const void *batch, struct worker *worker, int64_t index),
                           struct error *error) {
    if (batch.piece_rows == 0) {
        batch.piece_rows = PIECE_VALUES / site_columns(batch.rounder->site) + 1;
    }
    return pass_in_parallel(batch.rounder->pass,
                            (batch.rows + batch.piece_rows - 1) / batch.piece_rows, task, &batch,
                            error);
}

// The piece as the source has it. `*start` counts the batch's values before it.
static struct chunk piece_at(const struct batch *batch, int64_t index, int64_t *start) {
    const struct tensor *weight = batch->rounder->site->products[batch->product].weight;
    const struct type *type = tensor_exact_type(weight);
    int64_t first = index * batch->piece_rows;
    *start = first * weight->shape[0];
    return (struct chunk){weight, batch->first_row + first * batch->step,
                          MIN(batch->piece_rows, batch->rows - first), type,
                          (char *)batch->rounder->source + type_bytes(type, *start)};
}

static bool read_piece(const void *user, struct worker *worker, int64_t index) {
    const struct batch *batch = user;
    int64_t start = 0;
    struct chunk piece = piece_at(batch, index, &start);
    int64_t columns = piece.tensor->shape[0];
    size_t row_bytes = type_bytes(piece.type, columns);
    if (!store_read(&batch->rounder->pass->weights[batch->product], piece.first_row * row_bytes,
                    piece.rows * row_bytes, (void *)piece.data, worker->error)) {
        return false;
    }
    cpu_decode(&(struct decode_task){piece.type, piece.data, piece.rows * columns,
                                     batch->rounder->values + start});
    return true;
}

bool rounder_read(const struct rounder *rounder, size_t product, int64_t first_row, int64_t rows,
                  int64_t step, struct error *error) {
    struct batch batch = {rounder, NULL, product, first_row, rows, step, .piece_rows = step > 1};
    return for_each_piece(batch, read_piece, error);
}

static bool encode_piece(const void *user, struct worker *worker, int64_t index) {
    const struct batch *batch = user;
    const struct rounder *rounder = batch->rounder;
    const struct type *type = planned_of(rounder, batch->rounding)->type;
    int64_t start = 0;
    struct chunk piece = piece_at(batch, index, &start);
    int64_t columns = piece.tensor->shape[0];
    // An encoder needs values within its reach. If the source's are not, the writer refuses them.
    float *values = rounder->values + start;
    float limit = type->largest_value;
    if (!(cpu_largest_magnitude(type_of(TYPE_F32), values, piece.rows * columns) <= limit)) {
        for (int64_t at = 0; at < piece.rows * columns; at++) {
            values[at] = fminf(fmaxf(values[at], -limit), limit);
        }
    }
    struct encode_task task = {
        .source_type = type_of(TYPE_F32),
        .source = values,
        .rows = piece.rows,
        .columns = columns,
        .importance = importance_of(rounder, batch->rounding),
        .effort = rounder->pass->effort,
        .type = type,
        .blocks = (char *)rounder->blocks + type_bytes(type, start),
    };
    return queue_encode(worker->queue, &task, worker->error) &&
           (batch->factor == NULL ||
            queue_feed_back(worker->queue, &task, batch->factor, worker->error));
}

bool rounder_encode(const struct rounder *rounder, const struct rounding *rounding, int64_t rows,
                    const struct factor *factor, struct error *error) {
    const struct engine *engine = rounder->pass->engine;
    // Each task of feedback reads the whole factor, and a GPU must be sent it too. But the CPU
    // does all rounding, so every thread should have a task.
    int64_t even = (int64_t)round_up((rows - 1) / engine->threads + 1, TASK_ROW_MULTIPLE);
    int64_t piece_rows = engine->is_gpu ? MAX(even, (int64_t)FEEDBACK_TASK_ROWS / 4)
                                        : MIN(even, (int64_t)FEEDBACK_TASK_ROWS);
    struct batch batch = {rounder, rounding, rounding->product, 0, rows, 1, piece_rows, factor};
    return for_each_piece(batch, encode_piece, error);
}

static bool write_piece(const void *user, struct worker *worker, int64_t index) {
    const struct batch *batch = user;
    const struct rounding *rounding = batch->rounding;
    const struct full_output *output = rounding->output;
    int64_t start = 0;
    struct chunk piece = piece_at(batch, index, &start);
    struct chunk written = piece;
    bool is_encoded = pass_encodes(output, piece.tensor);
    if (is_encoded) {
        written.type = planned_of(batch->rounder, rounding)->type;
        written.data = (char *)batch->rounder->blocks + type_bytes(written.type, start);
    }
    if (!row_writer_put(batch->rounder->pass->writer, output->number, worker, &piece,
                        is_encoded ? written.data : NULL)) {
        return fail_within(worker->error, "tensor %s", piece.tensor->name);
    }
    int64_t columns = piece.tensor->shape[0];
    if (rounding->decoded != NULL) {
        float *values = rounding->decoded + (piece.first_row - rounding->first_row) * columns;
        cpu_decode(&(struct decode_task){written.type, written.data, piece.rows * columns, values});
    }
    return output->replica == NULL ||
           output->replica->weights[piece.tensor - output->model->tensors] == NULL ||
           replica_set_rows(output->replica, worker, &written);
}

bool rounder_write(const struct rounder *rounder, const struct rounding *rounding,
                   struct method method, struct error *error) {
    bool encodes =
        pass_encodes(rounding->output, rounder->site->products[rounding->product].weight);
    const struct factor *factor = method.has_feedback ? &rounder->factoring->factor : NULL;
    if (rounder->pass->record != NULL) {
        return record_factor(rounder->pass->record, rounder->site,
                             rounding->first_row / rounding->rows, factor, error);
    }
    bool ok = true;
    for (int64_t done = 0; ok && done < rounding->rows; done += rounder->batch_rows) {
        int64_t first = rounding->first_row + done;
        int64_t rows = MIN(rounding->rows - done, rounder->batch_rows);
        ok = rounder_read(rounder, rounding->product, first, rows, 1, error);
        if (ok && method.aims) {
            struct matrix residual = rounder->moments->residual;
            factoring_aim(rounder->factoring, rounder->values, rows,
                          matrix_rows(residual, first, MIN(rows, residual.rows)), rounder->work);
        }
        struct batch batch = {rounder, rounding, rounding->product, first, rows, .step = 1};
        ok = ok && algebra_check(rounder->pass->algebra, error) &&
             (!encodes || rounder_encode(rounder, rounding, rows, factor, error)) &&
             for_each_piece(batch, write_piece, error);
    }
    return ok;
}
