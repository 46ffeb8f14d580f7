// MLX's quantized layers, for I inputs and G groups, after any leading axes:
//
//     weight   U32 [I * bits/32], the codes as one stream of bits, lowest first
//     scales   [G]: floats, or bytes that are E8M0 (mxfp4, mxfp8) or E4M3 (nvfp4)
//     biases   [G], in the mode "affine" only, where a value is code * scale + bias
//
// The config may give a layer its own bits and group_size, under the layer's name.
#include "convert/schemes/layer.h"

#define NVFP4_GROUP 16
#define MOST_GROUP_COLUMNS 65536

// The modes with a byte for a scale are told apart by their sizes.
static bool describe_floats(struct context *context, struct packed *packed) {
    struct arena *arena = context->arena;
    if (!layer_expect(context, packed->scales, DTYPE_U8, 0)) {
        return false;
    }
    const enum dtype_id scale = packed->group_columns == NVFP4_GROUP ? DTYPE_E4M3 : DTYPE_E8M0;
    packed->scales = array_new(arena, *packed->scales, &dtypes[scale]);
    if (packed->codes.bits == 8) {
        struct stored place = *packed->codes.array;
        place.shape[place.rank - 1] = packed->columns;
        packed->elements = array_new(arena, place, &dtypes[DTYPE_E4M3]);
        packed->codes = (struct fields){0};
        return true;
    }
    packed->table = e2m1_values;
    return packed->codes.bits == 4 ||
           fail(context->error, FAULT_INPUT, "tensor %s holds floats of %d bits, not of 4 or 8",
                packed->codes.array->name, packed->codes.bits);
}

bool mlx_read(struct context *context, struct layer *layer) {
    const struct stored *codes = layer_required(context, layer, ".weight");
    const struct stored *scales = layer->anchor;
    if (!layer_expect(context, codes, DTYPE_U32, 0) ||
        !layer_expect(context, scales, DTYPE_END, codes->rank)) {
        return false;
    }
    const cJSON *own = json_get(layer->settings, layer->stem);
    const int64_t size =
        setting_integer(own, "group_size", setting_integer(layer->settings, "group_size", 0));
    const bool is_sane = size >= 1 && size <= MOST_GROUP_COLUMNS;
    const int64_t columns = scales->shape[scales->rank - 1] * (is_sane ? size : 1);
    const int64_t row_bits = codes->shape[codes->rank - 1] * 32;
    const int64_t bits = row_bits / columns;
    if (!is_sane || bits < 1 || bits > 8 || row_bits % columns != 0 ||
        setting_integer(own, "bits", bits) != bits) {
        return fail(context->error, FAULT_INPUT,
                    "tensor %s is %s with scales %s, which does not fit the config's bits and "
                    "group_size",
                    codes->name, shape_text(context->arena, codes),
                    shape_text(context->arena, scales));
    }
    struct packed packed = {
        .rows = leading_count(codes),
        .columns = columns,
        .codes = {.array = codes, .bits = (int)bits},
        .group_columns = size,
        .scales = scales,
    };
    if (!array_is(scales, DTYPE_U8)) {
        packed.shifts = layer_required(context, layer, ".biases");
        return packed.shifts != NULL && layer_finish(context, layer, ".weight", codes, packed);
    }
    return describe_floats(context, &packed) &&
           layer_finish(context, layer, ".weight", codes, packed);
}
