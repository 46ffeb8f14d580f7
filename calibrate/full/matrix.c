#include "calibrate/full/matrix.h"

#include <omp.h>

#include "calibrate/layers/products.h"
#include "core/support/numbers.h"

// ggml cannot add a product to its result, so on a GPU it passes through this many floats.
#define PRODUCT_VALUES ((int64_t)1 << 25)
#define MOST_TENSORS 16
// Where products are in F16, each operand is scaled in parts of at most this size.
#define SCALED_VALUES ((int64_t)1 << 24)
#define SCALED_ROWS 4096
// A scaled row's length: half of F16's range. The floor is for a row whose squares are all 0.
#define SCALED_LENGTH 0x1p15F
#define LEAST_SCALE 1e-20F

// Some rows of an operand, each divided by its scale.
struct scaled {
    struct matrix rows;
    struct matrix scales; // one column
};

struct algebra {
    struct engine *engine;
    enum ggml_status status;
    struct ggml_context *context; // of one operation
    struct matrix product;
    struct scaled left;
    struct scaled right;
    ggml_backend_buffer_t mirrors[MIRROR_END];
};

static void release(void *resource) {
    struct algebra *algebra = resource;
    ggml_free(algebra->context);
    for (int mirror = 0; mirror < MIRROR_END; mirror++) {
        ggml_backend_buffer_free(algebra->mirrors[mirror]);
    }
}

static struct scaled scaled_new(struct arena *arena, struct algebra *algebra) {
    return (struct scaled){matrix_new(arena, algebra, 1, SCALED_VALUES),
                           matrix_new(arena, algebra, SCALED_ROWS, 1)};
}

struct algebra *algebra_open(struct arena *arena, struct engine *engine) {
    struct algebra *algebra = arena_new(arena, struct algebra, 1);
    size_t size =
        MOST_TENSORS * ggml_tensor_overhead() + ggml_graph_overhead_custom(MOST_TENSORS, false);
    algebra->engine = engine;
    algebra->context = ggml_init((struct ggml_init_params){size, NULL, true});
    arena_defer(arena, release, algebra);
    if (engine->is_gpu) {
        algebra->product = matrix_new(arena, algebra, 1, PRODUCT_VALUES);
    }
    if (engine->multiplies_in_f16) {
        algebra->left = scaled_new(arena, algebra);
        algebra->right = scaled_new(arena, algebra);
    }
    return algebra;
}

bool algebra_check(struct algebra *algebra, struct error *error) {
    return engine_check(algebra->engine, algebra->status, error);
}

static bool can_work_on(const struct algebra *algebra, struct matrix matrix) {
    return algebra->status == GGML_STATUS_SUCCESS && matrix.rows > 0 && matrix.columns > 0;
}

static void free_buffer(void *buffer) {
    ggml_backend_buffer_free(buffer);
}

struct matrix matrix_new(struct arena *arena, struct algebra *algebra, int64_t rows,
                         int64_t columns) {
    ggml_backend_buffer_t buffer =
        ggml_backend_alloc_buffer(algebra->engine->backend, (rows * columns + 1) * sizeof(float));
    algebra->status = buffer == NULL ? GGML_STATUS_ALLOC_FAILED : algebra->status;
    arena_defer(arena, free_buffer, buffer);
    return (struct matrix){buffer, 0, rows, columns, columns};
}

struct matrix matrix_of_tensor(const struct ggml_tensor *tensor) {
    size_t offset = (char *)tensor->data - (char *)ggml_backend_buffer_get_base(tensor->buffer);
    return (struct matrix){tensor->buffer, offset, ggml_nrows(tensor), tensor->ne[0],
                           tensor->ne[0]};
}

struct matrix matrix_shaped(struct matrix matrix, int64_t rows, int64_t columns) {
    return (struct matrix){matrix.buffer, matrix.offset, rows, columns, columns};
}

struct matrix matrix_rows(struct matrix matrix, int64_t first, int64_t count) {
    matrix.offset += first * matrix.stride * sizeof(float);
    matrix.rows = count;
    return matrix;
}

struct matrix matrix_columns(struct matrix matrix, int64_t first, int64_t count) {
    matrix.offset += first * sizeof(float);
    matrix.columns = count;
    return matrix;
}

static struct ggml_tensor as_tensor(struct matrix matrix) {
    struct ggml_tensor tensor = tensor_in(matrix.buffer, matrix.offset, GGML_TYPE_F32,
                                          (int64_t[]){matrix.stride, matrix.rows, 1, 1});
    tensor.ne[0] = matrix.columns;
    return tensor;
}

static struct ggml_tensor *placed(struct ggml_tensor *node, struct matrix place) {
    node->buffer = place.buffer;
    node->data = as_tensor(place).data;
    return node;
}

