// Whether blocks decode to finite values. For most types their F16 scales alone decide that.
#include <math.h>

#include "core/backends/device.h"
#include "core/support/numbers.h"

static bool scales_are_finite(const struct type *type, const uint8_t *blocks, int64_t count) {
    const uint8_t *end = blocks + type_bytes(type, count);
    // An exponent of all ones carries into the top bit of the scale's high byte.
    unsigned carries = 0;
    for (const uint8_t *block = blocks; block < end; block += type->block_bytes) {
        carries |= (block[type->scale_offset + 1] & 0x7C) + 4;
        carries |= (block[type->scale_offset + 2 * type->scale_count - 1] & 0x7C) + 4;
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
    return type->scale_count > 0 ? scales_are_finite(type, blocks, count)
                                 : values_are_finite(type, blocks, count);
}
