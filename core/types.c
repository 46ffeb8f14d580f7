#include "core/types.h"

#include <float.h>
#include <strings.h>

#define F16_MAX 65504.0F

#define TYPE(type_name, ...)                                                                       \
    [TYPE_##type_name] = {.id = TYPE_##type_name, .name = #type_name, __VA_ARGS__}
#define BLOCKS(values, bytes)                                                                      \
    .kind = KIND_QUANTIZED, .block_values = (values), .block_bytes = (bytes)
#define SCALARS(type_kind, bytes) .kind = (type_kind), .block_values = 1, .block_bytes = (bytes)

static const struct type types[TYPE_ID_END] = {
    TYPE(F32, SCALARS(KIND_FLOAT, 4), .largest_value = FLT_MAX, .is_cheap = true),
    TYPE(F16, SCALARS(KIND_FLOAT, 2), .largest_value = F16_MAX, .is_cheap = true),
    TYPE(BF16, SCALARS(KIND_FLOAT, 2), .largest_value = 0x1.FEp127F, .is_cheap = true),
    TYPE(F64, SCALARS(KIND_OPAQUE, 8)),
    TYPE(I8, SCALARS(KIND_OPAQUE, 1)),
    TYPE(I16, SCALARS(KIND_OPAQUE, 2)),
    TYPE(I32, SCALARS(KIND_OPAQUE, 4)),
    TYPE(I64, SCALARS(KIND_OPAQUE, 8)),

    TYPE(Q4_0, BLOCKS(32, 18), .largest_value = F16_MAX),
    TYPE(Q4_1, BLOCKS(32, 20), .largest_value = F16_MAX),
    TYPE(Q5_0, BLOCKS(32, 22), .largest_value = F16_MAX),
    TYPE(Q5_1, BLOCKS(32, 24), .largest_value = F16_MAX),
    TYPE(Q8_0, BLOCKS(32, 34), .largest_value = 127 * F16_MAX, .is_cheap = true),
    TYPE(IQ4_NL, BLOCKS(32, 18), .largest_value = F16_MAX),
    TYPE(IQ4_XS, BLOCKS(256, 136), .largest_value = F16_MAX),

    TYPE(Q2_K, BLOCKS(256, 84), .largest_value = F16_MAX),
    TYPE(Q3_K, BLOCKS(256, 110), .largest_value = F16_MAX),
    TYPE(Q4_K, BLOCKS(256, 144), .largest_value = F16_MAX),
    TYPE(Q5_K, BLOCKS(256, 176), .largest_value = F16_MAX),
    TYPE(Q6_K, BLOCKS(256, 210), .largest_value = F16_MAX),

    TYPE(IQ1_S, BLOCKS(256, 50), .largest_value = F16_MAX),
    TYPE(IQ1_M, BLOCKS(256, 56), .largest_value = F16_MAX),
    TYPE(IQ2_XXS, BLOCKS(256, 66), .largest_value = F16_MAX),
    TYPE(IQ2_XS, BLOCKS(256, 74), .largest_value = F16_MAX),
    TYPE(IQ2_S, BLOCKS(256, 82), .largest_value = F16_MAX),
    TYPE(IQ3_XXS, BLOCKS(256, 98), .largest_value = F16_MAX),
    TYPE(IQ3_S, BLOCKS(256, 110), .largest_value = F16_MAX),

    TYPE(TQ1_0, BLOCKS(256, 54), .largest_value = F16_MAX, .is_cheap = true),
    TYPE(TQ2_0, BLOCKS(256, 66), .largest_value = F16_MAX, .is_cheap = true),
    TYPE(Q1_0, BLOCKS(128, 18), .largest_value = F16_MAX, .is_cheap = true),
    TYPE(MXFP4, BLOCKS(32, 17), .largest_value = F16_MAX),
    TYPE(NVFP4, BLOCKS(64, 36), .largest_value = 6 * 448),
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
