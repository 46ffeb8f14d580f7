#include "convert/schemes/companions.h"

#include <string.h>

#include "convert/schemes/layer.h"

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

bool companions_read(struct context *context, const struct layer *layer, struct packed *packed) {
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

bool companions_allow_4_bit_inputs(struct arena *arena, const struct companions *companions,
                                   const char *name) {
    // ModelOpt names the algorithm for the model, or for the nearest module around the weights.
    const cJSON *modules = json_get(companions->settings, "quantized_layers");
    const cJSON *nearest = NULL;
    char *path = arena_string(arena, name);
    for (char *dot = strrchr(path, '.'); nearest == NULL && dot != NULL; dot = strrchr(path, '.')) {
        *dot = '\0';
        nearest = json_get(modules, path);
    }
    const char *algorithm =
        json_get_string(nearest != NULL ? nearest : companions->settings, "quant_algo");
    return companions->has_input_scale && !equals(algorithm, "W4A16_NVFP4");
}
