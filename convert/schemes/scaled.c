// Weights of one byte each, FP8 or INT8, beside a scale for the tensor, for each matrix or row, or
// for each block.
#include "convert/schemes/layer.h"

static bool try_block(struct packed *packed, int64_t rows, int64_t columns) {
    const struct stored *scales = packed->scales;
    if (rows < 1 || columns < 1 ||
        divide_up(packed->matrix_rows, rows) != scales->shape[scales->rank - 2] ||
        divide_up(packed->columns, columns) != scales->shape[scales->rank - 1]) {
        return false;
    }
    packed->group_rows = rows;
    packed->group_columns = columns;
    return true;
}

static bool try_listed_block(struct packed *packed, const cJSON *sizes) {
    int64_t rows = 0;
    int64_t columns = 0;
    return json_integer(cJSON_GetArrayItem(sizes, 0), &rows) &&
           json_integer(cJSON_GetArrayItem(sizes, 1), &columns) && try_block(packed, rows, columns);
}

// Blocks at the edges may be partial, so the config's sizes come before those that the shapes give.
static bool find_block(const cJSON *settings, struct packed *packed) {
    if (try_listed_block(packed, json_get(settings, "weight_block_size"))) {
        return true;
    }
    const cJSON *group = NULL;
    cJSON_ArrayForEach(group, json_get(settings, "config_groups")) {
        const cJSON *weights = json_get(group, "weights");
        if (try_listed_block(packed, json_get(weights, "block_structure")) ||
            try_block(packed, 1, setting_integer(weights, "group_size", 0))) {
            return true;
        }
    }
    const int64_t *grid = packed->scales->shape + packed->scales->rank - 2;
    return packed->matrix_rows % grid[0] == 0 && packed->columns % grid[1] == 0 &&
           try_block(packed, packed->matrix_rows / grid[0], packed->columns / grid[1]);
}

static bool find_groups(struct context *context, const struct layer *layer,
                        const struct stored *weight, struct packed *packed) {
    const struct stored *scales = packed->scales;
    const int64_t count = stored_count(scales);
    packed->group_columns = packed->columns;
    if (count == 1) {
        packed->matrix_rows = packed->group_rows = packed->rows;
        return true;
    }
    if (scales->rank == weight->rank && find_block(layer->settings, packed)) {
        return true;
    }
    if (scales->rank == 4 && weight->rank == 2 && scales->shape[1] * scales->shape[3] == 1) {
        // ModelOpt shapes block scales for broadcasting.
        struct stored *grid = stored_renamed(context->arena, scales, scales->name);
        grid->rank = 2;
        grid->shape[1] = scales->shape[2];
        packed->scales = grid;
        if (find_block(layer->settings, packed)) {
            return true;
        }
    }
    if (scales->rank < weight->rank && scales->shape[0] == weight->shape[0] &&
        (count == packed->rows || count == packed->rows / packed->matrix_rows)) {
        packed->group_rows = packed->rows / count;
        return true;
    }
    return fail(context->error, FAULT_INPUT,
                "tensor %s is %s, which fits no block size for the weights' %s", scales->name,
                shape_text(context->arena, scales), shape_text(context->arena, weight));
}

static bool read_scaled(struct context *context, struct layer *layer, const char *suffix,
                        bool may_be_integer) {
    const struct stored *weight = layer_required(context, layer, suffix);
    if (!layer_expect(context, weight, DTYPE_END, 0)) {
        return false;
    }
    const bool is_integer = may_be_integer && array_is(weight, DTYPE_I8);
    if (weight->rank < 2 || stored_count(layer->anchor) == 0 ||
        (!is_integer && array_dtype(weight)->kind != DTYPE_IS_FP8)) {
        return fail(context->error, FAULT_INPUT,
                    "tensor %s is %s %s, which does not go with the scale %s", weight->name,
                    array_dtype(weight)->name, shape_text(context->arena, weight),
                    layer->anchor->name);
    }
    struct packed packed = {
        .rows = leading_count(weight),
        .columns = weight->shape[weight->rank - 1],
        .matrix_rows = weight->shape[weight->rank - 2],
        .scales = bytes_as_exponents(context->arena, layer->anchor),
    };
    if (is_integer) {
        packed.codes = (struct fields){.array = weight, .bits = 8, .is_signed = true};
        packed.zero = 128;
    } else {
        packed.elements = weight;
    }
    if (!find_groups(context, layer, weight, &packed)) {
        return false;
    }
    packed.zero_values = layer_optional(layer, ".weight_zero_point");
    packed.groups = divide_up(packed.columns, packed.group_columns);
    const struct stored *indices = layer_optional(layer, ".weight_g_idx");
    return (indices == NULL || packed_read_groups(context, indices, &packed)) &&
           layer_finish(context, layer, suffix, weight, packed);
}

bool scaled_read(struct context *context, struct layer *layer) {
    return read_scaled(context, layer, ".weight", false);
}

bool scaled_parameter_read(struct context *context, struct layer *layer) {
    return read_scaled(context, layer, "", false);
}

// Models also have parameters of their own that are named "scale".
bool scaled_if_fp8_read(struct context *context, struct layer *layer) {
    const struct stored *weight = layer_peek(layer, ".weight");
    const struct dtype *dtype = weight == NULL ? NULL : array_dtype(weight);
    if (dtype != NULL && (array_is(weight, DTYPE_I8) || array_is(weight, DTYPE_U8))) {
        return mxfp4_scale_read(context, layer);
    }
    return dtype == NULL || dtype->kind != DTYPE_IS_FP8 || scaled_read(context, layer);
}

// The scale of a weight_packed is left to that tensor's layer.
bool compressed_scaled_read(struct context *context, struct layer *layer) {
    return layer_peek(layer, ".weight") == NULL || read_scaled(context, layer, ".weight", true);
}
