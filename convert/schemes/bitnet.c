// BitNet's weights are -1, 0 or 1, times one scale for the matrix. A release packs four of them in
// a byte. A checkpoint in the mode "online" keeps the floats that were trained, and rounds them
// each time that it runs: the scale is their mean magnitude.
#include <math.h>
#include <string.h>

#include "convert/containers/derived.h"
#include "convert/schemes/layer.h"
#include "convert/trainers/names.h"
#include "core/tensors/view.h"

#define SUMMED_VALUES ((int64_t)1 << 20)
#define LEAST_SCALE 1e-5F

// transformers' two layer classes disagree on which way the scale goes, and only this one rounds.
static bool is_auto_class(const cJSON *settings) {
    return equals(json_get_string(settings, "linear_class"), "autobitlinear");
}

bool bitnet_check(struct context *context, const cJSON *settings) {
    return !cJSON_IsTrue(json_get(settings, "use_rms_norm")) ||
           fail(context->error, FAULT_INPUT, "BitNet with use_rms_norm is not supported");
}

bool bitnet_read(struct context *context, struct layer *layer) {
    const struct stored *weight = layer_required(context, layer, ".weight");
    float *scale = arena_new(context->arena, float, 1);
    if (!layer_expect(context, weight, DTYPE_U8, 2) ||
        !layer_read_numbers(context, layer->anchor, 1, scale)) {
        return false;
    }
    if (!is_auto_class(layer->settings)) {
        *scale = 1 / *scale;
    }
    const struct packed packed = {
        .rows = weight->shape[0] * 4,
        .columns = weight->shape[1],
        .codes = {.array = weight, .bits = 2, .order = FIELDS_QUARTERS},
        .group_rows = weight->shape[0] * 4,
        .group_columns = weight->shape[1],
        .scales = view_of_values(context->arena, scale, 1).stored,
        .zero = 1,
    };
    return layer_finish(context, layer, ".weight", NULL, packed);
}

static void round_to_ternary(const void *user, int64_t first, int64_t count, float *values) {
    (void)first;
    const float inverse_scale = *(const float *)user;
    const float scale = 1 / inverse_scale;
    for (int64_t index = 0; index < count; index++) {
        const float steps = values[index] * inverse_scale;
        values[index] = steps > 0.5F ? scale : steps < -0.5F ? -scale : 0;
    }
}

static bool find_mean_magnitude(struct context *context, const struct stored *stored, float *mean) {
    struct arena *scratch = arena_create_scratch(context->arena);
    const int64_t count = stored_count(stored);
    float *values = arena_new(scratch, float, MIN(count, SUMMED_VALUES));
    double sum = 0;
    bool is_read = true;
    for (int64_t first = 0; is_read && first < count; first += SUMMED_VALUES) {
        const int64_t run = MIN(count - first, SUMMED_VALUES);
        is_read = keep_going(context->listener, context->error) &&
                  stored_read(stored, first, run, values, context->error);
        for (int64_t index = 0; index < run; index++) {
            sum += fabs((double)values[index]);
        }
    }
    arena_destroy(scratch);
    *mean = (float)(sum / (double)count);
    return is_read && (isfinite(*mean) || fail(context->error, FAULT_INPUT,
                                               "tensor %s holds NaN or infinity", stored->name));
}

// Without a list, transformers spares the head.
static bool is_spared(const struct layer *layer) {
    const cJSON *spared = json_get(layer->settings, "modules_to_not_convert");
    const cJSON *name = NULL;
    cJSON_ArrayForEach(name, spared) {
        if (cJSON_IsString(name) && (starts_with(layer->stem, name->valuestring) ||
                                     ends_with(layer->stem, name->valuestring))) {
            return true;
        }
    }
    return name_is_embedding(layer->anchor->name) ||
           (spared == NULL && ends_with(layer->anchor->name, HEAD_NAME));
}

bool bitnet_online_read(struct context *context, struct layer *layer) {
    const struct stored *trained = layer->anchor;
    if (!equals(json_get_string(layer->settings, "quantization_mode"), "online") ||
        !is_auto_class(layer->settings) || trained->rank != 2 || stored_count(trained) == 0 ||
        array_is(trained, DTYPE_U8) || is_spared(layer)) {
        return true;
    }
    float mean = 0;
    if (!find_mean_magnitude(context, trained, &mean)) {
        return false;
    }
    const float inverse_scale = 1 / fmaxf(mean, LEAST_SCALE);
    layer->weight = mapped_new(context->arena, trained, round_to_ternary,
                               arena_copy(context->arena, &inverse_scale, sizeof inverse_scale));
    return true;
}
