#include "convert/schemes/layer.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

const struct stored *layer_peek(const struct layer *layer, const char *suffix) {
    char name[TENSOR_NAME_LIMIT + 1];
    const bool fits =
        (size_t)snprintf(name, sizeof name, "%s%s", layer->stem, suffix) < sizeof name;
    return fits ? tensor_set_get(layer->set, name) : NULL;
}

const struct stored *layer_optional(struct layer *layer, const char *suffix) {
    const struct stored *part = layer_peek(layer, suffix);
    if (part != NULL) {
        layer->parts[layer->part_count++] = part;
    }
    return part;
}

const struct stored *layer_required(struct context *context, struct layer *layer,
                                    const char *suffix) {
    const struct stored *part = layer_optional(layer, suffix);
    if (part == NULL) {
        error_set(context->error, FAULT_INPUT, "tensor %s%s is missing, and %s needs it",
                  layer->stem, suffix, layer->anchor->name);
    }
    return part;
}

bool layer_expect(struct context *context, const struct stored *part, enum dtype_id id, int rank) {
    if (part == NULL) {
        return false;
    }
    const struct dtype *dtype = array_dtype(part);
    if (dtype != NULL && (id == DTYPE_END || dtype->id == id) && stored_count(part) > 0 &&
        (rank == 0 ? part->rank > 0 : part->rank == rank)) {
        return true;
    }
    return fail(context->error, FAULT_INPUT, "tensor %s is %s %s, which this scheme never writes",
                part->name, dtype == NULL ? part->encoding->name : dtype->name,
                shape_text(context->arena, part));
}

bool layer_read_numbers(struct context *context, const struct stored *part, int64_t count,
                        float *numbers) {
    if (part == NULL) {
        return false;
    }
    if (stored_count(part) != count) {
        return fail(context->error, FAULT_INPUT,
                    "tensor %s is %s, and should hold %" PRId64 " numbers", part->name,
                    shape_text(context->arena, part), count);
    }
    if (!stored_read(part, 0, count, numbers, context->error)) {
        return false;
    }
    for (int64_t index = 0; index < count; index++) {
        if (!isfinite(numbers[index])) {
            return fail(context->error, FAULT_INPUT, "tensor %s holds NaN or infinity", part->name);
        }
    }
    return true;
}

const struct stored *bytes_as_exponents(struct arena *arena, const struct stored *scales) {
    return array_is(scales, DTYPE_U8) ? array_new(arena, *scales, &dtypes[DTYPE_E8M0]) : scales;
}

// ModelOpt keeps a cache's scale with the projection, and compressed-tensors with its parent.
static const struct {
    const char *projection;
    const char *suffix;
} caches[] = {{".k_proj", ".k_scale"}, {".v_proj", ".v_scale"}};

static const struct stored *find_cache_scale(struct context *context, const struct layer *layer) {
    for (size_t row = 0; row < COUNT_OF(caches); row++) {
        if (!ends_with(layer->stem, caches[row].projection)) {
            continue;
        }
        const struct stored *own = layer_peek(layer, caches[row].suffix);
        return own != NULL ? own
                           : tensor_set_get(layer->set, text_replace(context->arena, layer->stem,
                                                                     caches[row].projection,
                                                                     caches[row].suffix));
    }
    return NULL;
}

static bool has_one_scale_a_matrix(const struct packed *packed) {
    return packed->elements != NULL && array_is(packed->elements, DTYPE_E4M3) &&
           packed->zero_values == NULL && packed->group_columns >= packed->columns &&
           packed->matrix_rows > 0 && packed->group_rows == packed->matrix_rows &&
           stored_count(packed->scales) == packed->rows / packed->matrix_rows;
}

static bool read_companions(struct context *context, const struct layer *layer,
                            struct packed *packed) {
    struct companions *found = &packed->companions;
    if (has_one_scale_a_matrix(packed)) {
        const int64_t count = stored_count(packed->scales);
        float *scales = arena_new(context->arena, float, count);
        found->fp8_scales = scales;
        if (!layer_read_numbers(context, packed->scales, count, scales)) {
            return false;
        }
    } else if (packed->table == e2m1_values) {
        found->settings = layer->settings;
        found->has_input_scale = layer_peek(layer, ".input_scale") != NULL ||
                                 layer_peek(layer, ".input_global_scale") != NULL;
    } else {
        return true;
    }
    const struct stored *cache = find_cache_scale(context, layer);
    return cache == NULL || stored_count(cache) != 1 ||
           layer_read_numbers(context, cache, 1, &found->cache_scale);
}

bool layer_finish(struct context *context, struct layer *layer, const char *suffix,
                  const struct stored *like, struct packed packed) {
    struct stored place = {
        .name = arena_format(context->arena, "%s%s", layer->stem, suffix),
        .rank = 2,
        .shape = {packed.rows},
    };
    if (like != NULL) {
        place.rank = like->rank;
        memcpy(place.shape, like->shape, sizeof place.shape);
    }
    place.shape[place.rank - 1] = packed.columns;
    layer->weight =
        read_companions(context, layer, &packed) ? packed_new(context, place, packed) : NULL;
    return layer->weight != NULL;
}

int64_t setting_integer(const cJSON *settings, const char *key, int64_t fallback) {
    int64_t value = 0;
    return json_integer(json_get(settings, key), &value) ? value : fallback;
}

int64_t leading_count(const struct stored *stored) {
    return stored_count(stored) / stored->shape[stored->rank - 1];
}