// Computes `node`, whose sources have their memory, into `result`; then forgets the operation.
static void compute(struct algebra *algebra, struct ggml_tensor *node, struct matrix result) {
    placed(node, result);
    struct ggml_cgraph *graph = ggml_new_graph_custom(algebra->context, MOST_TENSORS, false);
    ggml_build_forward_expand(graph, node);
    algebra->status = ggml_backend_graph_compute(algebra->engine->backend, graph);
    ggml_reset(algebra->context);
}

void matrix_update(struct algebra *algebra, struct matrix result, enum update update,
                   struct matrix source) {
    if (can_work_on(algebra, result)) {
        struct ggml_context *context = algebra->context;
        struct ggml_tensor to = as_tensor(result);
        struct ggml_tensor from = as_tensor(source);
        compute(algebra,
                update == UPDATE_SET   ? ggml_cpy(context, &from, &to)
                : update == UPDATE_ADD ? ggml_add_inplace(context, &to, &from)
                                       : ggml_sub_inplace(context, &to, &from),
                result);
    }
}

// ggml's copy walks down whole columns, and misses the cache at every step.
static void transpose_on_cpu(struct matrix result, struct matrix source) {
    enum {
        SIDE = 16
    };
    const float *from = as_tensor(source).data;
    float *to = as_tensor(result).data;
#pragma omp parallel for
    for (int64_t top = 0; top < result.rows; top += SIDE) {
        int64_t bottom = MIN(top + SIDE, result.rows);
        for (int64_t left = 0; left < result.columns; left += SIDE) {
            int64_t right = MIN(left + SIDE, result.columns);
            for (int64_t row = top; row < bottom; row++) {
                for (int64_t column = left; column < right; column++) {
                    to[row * result.stride + column] = from[column * source.stride + row];
                }
            }
        }
    }
}

void matrix_transpose(struct algebra *algebra, struct matrix result, struct matrix source) {
    if (!can_work_on(algebra, result)) {
        return;
    }
    if (!algebra->engine->is_gpu) {
        transpose_on_cpu(result, source);
        return;
    }
    struct ggml_tensor to = as_tensor(result);
    struct ggml_tensor from = as_tensor(source);
    struct ggml_tensor *transposed = ggml_transpose(algebra->context, &from);
    transposed->buffer = from.buffer;
    compute(algebra, ggml_cpy(algebra->context, transposed, &to), result);
}

static void multiply_on_gpu(struct algebra *algebra, struct matrix result, enum update update,
                            struct matrix left, struct matrix right) {
    struct ggml_tensor weights = as_tensor(right);
    int64_t most_rows = PRODUCT_VALUES / result.columns / 128 * 128;
    for (int64_t first = 0; first < result.rows && can_work_on(algebra, result);
         first += most_rows) {
        int64_t rows = MIN(most_rows, result.rows - first);
        struct ggml_tensor vectors = as_tensor(matrix_rows(left, first, rows));
        struct ggml_tensor *node = ggml_mul_mat(algebra->context, &weights, &vectors);
        ggml_prec_set_acc(node, GGML_PREC_F32);
        struct matrix product = matrix_shaped(algebra->product, rows, result.columns);
        compute(algebra, node, product);
        matrix_update(algebra, matrix_rows(result, first, rows), update, product);
    }
}

// Fills the start of `room`. The copy is also contiguous and aligned, as Vulkan's products need.
static struct scaled scale_rows(struct algebra *algebra, struct scaled room, struct matrix source) {
    struct scaled scaled = {matrix_shaped(room.rows, source.rows, source.columns),
                            matrix_rows(room.scales, 0, source.rows)};
    if (can_work_on(algebra, source)) {
        struct ggml_context *context = algebra->context;
        struct ggml_tensor rows = as_tensor(source);
        struct ggml_tensor *node = placed(ggml_mul(context, &rows, &rows), scaled.rows);
        node = placed(ggml_sum_rows(context, node), scaled.scales);
        node = placed(ggml_sqrt(context, node), scaled.scales);
        node =
            placed(ggml_scale_bias(context, node, 1 / SCALED_LENGTH, LEAST_SCALE), scaled.scales);
        compute(algebra, ggml_div(context, &rows, node), scaled.rows);
    }
    return scaled;
}

static void multiply_scaled(struct algebra *algebra, struct matrix result, enum update update,
                            struct scaled left, struct scaled right) {
    if (!can_work_on(algebra, result)) {
        return;
    }
    struct ggml_context *context = algebra->context;
    struct ggml_tensor weights = as_tensor(right.rows);
    struct ggml_tensor vectors = as_tensor(left.rows);
    struct ggml_tensor across = as_tensor(matrix_shaped(right.scales, 1, result.columns));
    struct ggml_tensor down = as_tensor(left.scales);
    struct matrix product = matrix_shaped(algebra->product, result.rows, result.columns);
    struct ggml_tensor *node = placed(ggml_mul_mat(context, &weights, &vectors), product);
    ggml_prec_set_acc(node, GGML_PREC_F32);
    node = placed(ggml_mul(context, node, &across), product);
    compute(algebra, ggml_mul(context, node, &down), product);
    matrix_update(algebra, result, update, product);
}

