// bitsandbytes. Its 4-bit blocks run through the flattened tensor W:
//
//     W                                  two codes a byte, high first, under any dtype
//     W.quant_map                        the 16 values
//     W.absmax                           a scale for each block
//     W.quant_state.bitsandbytes__TYPE   JSON: shape, blocksize, nested_blocksize, nested_offset
//     W.nested_absmax, nested_quant_map  if the scales are themselves 8-bit codes
//
// Its 8-bit layers have I8 weights and SCB, each row's largest magnitude.
#include "convert/schemes/layer.h"

#define STATE_LIMIT 4096

static const cJSON *read_state(struct context *context, const struct stored *state) {
    if (!layer_expect(context, state, DTYPE_U8, 1)) {
        return NULL;
    }
    const size_t size = (size_t)state->shape[0];
    char text[STATE_LIMIT + 1] = {0};
    if (size > STATE_LIMIT) {
        error_set(context->error, FAULT_INPUT, "tensor %s is longer than the limit of %d bytes",
                  state->name, STATE_LIMIT);
        return NULL;
    }
    return bytes_read(state->bytes, state->offset, size, text, context->error)
               ? json_parse(context, state->name, (struct text){text, size})
               : NULL;
}

// Codes with a table of values, in blocks that ignore the tensor's rows.
static struct stored *read_blocks(struct context *context, struct stored place,
                                  const struct stored *table, struct packed packed) {
    const int64_t table_size = 1 << packed.codes.bits;
    float *values = arena_new(context->arena, float, table_size);
    if (packed.scales == NULL || !layer_read_numbers(context, table, table_size, values)) {
        return NULL;
    }
    packed.table = values;
    packed.rows = 1;
    packed.columns = stored_count(&place);
    return packed_new(context, place, packed);
}

static const struct stored *read_scales(struct context *context, struct layer *layer,
                                        const cJSON *state) {
    const struct stored *scales = layer_required(context, layer, ".absmax");
    double offset = 0;
    if (scales == NULL || !json_number(json_get(state, "nested_offset"), &offset)) {
        return scales;
    }
    if (!layer_expect(context, scales, DTYPE_U8, 1)) {
        return NULL;
    }
    const struct packed packed = {
        .codes = {.array = scales, .bits = 8},
        .group_columns = setting_integer(state, "nested_blocksize", 0),
        .scales = layer_required(context, layer, ".nested_absmax"),
        .shift = (float)offset,
    };
    return read_blocks(context, *scales, layer_required(context, layer, ".nested_quant_map"),
                       packed);
}

static bool read_shape(const cJSON *state, struct stored *place) {
    const cJSON *size = NULL;
    cJSON_ArrayForEach(size, json_get(state, "shape")) {
        if (place->rank == STORED_MAX_RANK || !json_integer(size, &place->shape[place->rank++])) {
            return false;
        }
    }
    return place->rank > 0 && shape_is_sane(place->rank, place->shape);
}

bool bitsandbytes_4bit_read(struct context *context, struct layer *layer) {
    const cJSON *state = read_state(context, layer->anchor);
    if (state == NULL) {
        return false;
    }
    struct stored place = {.name = arena_string(context->arena, layer->stem)};
    if (!read_shape(state, &place)) {
        return fail(context->error, FAULT_INPUT, "tensor %s gives no valid shape",
                    layer->anchor->name);
    }
    const struct stored *codes = layer_required(context, layer, "");
    if (codes == NULL) {
        return false;
    }
    const struct packed packed = {
        .codes = {.array = codes, .bits = 4, .order = FIELDS_HIGH_FIRST},
        .group_columns = setting_integer(state, "blocksize", 0),
        .scales = read_scales(context, layer, state),
    };
    layer->weight =
        read_blocks(context, place, layer_required(context, layer, ".quant_map"), packed);
    return layer->weight != NULL;
}

bool bitsandbytes_8bit_read(struct context *context, struct layer *layer) {
    const struct stored *weight = layer_required(context, layer, ".weight");
    const struct stored *format = layer_optional(layer, ".weight_format");
    float format_number = 0;
    if (!layer_expect(context, weight, DTYPE_I8, 2) ||
        (format != NULL && !layer_read_numbers(context, format, 1, &format_number))) {
        return false;
    }
    if (format_number != 0) {
        return fail(context->error, FAULT_INPUT,
                    "tensor %s is in a GPU's tile order; save it again with a newer bitsandbytes",
                    weight->name);
    }
    const struct packed packed = {
        .rows = weight->shape[0],
        .columns = weight->shape[1],
        .codes = {.array = weight, .bits = 8, .is_signed = true},
        .group_columns = weight->shape[1],
        .scales = layer->anchor,
        .factor = 1.0F / 127,
        .zero = 128,
    };
    return layer_finish(context, layer, ".weight", NULL, packed);
}
