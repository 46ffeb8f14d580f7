// The steps that read weights while the conversion is planned. Each is for a small tensor.
#include <inttypes.h>
#include <string.h>

#include "convert/containers/dtype.h"
#include "convert/families/engine/functions.h"
#include "convert/families/engine/lazy_tensor.h"
#include "convert/families/engine/sources.h"

// The most values that these steps hold in memory for one tensor.
#define HELD_LIMIT ((int64_t)1 << 22)

static int64_t count_of(const struct lazy_tensor *tensor) {
    return shape_count(&tensor->shape, 0, tensor->shape.rank);
}

// NULL, with `trouble` set, if they are too many or cannot be read.
static float *values_of(struct scope *scope, const struct lazy_tensor *tensor, int64_t limit) {
    if (count_of(tensor) > limit) {
        scope_fail(scope, "the shape %s has more than the %" PRId64 " values that its role allows",
                   shape_as_text(scope->context->arena, &tensor->shape), limit);
        return NULL;
    }
    float *values = lazy_read(scope->context, tensor);
    if (values == NULL) {
        scope_fail_to_read(scope);
    }
    return values;
}

static struct datum step_values(struct scope *scope, const struct arguments *arguments) {
    (void)arguments;
    const float *values = values_of(scope, scope->subject.tensor, LIST_LIMIT);
    if (values == NULL) {
        return NULL_DATUM;
    }
    size_t count = (size_t)count_of(scope->subject.tensor);
    struct datum *items = arena_new(scope->context->arena, struct datum, count);
    for (size_t index = 0; index < count; index++) {
        items[index] = datum_number(values[index]);
    }
    return datum_list(items, count);
}

static struct datum combined(struct scope *scope, const struct lazy_tensor *right,
                             bool multiplies) {
    const struct lazy_tensor *left = scope->subject.tensor;
    if (count_of(left) != count_of(right)) {
        return scope_fail(scope, "the tensors to be combined differ in size");
    }
    float *results = values_of(scope, left, HELD_LIMIT);
    const float *others = results != NULL ? values_of(scope, right, HELD_LIMIT) : NULL;
    if (others == NULL) {
        return NULL_DATUM;
    }
    for (int64_t index = 0; index < count_of(left); index++) {
        results[index] =
            multiplies ? results[index] * others[index] : results[index] + others[index];
    }
    struct arena *arena = scope->context->arena;
    return datum_tensor(
        lazy_reshape(arena, lazy_of_values(arena, results, count_of(left)), left->shape));
}

static struct datum step_times(struct scope *scope, const struct arguments *arguments) {
    return combined(scope, arguments->at[0].tensor, true);
}

static struct datum step_plus(struct scope *scope, const struct arguments *arguments) {
    return combined(scope, arguments->at[0].tensor, false);
}

// A float would round these, so the bytes are read as they are. NULL, with `trouble` set, on
// failure.
static int64_t *integers_of(struct scope *scope, const char *name, int64_t limit,
                            const struct stored **found) {
    struct source *source = sources_find(scope, name, false);
    if (source == NULL) {
        scope_fail(scope, "%s is missing", fill_in(scope, name));
        return NULL;
    }
    source->is_used = true;
    const struct stored *stored = *found = source->stored;
    int64_t count = stored_count(stored);
    bool is_wide = array_is(stored, DTYPE_I64);
    if ((!is_wide && !array_is(stored, DTYPE_I32)) || count < 1 || count > limit) {
        scope_fail(scope, "%s must hold 1 to %" PRId64 " integers of 32 or 64 bits", stored->name,
                   limit);
        return NULL;
    }
    int64_t *integers = arena_new(scope->context->arena, int64_t, (size_t)count);
    if (!bytes_read(stored->bytes, stored->offset, array_size(stored), integers,
                    scope->context->error)) {
        scope_fail_to_read(scope);
        return NULL;
    }
    for (int64_t index = count - 1; !is_wide && index >= 0; index--) {
        int32_t narrow = 0;
        memcpy(&narrow, (char *)integers + index * sizeof narrow, sizeof narrow);
        integers[index] = narrow;
    }
    return integers;
}

static struct datum step_integers(struct scope *scope, const struct arguments *arguments) {
    const struct stored *stored = NULL;
    const int64_t *integers = integers_of(scope, arguments->at[0].string, LIST_LIMIT, &stored);
    if (integers == NULL) {
        return NULL_DATUM;
    }
    size_t count = (size_t)stored_count(stored);
    struct datum *items = arena_new(scope->context->arena, struct datum, count);
    for (size_t index = 0; index < count; index++) {
        items[index] = datum_integer(integers[index]);
    }
    return datum_list(items, count);
}

// The runtime looks rows up by these with no check. They are stored in 32 bits, or, if the source
// holds each as its distance from its own place, in 64.
static struct datum checked_indices(struct scope *scope, const struct arguments *arguments,
                                    bool are_distances) {
    struct arena *arena = scope->context->arena;
    const struct stored *stored = NULL;
    int64_t *wide = integers_of(scope, arguments->at[0].string, HELD_LIMIT, &stored);
    if (wide == NULL) {
        return NULL_DATUM;
    }
    int64_t count = stored_count(stored);
    int32_t *narrow = arena_new(arena, int32_t, (size_t)count);
    for (int64_t index = 0; index < count; index++) {
        int64_t base = are_distances ? index : 0;
        if (wide[index] < -base || wide[index] >= (int64_t)arguments->at[1].number - base) {
            return scope_fail(scope, "%s holds %" PRId64 ", which gives no index below %.0f",
                              stored->name, wide[index], arguments->at[1].number);
        }
        wide[index] += base;
        narrow[index] = (int32_t)wide[index];
    }
    struct stored *held = arena_copy(arena, stored, sizeof *stored);
    held->encoding = &plain_encoding;
    held->type = type_of(are_distances ? TYPE_I64 : TYPE_I32);
    held->bytes = bytes_from_memory(arena, stored->name, are_distances ? (void *)wide : narrow,
                                    type_bytes(held->type, count));
    held->offset = 0;
    held->details = NULL;
    return datum_tensor(lazy_of_view(arena, view_of(held)));
}

static struct datum step_indices(struct scope *scope, const struct arguments *arguments) {
    return checked_indices(scope, arguments, false);
}

static struct datum step_relative_indices(struct scope *scope, const struct arguments *arguments) {
    return checked_indices(scope, arguments, true);
}

const struct function reading_functions[] = {
    {"values", "|", step_values},
    {"times", "|t", step_times},
    {"plus", "|t", step_plus},
    {"integers", "s", step_integers},
    {"relative_indices", "sw", step_relative_indices},
    {"indices", "sw", step_indices},
    {0},
};