// F16 has as many digits as the other devices multiply with, but not the range: sums over a long
// text pass its 65,504, and differences between replicas fall below its least values. So each row
// of either operand is brought to one length, and the product is scaled back.
static void multiply_in_f16(struct algebra *algebra, struct matrix result, enum update update,
                            struct matrix left, struct matrix right) {
    int64_t step = MIN(SCALED_VALUES / left.columns, (int64_t)SCALED_ROWS);
    for (int64_t column = 0; column < result.columns; column += step) {
        int64_t columns = MIN(step, result.columns - column);
        struct matrix strip = matrix_columns(result, column, columns);
        struct scaled weights =
            scale_rows(algebra, algebra->right, matrix_rows(right, column, columns));
        for (int64_t row = 0; row < result.rows; row += step) {
            int64_t rows = MIN(step, result.rows - row);
            struct scaled vectors =
                scale_rows(algebra, algebra->left, matrix_rows(left, row, rows));
            multiply_scaled(algebra, matrix_rows(strip, row, rows), update, vectors, weights);
        }
    }
}

void matrix_multiply(struct algebra *algebra, struct matrix result, enum update update,
                     struct matrix left, struct matrix right) {
    if (!can_work_on(algebra, result) || left.columns == 0) {
        return;
    }
    if (algebra->engine->multiplies_in_f16) {
        multiply_in_f16(algebra, result, update, left, right);
        return;
    }
    if (algebra->engine->is_gpu) {
        multiply_on_gpu(algebra, result, update, left, right);
        return;
    }
    struct ggml_tensor weights = as_tensor(right);
    struct ggml_tensor vectors = as_tensor(left);
    struct ggml_tensor node = as_tensor(result);
    node.src[0] = &weights;
    node.src[1] = &vectors;
#pragma omp parallel num_threads(algebra->engine->threads)
    product_compute(algebra->engine, &node, (float)update, omp_get_thread_num(),
                    omp_get_num_threads());
}

// Contiguous rows go in one copy.
static void transfer(struct algebra *algebra, struct matrix matrix, float *values, bool writes) {
    if (!can_work_on(algebra, matrix)) {
        return;
    }
    struct ggml_tensor tensor = as_tensor(matrix);
    size_t count = matrix.stride == matrix.columns ? 1 : matrix.rows;
    size_t size = matrix.rows / count * matrix.columns * sizeof(float);
    if (writes) {
        ggml_backend_tensor_set_2d(&tensor, values, 0, size, count, tensor.nb[1], size);
    } else {
        ggml_backend_tensor_get_2d(&tensor, values, 0, size, count, tensor.nb[1], size);
    }
}

void matrix_read(struct algebra *algebra, struct matrix matrix, float *values) {
    transfer(algebra, matrix, values, false);
}

void matrix_write(struct algebra *algebra, struct matrix matrix, const float *values) {
    transfer(algebra, matrix, (float *)values, true);
}

// The GPU copies to and from these pages several times faster than to others.
static float *reserve_mirror(struct algebra *algebra, enum mirror mirror, size_t size) {
    ggml_backend_buffer_t *buffer = &algebra->mirrors[mirror];
    if (*buffer == NULL || ggml_backend_buffer_get_size(*buffer) < size) {
        ggml_backend_buffer_type_t pinned =
            ggml_backend_dev_host_buffer_type(ggml_backend_get_device(algebra->engine->backend));
        ggml_backend_buffer_free(*buffer);
        *buffer = ggml_backend_buft_alloc_buffer(
            pinned != NULL ? pinned : ggml_backend_cpu_buffer_type(), size);
    }
    algebra->status = *buffer == NULL ? GGML_STATUS_ALLOC_FAILED : algebra->status;
    return *buffer == NULL ? NULL : ggml_backend_buffer_get_base(*buffer);
}

float *matrix_map(struct algebra *algebra, struct matrix matrix, enum mirror mirror, bool reads) {
    if (!can_work_on(algebra, matrix)) {
        return NULL;
    }
    if (!algebra->engine->is_gpu) {
        return as_tensor(matrix).data;
    }
    float *values = reserve_mirror(algebra, mirror, matrix.rows * matrix.columns * sizeof *values);
    if (reads) {
        matrix_read(algebra, matrix, values);
    }
    return values;
}

void matrix_unmap(struct algebra *algebra, struct matrix matrix, const float *values) {
    if (algebra->engine->is_gpu) {
        matrix_write(algebra, matrix, values);
    }
}
