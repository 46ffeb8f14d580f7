#include "convert/containers/compare.h"

#include <math.h>

#include "core/support/numbers.h"

#define COMPARED_VALUES ((int64_t)1 << 20)
#define SAMPLED_VALUES 1024
#define BF16_STEP 0x1p-7F
// With a tolerance, values below this may have been rounded to F16's subnormals.
#define SMALLEST_SIZE 1e-4F

static bool agree(const float *a, const float *b, int64_t count, float tolerance) {
    for (int64_t index = 0; index < count; index++) {
        const float allowed = tolerance * fmaxf(fabsf(a[index]), SMALLEST_SIZE);
        if (a[index] != b[index] && !(fabsf(a[index] - b[index]) <= allowed)) {
            return false;
        }
    }
    return true;
}

static bool stored_compare(struct context *context, const struct stored *a, const struct stored *b,
                           int64_t most_values, float tolerance, bool *is_same) {
    *is_same = stored_count(a) == stored_count(b);
    if (a->encoding == b->encoding && a->details == b->details && a->bytes == b->bytes &&
        a->offset == b->offset && a->type == b->type) {
        return true;
    }
    struct arena *scratch = arena_create_scratch(context->arena);
    const int64_t count = MIN(stored_count(a), most_values);
    const int64_t step = MIN(count, COMPARED_VALUES);
    float *values = arena_new(scratch, float, 2 * step + 1);
    bool is_read = true;
    for (int64_t first = 0; *is_same && first < count; first += step) {
        const int64_t run = MIN(count - first, step);
        is_read = keep_going(context->listener, context->error) &&
                  stored_read(a, first, run, values, context->error) &&
                  stored_read(b, first, run, values + run, context->error);
        *is_same = is_read && agree(values, values + run, run, tolerance);
    }
    arena_destroy(scratch);
    return is_read;
}

bool stored_equal(struct context *context, const struct stored *a, const struct stored *b,
                  bool *is_same) {
    return stored_compare(context, a, b, INT64_MAX, 0, is_same);
}

bool tensor_sets_compare(struct context *context, const struct tensor_set *a,
                         const struct tensor_set *b, const char **differing) {
    *differing = NULL;
    for (size_t slot = 0; slot < a->slot_count && *differing == NULL; slot++) {
        const struct stored *own = a->slots[slot];
        const struct stored *other = own != NULL ? tensor_set_get(b, own->name) : NULL;
        bool is_same = true;
        if (other != NULL &&
            !stored_compare(context, own, other, SAMPLED_VALUES, BF16_STEP, &is_same)) {
            return false;
        }
        *differing = is_same ? NULL : own->name;
    }
    return true;
}
