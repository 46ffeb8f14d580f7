#include "calibrate/layers/products.h"

#include <ggml-impl.h>

#include "calibrate/quick/product.h"
#include "core/support/numbers.h"

// A tile of the result. Its vectors are packed once for all of its rows.
#define TILE_VECTORS 128
#define TILE_ROWS 1536

struct tile {
    int64_t first_vector;
    int64_t first_row;
    int64_t i2;
    int64_t i3;
};

static void compute_tile(const struct engine *engine, struct ggml_tensor *result, float sign,
                         struct tile tile, float *panels) {
    const struct ggml_tensor *weights = result->src[0];
    const struct ggml_tensor *input = result->src[1];
    int64_t count = MIN(result->ne[1] - tile.first_vector, (int64_t)TILE_VECTORS);
    int64_t rows = MIN(result->ne[0] - tile.first_row, (int64_t)TILE_ROWS);
    float *sums = panels + TILE_VECTORS * input->ne[0];
    const float *vectors[TILE_VECTORS];
    float *targets[TILE_VECTORS];
    float *results[TILE_VECTORS];
    for (int64_t index = 0; index < count; index++) {
        vectors[index] = vector_at(input, tile.first_vector + index, tile.i2, tile.i3);
        targets[index] =
            vector_at(result, tile.first_vector + index, tile.i2, tile.i3) + tile.first_row;
        results[index] = sign == 0 ? targets[index] : sums + index * TILE_ROWS;
    }
    product_pack(vectors, count, input->ne[0], panels);
    const float *first =
        vector_at(weights, tile.first_row, tile.i2 / (result->ne[2] / weights->ne[2]),
                  tile.i3 / (result->ne[3] / weights->ne[3]));
    device_multiply(engine->device, &(struct product_task){
                                        type_of((enum type_id)weights->type), first, weights->nb[1],
                                        rows, input->ne[0], panels, count, results, 0});
    for (int64_t index = 0; sign != 0 && index < count; index++) {
#pragma omp simd
        for (int64_t row = 0; row < rows; row++) {
            targets[index][row] += sign * results[index][row];
        }
    }
}

void product_compute(struct engine *engine, struct ggml_tensor *result, float sign, int thread,
                     int threads) {
    struct error ignored;
    size_t size = TILE_VECTORS * (result->src[1]->ne[0] + TILE_ROWS) * sizeof(float);
    float *panels = scratch_reserve(&engine->scratch[thread], size, &ignored);
    if (panels == NULL) {
        engine->lacks_scratch = true;
        return;
    }
    int64_t across = (result->ne[1] + TILE_VECTORS - 1) / TILE_VECTORS;
    int64_t down = (result->ne[0] + TILE_ROWS - 1) / TILE_ROWS;
    int64_t count = across * down * result->ne[2] * result->ne[3];
    for (int64_t index = thread; index < count; index += threads) {
        int64_t matrix = index / (across * down);
        struct tile tile = {index % across * TILE_VECTORS, index / across % down * TILE_ROWS,
                            matrix % result->ne[2], matrix / result->ne[2]};
        compute_tile(engine, result, sign, tile, panels);
    }
}

static void compute_node(struct ggml_tensor *node, int thread, int threads, void *engine) {
    product_compute(engine, node, 0, thread, threads);
}

void product_take_over(struct engine *engine, struct ggml_tensor *node) {
    if (node->op != GGML_OP_MUL_MAT || ggml_get_op_params_i32(node, 1) != GGML_HINT_NONE) {
        return;
    }
    const struct ggml_tensor *weights = node->src[0];
    if (type_of((enum type_id)weights->type)->kind == KIND_FLOAT &&
        weights->nb[0] == ggml_type_size(weights->type) && node->src[1]->type == GGML_TYPE_F32 &&
        node->src[1]->nb[0] == sizeof(float)) {
        struct ggml_custom_op_params parameters = {compute_node, GGML_N_TASKS_MAX, engine};
        node->op = GGML_OP_CUSTOM;
        ggml_set_op_params(node, &parameters, sizeof parameters);
    }
}
