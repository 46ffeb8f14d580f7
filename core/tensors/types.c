#include "core/tensors/types.h"

#include <float.h>
#include <strings.h>

#define F16_MAX 65504.0F

#define TYPE(type_name, ...)                                                                       \
    [TYPE_##type_name] = {.id = TYPE_##type_name, .name = #type_name, __VA_ARGS__}
#define BLOCKS(values, bytes)                                                                      \
    .kind = KIND_QUANTIZED, .block_values = (values), .block_bytes = (bytes)
// Blocks with an F16 scale, and perhaps 6-bit ones under it, lose values below about 3e-5.
#define ERROR(typical) .typical_error = (typical), .error_floor = 3e-5F
#define SCALARS(type_kind, bytes) .kind = (type_kind), .block_values = 1, .block_bytes = (bytes)

static const struct type types[TYPE_ID_END] = {
    TYPE(F32, SCALARS(KIND_FLOAT, 4), .typical_error = 2e-07F, .largest_value = FLT_MAX,
         .is_cheap = true),
    TYPE(F16, SCALARS(KIND_FLOAT, 2), .typical_error = 0.00021F, .error_floor = 6e-08F,
         .largest_value = F16_MAX, .is_cheap = true),
    TYPE(BF16, SCALARS(KIND_FLOAT, 2), .typical_error = 0.0017F, .largest_value = 0x1.FEp127F,
         .is_cheap = true),
    TYPE(F64, SCALARS(KIND_OPAQUE, 8)),
    TYPE(I8, SCALARS(KIND_OPAQUE, 1)),
    TYPE(I16, SCALARS(KIND_OPAQUE, 2)),
    TYPE(I32, SCALARS(KIND_OPAQUE, 4)),
    TYPE(I64, SCALARS(KIND_OPAQUE, 8)),

    TYPE(Q4_0, BLOCKS(32, 18), ERROR(0.086F), .largest_value = F16_MAX, .encoding_cost = 2),
    TYPE(Q4_1, BLOCKS(32, 20), ERROR(0.078F), .largest_value = F16_MAX, .encoding_cost = 2),
    TYPE(Q5_0, BLOCKS(32, 22), ERROR(0.043F), .largest_value = F16_MAX, .encoding_cost = 2),
    TYPE(Q5_1, BLOCKS(32, 24), ERROR(0.038F), .largest_value = F16_MAX, .encoding_cost = 2),
    TYPE(Q8_0, BLOCKS(32, 34), ERROR(0.0054F), .largest_value = 127 * F16_MAX, .is_cheap = true),
    TYPE(IQ4_NL, BLOCKS(32, 18), ERROR(0.076F), .largest_value = F16_MAX, .encoding_cost = 8),
    TYPE(IQ4_XS, BLOCKS(256, 136), ERROR(0.077F), .largest_value = F16_MAX, .encoding_cost = 8),

    TYPE(Q2_K, BLOCKS(256, 84), ERROR(0.29F), .largest_value = F16_MAX, .encoding_cost = 5),
    TYPE(Q3_K, BLOCKS(256, 110), ERROR(0.15F), .largest_value = F16_MAX, .encoding_cost = 5),
    TYPE(Q4_K, BLOCKS(256, 144), ERROR(0.072F), .largest_value = F16_MAX, .encoding_cost = 5),
    TYPE(Q5_K, BLOCKS(256, 176), ERROR(0.036F), .largest_value = F16_MAX, .encoding_cost = 5),
    TYPE(Q6_K, BLOCKS(256, 210), ERROR(0.018F), .largest_value = F16_MAX, .encoding_cost = 5),

    TYPE(IQ1_S, BLOCKS(256, 50), ERROR(0.5F), .largest_value = F16_MAX, .encoding_cost = 40),
    TYPE(IQ1_M, BLOCKS(256, 56), ERROR(0.47F), .largest_value = F16_MAX, .encoding_cost = 40),
    TYPE(IQ2_XXS, BLOCKS(256, 66), ERROR(0.35F), .largest_value = F16_MAX, .encoding_cost = 40),
    TYPE(IQ2_XS, BLOCKS(256, 74), ERROR(0.3F), .largest_value = F16_MAX, .encoding_cost = 40),
    TYPE(IQ2_S, BLOCKS(256, 82), ERROR(0.27F), .largest_value = F16_MAX, .encoding_cost = 40),
    TYPE(IQ3_XXS, BLOCKS(256, 98), ERROR(0.21F), .largest_value = F16_MAX, .encoding_cost = 40),
    TYPE(IQ3_S, BLOCKS(256, 110), ERROR(0.17F), .largest_value = F16_MAX, .encoding_cost = 40),

    TYPE(TQ1_0, BLOCKS(256, 54), ERROR(0.81F), .largest_value = F16_MAX, .is_cheap = true),
    TYPE(TQ2_0, BLOCKS(256, 66), ERROR(0.81F), .largest_value = F16_MAX, .is_cheap = true),
    TYPE(Q1_0, BLOCKS(128, 18), ERROR(0.6F), .largest_value = F16_MAX, .is_cheap = true),
    TYPE(Q2_0, BLOCKS(64, 18), ERROR(0.4F), .largest_value = F16_MAX, .encoding_cost = 5),
    TYPE(F8_E4M3, BLOCKS(1, 1), .typical_error = 0.027F, .error_floor = 0.001F,
         .largest_value = 448, .is_cheap = true),
    TYPE(MXFP4, BLOCKS(32, 17), ERROR(0.115F), .largest_value = F16_MAX, .encoding_cost = 5),
    TYPE(NVFP4, BLOCKS(64, 36), .typical_error = 0.1F, .error_floor = 0.002F,
         .largest_value = 6 * 448, .encoding_cost = 5),
};

const struct type *type_of(uint32_t id) {
    return id < TYPE_ID_END && types[id].name != NULL ? &types[id] : NULL;
}

const struct type *type_named(const char *name) {
    for (uint32_t id = 0; id < TYPE_ID_END; id++) {
        if (types[id].name != NULL && strcasecmp(types[id].name, name) == 0) {
            return &types[id];
        }
    }
    return NULL;
}
