// GPTQ and AWQ, for O outputs, I inputs and G groups:
//
//               GPTQ                    AWQ
//     qweight   I32 [I * bits/32, O]    I32 [I, O/8]
//     qzeros    I32 [G, O * bits/32]    I32 [G, O/8]
//     scales    [G, O]                  [G, O]
//     g_idx     I32 [I], optional
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "convert/schemes/layer.h"
#include "core/backends/device.h"

// The longest bias that is read to see whether it is zero.
#define BIAS_LIMIT (1 << 20)

static const char *gptq_format(const cJSON *settings) {
    const char *format = json_get_string(settings, "checkpoint_format");
    format = format != NULL ? format : json_get_string(settings, "format");
    return cJSON_IsTrue(json_get(settings, "is_marlin_format")) ? "marlin"
           : format != NULL                                     ? format
                                                                : "gptq";
}

bool gptq_check(struct context *context, const cJSON *settings) {
    const char *format = gptq_format(settings);
    if (!equals(format, "gptq") && !equals(format, "gptq_v2")) {
        return fail(context->error, FAULT_INPUT,
                    "the GPTQ format '%s' is not supported, only gptq and gptq_v2", format);
    }
    const char *rotation = json_get_string(settings, "rotation");
    return rotation == NULL || fail(context->error, FAULT_INPUT,
                                    "GPTQ with the rotation '%s' is not supported", rotation);
}

bool awq_check(struct context *context, const cJSON *settings) {
    const char *keys[] = {"version", "format", "checkpoint_format"};
    for (size_t index = 0; index < COUNT_OF(keys); index++) {
        const char *version = json_get_string(settings, keys[index]);
        if (version != NULL && strcasecmp(version, "gemm") != 0) {
            return fail(context->error, FAULT_INPUT,
                        "the AWQ layout '%s' is not supported, only GEMM", version);
        }
    }
    return setting_integer(settings, "bits", setting_integer(settings, "w_bit", 4)) == 4 ||
           fail(context->error, FAULT_INPUT, "AWQ is supported only with 4 bits");
}

// The configured size if it makes the layer's number of groups. Layers may have their own.
static int64_t group_size(const cJSON *settings, const struct packed *packed) {
    const int64_t size =
        setting_integer(settings, "group_size", setting_integer(settings, "q_group_size", 0));
    if (size > 0 && divide_up(packed->columns, size) == packed->groups) {
        return size;
    }
    return packed->columns % packed->groups == 0 ? packed->columns / packed->groups : 0;
}

// What the two schemes share.
static bool read_parts(struct context *context, struct layer *layer, struct packed *packed) {
    *packed = (struct packed){.codes.array = layer->anchor, .scales_are_transposed = true};
    packed->scales = layer_required(context, layer, ".scales");
    if (!layer_expect(context, packed->scales, DTYPE_END, 2)) {
        return false;
    }
    packed->groups = packed->scales->shape[0];
    packed->rows = packed->scales->shape[1];
    packed->zero_fields.array = layer_required(context, layer, ".qzeros");
    packed->zero_fields.packs_rows = true;
    return layer_expect(context, packed->zero_fields.array, DTYPE_I32, 2) &&
           layer_expect(context, layer->anchor, DTYPE_I32, 2);
}

// How the zeros are stored. Version 1 of the format subtracts one from each.
enum zero_form {
    ZEROS_PLAIN,
    ZEROS_ONE_SHORT,
    ZEROS_WORD_OFFSETS, // version 1 with 3 bits, as GPTQModel wrote it before 7.0
    ZERO_FORM_END
};

static bool is_from_old_gptqmodel(const cJSON *settings) {
    const cJSON *quantizers = json_get(json_get(settings, "meta"), "quantizer");
    const cJSON *item = cJSON_IsArray(quantizers) ? quantizers->child : quantizers;
    for (; item != NULL && cJSON_IsString(item);
         item = cJSON_IsArray(quantizers) ? item->next : NULL) {
        if (starts_with(item->valuestring, "gptqmodel:")) {
            return strtol(item->valuestring + strlen("gptqmodel:"), NULL, 10) < 7;
        }
    }
    return false;
}

static enum zero_form stated_form(const cJSON *settings, int bits) {
    if (!equals(gptq_format(settings), "gptq")) {
        return ZEROS_PLAIN;
    }
    return bits == 3 && is_from_old_gptqmodel(settings) ? ZEROS_WORD_OFFSETS : ZEROS_ONE_SHORT;
}

