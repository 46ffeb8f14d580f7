#include "quantize/calibration.h"

#include <float.h>
#include <inttypes.h>

#include "core/support/numbers.h"

bool calibration_check(const struct model *file, bool *is_calibration, struct error *error) {
    *is_calibration =
        equals(metadata_string(&file->metadata, "general.type", ""), CALIBRATION_TYPE);
    int64_t version = metadata_integer(&file->metadata, CALIBRATION_VERSION_KEY, 0);
    return !*is_calibration || version == CALIBRATION_VERSION ||
           fail(error, FAULT_INPUT,
                "%s: is a calibration file of version %" PRId64
                ", and this Ingot reads version %d; update Ingot, or run calibrate again",
                file->name, version, CALIBRATION_VERSION);
}

static const struct tensor *part_of(struct arena *arena, const struct model *file, const char *name,
                                    const char *suffix) {
    return model_tensor(file, arena_format(arena, "%s%s", name, suffix));
}

static bool has_shape(const struct tensor *tensor, enum type_id id, int64_t columns, int64_t rows) {
    return tensor != NULL && tensor->type->id == id && tensor->shape[0] == columns &&
           tensor_rows(tensor) == rows;
}

static const int32_t *read_integers(struct context *context, const struct tensor *tensor) {
    const struct stored *stored = tensor->pieces[0].view.stored;
    int32_t *integers = arena_new(context->arena, int32_t, tensor_count(tensor));
    size_t size = tensor_count(tensor) * sizeof *integers;
    return bytes_read(stored->bytes, stored->offset, size, integers, context->error) ? integers
                                                                                     : NULL;
}

static bool holds_each_once(const int32_t *order, int64_t columns) {
    bool is_seen[FACTOR_MOST_COLUMNS] = {0};
    for (int64_t k = 0; k < columns; k++) {
        if (order[k] < 0 || order[k] >= columns || is_seen[order[k]]) {
            return false;
        }
        is_seen[order[k]] = true;
    }
    return true;
}

static bool fail_damaged(struct error *error, const struct model *file, const char *name) {
    return fail(error, FAULT_INPUT, "%s: what it holds for %s is damaged; copy or make it again",
                file->name, name);
}

// Leaves `*pivots` NULL if the file has none.
static bool read_pivots(struct context *context, const struct model *file, const char *owner,
                        const struct tensor *orders, float **pivots) {
    const struct tensor *tensor = part_of(context->arena, file, owner, PIVOTS_SUFFIX);
    if (tensor == NULL) {
        return true;
    }
    if (!has_shape(tensor, TYPE_F32, orders->shape[0], tensor_rows(orders))) {
        return fail_damaged(context->error, file, owner);
    }
    int64_t count = tensor_count(tensor);
    *pivots = arena_new(context->arena, float, count);
    if (!stored_read(tensor->pieces[0].view.stored, 0, count, *pivots, context->error)) {
        return false;
    }
    for (int64_t index = 0; index < count; index++) {
        if (!((*pivots)[index] >= 0 && (*pivots)[index] <= FLT_MAX)) {
            return fail_damaged(context->error, file, owner);
        }
    }
    return true;
}

bool calibration_factors(struct context *context, const struct model *file, const char *name,
                         int64_t columns, int64_t matrix_count, const struct factor **factors) {
    struct arena *arena = context->arena;
    const char *owner =
        metadata_string(&file->metadata, arena_format(arena, SHARED_INPUT_PREFIX "%s", name), name);
    const struct tensor *which = part_of(arena, file, owner, MATRICES_SUFFIX);
    const struct tensor *orders = part_of(arena, file, owner, ORDER_SUFFIX);
    const struct tensor *triangles = part_of(arena, file, owner, FACTOR_SUFFIX);
    *factors = NULL;
    if (which == NULL && triangles == NULL && owner == name) {
        return true;
    }
    int64_t count = which == NULL ? 0 : which->shape[0];
    if (!factor_fits(columns) || !has_shape(which, TYPE_I32, count, 1) ||
        !has_shape(orders, TYPE_I32, columns, count) ||
        !has_shape(triangles, TYPE_BF16, factor_coefficient_count(columns), count)) {
        return fail_damaged(context->error, file, name);
    }
    const int32_t *numbers = read_integers(context, which);
    const int32_t *order = numbers == NULL ? NULL : read_integers(context, orders);
    float *pivots = NULL;
    if (order == NULL || !read_pivots(context, file, owner, orders, &pivots)) {
        return false;
    }
    const struct stored *stored = triangles->pieces[0].view.stored;
    struct factor *found = arena_new(arena, struct factor, matrix_count);
    found->pivots = pivots;
    for (int64_t index = 0; index < count; index++, order += columns) {
        if (numbers[index] <= (index == 0 ? -1 : numbers[index - 1]) ||
            numbers[index] >= matrix_count || !holds_each_once(order, columns)) {
            return fail_damaged(context->error, file, name);
        }
        uint64_t offset = stored->offset + type_bytes(triangles->type, index * triangles->shape[0]);
        found[numbers[index]] =
            (struct factor){.order = order,
                            .bytes = stored->bytes,
                            .offset = offset,
                            .pivots = pivots == NULL ? NULL : pivots + index * columns};
    }
    *factors = found;
    return true;
}

bool calibration_costs(struct context *context, const struct model *file, const char *name,
                       float costs[TYPE_ID_END]) {
    const struct tensor *tensor = part_of(context->arena, file, name, COSTS_SUFFIX);
    if (tensor != NULL && tensor->type->id != TYPE_F32) {
        return fail_damaged(context->error, file, name);
    }
    int64_t count = tensor == NULL ? 0 : MIN(tensor_count(tensor), (int64_t)TYPE_ID_END);
    if (count > 0 && !stored_read(tensor->pieces[0].view.stored, 0, count, costs, context->error)) {
        return false;
    }
    for (int id = 0; id < TYPE_ID_END; id++) {
        costs[id] = id >= count || costs[id] < 0 ? UNKNOWN_COST : costs[id];
        if (!(costs[id] <= FLT_MAX)) {
            return fail_damaged(context->error, file, name);
        }
    }
    return true;
}
