// E2M1 codes, two to a byte, low first. MXFP4 has an E8M0 scale for every 32. NVFP4 has an E4M3
// scale for every 16, and a factor for the tensor.
#include <math.h>

#include "convert/schemes/layer.h"

static struct packed fp4_matrix(struct context *context, const struct stored *codes,
                                const struct stored *scales) {
    scales = bytes_as_exponents(context->arena, scales);
    return (struct packed){
        .rows = leading_count(scales),
        .columns = stored_count(codes) / leading_count(scales) * 2,
        .codes = {.array = codes, .bits = 4},
        .table = e2m1_values,
        .group_columns = array_is(scales, DTYPE_E8M0) ? 32 : 16,
        .scales = scales,
    };
}

// gpt-oss: X_blocks [experts, O, I/32, 16] and X_scales [experts, O, I/32].
bool mxfp4_blocks_read(struct context *context, struct layer *layer) {
    const struct stored *scales = layer_required(context, layer, "_scales");
    return layer_expect(context, scales, DTYPE_U8, 0) &&
           layer_expect(context, layer->anchor, DTYPE_U8, scales->rank + 1) &&
           layer_finish(context, layer, ".weight", scales,
                        fp4_matrix(context, layer->anchor, scales));
}

// DeepSeek V4's experts: X.weight [O, I/2], as bytes of either sign, and X.scale [O, I/32].
bool mxfp4_scale_read(struct context *context, struct layer *layer) {
    const struct stored *codes = layer_required(context, layer, ".weight");
    const struct stored *scales = bytes_as_exponents(context->arena, layer->anchor);
    return layer_expect(context, codes, DTYPE_END, 2) &&
           layer_expect(context, scales, DTYPE_E8M0, 2) &&
           layer_finish(
               context, layer, ".weight", scales,
               fp4_matrix(context, array_new(context->arena, *codes, &dtypes[DTYPE_U8]), scales));
}

bool fp4_read(struct context *context, struct layer *layer, const struct stored *codes) {
    const struct stored *scales = layer_required(context, layer, ".weight_scale");
    if (!layer_expect(context, codes, DTYPE_U8, 0) ||
        !layer_expect(context, scales, DTYPE_END, codes->rank)) {
        return false;
    }
    struct packed packed = fp4_matrix(context, codes, scales);
    if (!array_is(packed.scales, DTYPE_E8M0)) {
        // compressed-tensors stores the reciprocal of ModelOpt's factor.
        const bool is_reciprocal = ends_with(codes->name, "_packed");
        const struct stored *global = layer_required(
            context, layer, is_reciprocal ? ".weight_global_scale" : ".weight_scale_2");
        if (global == NULL || !layer_expect(context, scales, DTYPE_E4M3, 0) ||
            !layer_read_numbers(context, global, 1, &packed.factor)) {
            return false;
        }
        if (!isnormal(packed.factor)) {
            return fail(context->error, FAULT_INPUT, "tensor %s is zero", global->name);
        }
        packed.factor = is_reciprocal ? 1 / packed.factor : packed.factor;
    }
    return layer_finish(context, layer, ".weight", scales, packed);
}

bool modelopt_read(struct context *context, struct layer *layer) {
    const struct stored *weight = layer_peek(layer, ".weight");
    if (weight != NULL && array_is(weight, DTYPE_U8)) {
        return fp4_read(context, layer, layer_required(context, layer, ".weight"));
    }
    return scaled_read(context, layer);
}
