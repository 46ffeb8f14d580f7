// Whether blocks decode to finite values. For most types their F16 scales alone decide that.
#include <math.h>

#include "core/backends/device.h"
#include "core/support/numbers.h"

static const struct scale_place {
    int offset; // in bytes
    int count;  // 0: the type has no plain F16 scale
} scale_places[TYPE_ID_END] = {
    [TYPE_Q4_0] = {0, 1},   [TYPE_Q4_1] = {0, 2},    [TYPE_Q5_0] = {0, 1},
    [TYPE_Q5_1] = {0, 2},   [TYPE_Q8_0] = {0, 1},    [TYPE_IQ4_NL] = {0, 1},
    [TYPE_IQ4_XS] = {0, 1}, [TYPE_Q2_K] = {80, 2},   [TYPE_Q3_K] = {108, 1},
    [TYPE_Q4_K] = {0, 2},   [TYPE_Q5_K] = {0, 2},    [TYPE_Q6_K] = {208, 1},
    [TYPE_IQ1_S] = {0, 1},  [TYPE_IQ2_XXS] = {0, 1}, [TYPE_IQ2_XS] = {0, 1},
    [TYPE_IQ2_S] = {0, 1},  [TYPE_IQ3_XXS] = {0, 1}, [TYPE_IQ3_S] = {0, 1},
    [TYPE_TQ1_0] = {52, 1}, [TYPE_TQ2_0] = {64, 1},  [TYPE_Q1_0] = {0, 1},
    [TYPE_Q2_0] = {0, 1},
};

static bool scales_are_finite(const struct type *type, const uint8_t *blocks, int64_t count) {
    struct scale_place place = scale_places[type->id];
    const uint8_t *end = blocks + type_bytes(type, count);
    // An exponent of all ones carries into the top bit of the scale's high byte.
    unsigned carries = 0;
    for (const uint8_t *block = blocks; block < end; block += type->block_bytes) {
        carries |= (block[place.offset + 1] & 0x7C) + 4;
        carries |= (block[place.offset + 2 * place.count - 1] & 0x7C) + 4;
    }
    return (carries & 0x80) == 0;
}

static bool values_are_finite(const struct type *type, const uint8_t *blocks, int64_t count) {
    enum {
        STEP = 4096
    };
    float values[STEP];
    for (int64_t done = 0; done < count; done += STEP) {
        int64_t part = MIN(count - done, STEP);
        cpu_decode(&(struct decode_task){type, blocks + type_bytes(type, done), part, values});
        if (!isfinite(cpu_largest_magnitude(type_of(TYPE_F32), values, part))) {
            return false;
        }
    }
    return true;
}

bool cpu_blocks_are_finite(const struct type *type, const void *blocks, int64_t count) {
    return scale_places[type->id].count > 0 ? scales_are_finite(type, blocks, count)
                                            : values_are_finite(type, blocks, count);
}