// The config may exempt some layers, by patterns.
static bool is_symmetric(const cJSON *settings) {
    static const char *const exceptions[] = {"dynamic", "extra_config"};
    for (size_t index = 0; index < COUNT_OF(exceptions); index++) {
        const cJSON *exception = NULL;
        cJSON_ArrayForEach(exception, json_get(settings, exceptions[index])) {
            if (cJSON_IsFalse(json_get(exception, "sym"))) {
                return false;
            }
        }
    }
    return cJSON_IsTrue(json_get(settings, "sym"));
}

// A symmetric layer's zeros are all the middle code, so they show their own form, whatever the
// config calls it.
static bool finish_with_zeros(struct context *context, struct layer *layer, struct packed packed) {
    const int middle = 1 << (packed.codes.bits - 1);
    const enum zero_form stated = stated_form(layer->settings, packed.codes.bits);
    for (int attempt = 0; attempt < ZERO_FORM_END; attempt++) {
        const enum zero_form form = (stated + attempt) % ZERO_FORM_END;
        packed.zero_fields.is_one_short = form == ZEROS_ONE_SHORT;
        packed.zero_fields.has_word_offsets = form == ZEROS_WORD_OFFSETS && packed.codes.bits == 3;
        if (!layer_finish(context, layer, ".weight", NULL, packed)) {
            return false;
        }
        const struct packed *read = packed_of(layer->weight);
        if ((read->lowest_zero == middle && read->highest_zero == middle) ||
            !is_symmetric(layer->settings)) {
            return true;
        }
    }
    return fail(context->error, FAULT_INPUT,
                "the config says sym, but the zeros of %s are not all %d in any known form of "
                "GPTQ; convert the unquantized model",
                layer->stem, middle);
}

// AutoGPTQ long gave every layer a bias, of zeros where the model has none.
static bool drop_zero_bias(struct context *context, struct layer *layer) {
    const struct stored *bias = layer_peek(layer, ".bias");
    const int64_t count = layer->weight->shape[0];
    if (bias == NULL || stored_count(bias) != count || count > BIAS_LIMIT) {
        return true;
    }
    struct arena *scratch = arena_create_scratch(context->arena);
    float *values = arena_new(scratch, float, count);
    const bool is_read = stored_read(bias, 0, count, values, context->error);
    if (is_read && cpu_largest_magnitude(type_of(TYPE_F32), values, count) == 0) {
        layer_optional(layer, ".bias");
    }
    arena_destroy(scratch);
    return is_read;
}

bool gptq_read(struct context *context, struct layer *layer) {
    struct packed packed;
    if (!read_parts(context, layer, &packed)) {
        return false;
    }
    // The shapes give the width, since the config may set another for some layers.
    const int64_t bits = packed.zero_fields.array->shape[1] * 32 / packed.rows;
    if (bits < 2 || bits > 8 || layer->anchor->shape[1] != packed.rows) {
        return fail(context->error, FAULT_INPUT,
                    "the qweight, qzeros and scales of %s do not have GPTQ's shapes", layer->stem);
    }
    packed.codes.bits = packed.zero_fields.bits = (int)bits;
    packed.codes.is_interleaved = true;
    packed.columns = layer->anchor->shape[0] * 32 / bits;
    packed.group_columns = group_size(layer->settings, &packed);
    const struct stored *indices = layer_optional(layer, ".g_idx");
    if (indices == NULL && cJSON_IsTrue(json_get(layer->settings, "desc_act")) &&
        packed.groups > 1 && !cJSON_IsTrue(json_get(layer->settings, "static_groups"))) {
        return layer_required(context, layer, ".g_idx") != NULL;
    }
    return (indices == NULL || packed_read_groups(context, indices, &packed)) &&
           finish_with_zeros(context, layer, packed) && drop_zero_bias(context, layer);
}

bool awq_read(struct context *context, struct layer *layer) {
    struct packed packed;
    if (!read_parts(context, layer, &packed)) {
        return false;
    }
    if (layer->anchor->shape[1] * 8 != packed.rows) {
        return fail(context->error, FAULT_INPUT,
                    "the qweight and scales of %s do not have AWQ's shapes", layer->stem);
    }
    packed.codes.bits = packed.zero_fields.bits = 4;
    packed.codes.order = packed.zero_fields.order = FIELDS_AWQ;
    packed.codes.packs_rows = true;
    packed.columns = layer->anchor->shape[0];
    packed.group_columns = group_size(layer->settings, &packed);
    return layer_finish(context, layer, ".weight", NULL, packed);
}
