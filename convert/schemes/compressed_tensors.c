// compressed-tensors' packed integers, for O outputs, I inputs and G groups:
//
//     weight_packed       I32 [O, I * bits/32], each code plus 2^(bits - 1)
//     weight_scale        [O, G], or one number
//     weight_shape        [O, I]
//     weight_zero_point   I32 [O * bits/32, G], likewise biased; optional
//     weight_g_idx        I32 [I], optional
#include "convert/schemes/layer.h"

static const char *const formats[] = {
    "dense",           "int-quantized",   "float-quantized",      "naive-quantized",
    "pack-quantized",  "mixed-precision", "nvfp4-pack-quantized", "mxfp4-pack-quantized",
    "mxfp8-quantized",
};

static bool check_format(struct context *context, const cJSON *settings) {
    const char *format = json_get_string(settings, "format");
    for (size_t index = 0; format != NULL && index < COUNT_OF(formats); index++) {
        if (equals(format, formats[index])) {
            return true;
        }
    }
    return format == NULL || fail(context->error, FAULT_INPUT,
                                  "the compressed-tensors format '%s' is not supported", format);
}

bool compressed_check(struct context *context, const cJSON *settings) {
    const cJSON *group = NULL;
    cJSON_ArrayForEach(group, json_get(settings, "config_groups")) {
        if (!check_format(context, group)) {
            return false;
        }
    }
    if (cJSON_GetArraySize(json_get(json_get(settings, "transform_config"), "config_groups")) > 0) {
        return fail(context->error, FAULT_INPUT,
                    "compressed-tensors with a transform_config is not supported: llama.cpp would "
                    "not rotate the activations");
    }
    return check_format(context, settings) &&
           check_format(context, json_get(settings, "sparsity_config"));
}

// Whether a config group describes the layer. Older versions kept each code inside one word, which
// for widths that do not divide 32 makes rows longer; such rows do not match.
static bool try_group(const cJSON *weights, struct packed *packed) {
    const struct stored *codes = packed->codes.array;
    const int64_t bits = setting_integer(weights, "num_bits", 0);
    const int64_t size =
        packed->groups == 1 ? packed->columns : setting_integer(weights, "group_size", 0);
    if (bits < 1 || bits > 8 || size < 1 || divide_up(packed->columns, size) != packed->groups ||
        divide_up(packed->columns * bits, 32) != codes->shape[codes->rank - 1]) {
        return false;
    }
    packed->codes.bits = packed->zero_fields.bits = (int)bits;
    packed->group_columns = size;
    return 32 % bits == 0 || divide_up(packed->columns, 32 / bits) != codes->shape[codes->rank - 1];
}

static bool find_group(struct context *context, const struct layer *layer, struct packed *packed) {
    const cJSON *group = NULL;
    cJSON_ArrayForEach(group, json_get(layer->settings, "config_groups")) {
        if (try_group(json_get(group, "weights"), packed)) {
            return true;
        }
    }
    return fail(context->error, FAULT_INPUT,
                "tensor %s is %s with scales %s, which fits none of the config_groups",
                layer->anchor->name, shape_text(context->arena, layer->anchor),
                shape_text(context->arena, packed->scales));
}

static bool read_zeros(struct context *context, struct layer *layer, struct packed *packed) {
    const struct stored *zeros = layer_optional(layer, ".weight_zero_point");
    if (zeros == NULL || !array_is(zeros, DTYPE_I32)) {
        packed->zero = 1 << (packed->codes.bits - 1);
        packed->zero_values = zeros;
        return true;
    }
    packed->zero_fields.array = zeros;
    packed->zero_fields.packs_rows = true;
    packed->zero_fields.is_interleaved = true;
    return layer_expect(context, zeros, DTYPE_I32, 2);
}

bool compressed_packed_read(struct context *context, struct layer *layer) {
    const struct stored *codes = layer->anchor;
    if (array_is(codes, DTYPE_U8)) {
        return fp4_read(context, layer, codes);
    }
    float shape[STORED_MAX_RANK];
    struct packed packed = {.codes.array = codes};
    packed.scales = layer_required(context, layer, ".weight_scale");
    if (!layer_expect(context, packed.scales, DTYPE_END, 0) ||
        !layer_expect(context, codes, DTYPE_I32, 0) ||
        !layer_read_numbers(context, layer_required(context, layer, ".weight_shape"), codes->rank,
                            shape)) {
        return false;
    }
    const float columns = shape[codes->rank - 1];
    if (columns < 1 || columns > 0x1p24F) {
        return fail(context->error, FAULT_INPUT,
                    "%s.weight_shape is no valid shape (the limit is 2^24 columns)", layer->stem);
    }
    packed.rows = leading_count(codes);
    packed.columns = (int64_t)columns;
    packed.groups = divide_up(stored_count(packed.scales), packed.rows);
    packed.group_rows = stored_count(packed.scales) == 1 ? packed.rows : 1;
    const struct stored *indices = layer_optional(layer, ".weight_g_idx");
    return find_group(context, layer, &packed) && read_zeros(context, layer, &packed) &&
           (indices == NULL || packed_read_groups(context, indices, &packed)) &&
           layer_finish(context, layer, ".weight", codes, packed);
}
