#include "validate/kernel_samples.h"

#include <math.h>

#include "core/support/arena.h"

// SplitMix64.
static uint64_t next_random(uint64_t *seed) {
    uint64_t bits = *seed += 0x9E3779B97F4A7C15;
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9;
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EB;
    return bits ^ (bits >> 31);
}

enum shape {
    SHAPE_BELL,     // within 2 of zero
    SHAPE_CONSTANT, // 1
    SHAPE_POSITIVE, // 0 to 4
    SHAPE_TIES,     // halves from -8 to 8
    SHAPE_SPARSE,   // a few, among zeros
    SHAPE_OUTLIERS, // a few, among others a thousand times smaller
    SHAPE_SPREAD,   // over 40 powers of two
    SHAPE_UNEVEN,   // each 16 values a size of their own
};

static const struct kind {
    enum shape shape;
    float scale;
} value_kinds[SAMPLE_KINDS] = {
    {SHAPE_BELL, 0.04F},     {SHAPE_CONSTANT, 0.0F},    {SHAPE_CONSTANT, -0.0F},
    {SHAPE_CONSTANT, 0.37F}, {SHAPE_CONSTANT, -3e38F},  {SHAPE_BELL, 1.0F},
    {SHAPE_BELL, 1e-4F},     {SHAPE_BELL, 3e-7F},       {SHAPE_BELL, 1e-12F},
    {SHAPE_BELL, 1e-37F},    {SHAPE_BELL, 1e-41F},      {SHAPE_BELL, 5e4F},
    {SHAPE_POSITIVE, 0.01F}, {SHAPE_POSITIVE, -100.0F}, {SHAPE_TIES, 0.125F},
    {SHAPE_SPARSE, 0.5F},    {SHAPE_OUTLIERS, 20.0F},   {SHAPE_SPREAD, 4.0F},
    {SHAPE_UNEVEN, 0.3F},
};

static const struct kind importance_kinds[] = {
    {SHAPE_POSITIVE, 3.0F}, {SHAPE_SPREAD, 1e30F},    {SHAPE_CONSTANT, 0.0F},  {SHAPE_SPARSE, 1.0F},
    {SHAPE_UNEVEN, 1e-30F}, {SHAPE_POSITIVE, 1e-38F}, {SHAPE_CONSTANT, 3e38F},
};

static float draw(enum shape shape, uint64_t *seed, int64_t index) {
    uint64_t bits = next_random(seed);
    int sum = 0;
    for (int i = 0; i < 4; i++) {
        sum += (int)((bits >> (14 * i)) & 0x3FFF);
    }
    float bell = (float)(sum - 0x7FFE) * 0x1p-14F;
    int choice = (int)(bits >> 56);
    switch (shape) {
    case SHAPE_CONSTANT:
        return 1.0F;
    case SHAPE_POSITIVE:
        return bell + 2.0F;
    case SHAPE_TIES:
        return 0.5F * (float)(choice % 33 - 16);
    case SHAPE_SPARSE:
        return choice < 12 ? bell : 0.0F;
    case SHAPE_OUTLIERS:
        return choice < 6 ? bell : bell * 1e-3F;
    case SHAPE_SPREAD:
        return ldexpf(bell, -(choice % 40));
    case SHAPE_UNEVEN:
        return ldexpf(bell, -(int)(index / 16 * 7 % 11));
    default:
        return bell;
    }
}

void sample_values(uint64_t seed, float largest, int64_t count, float *values) {
    for (int64_t i = 0; i < count; i++) {
        struct kind kind = value_kinds[i / SAMPLE_RUN_VALUES % SAMPLE_KINDS];
        float value = kind.scale * draw(kind.shape, &seed, i);
        values[i] = fabsf(value) > largest ? copysignf(largest, value) : value;
    }
}

void sample_importance(uint64_t seed, int64_t count, float *importance) {
    uint64_t first_kind = seed % COUNT_OF(importance_kinds);
    for (int64_t i = 0; i < count; i++) {
        struct kind kind =
            importance_kinds[(first_kind + i / SAMPLE_RUN_VALUES) % COUNT_OF(importance_kinds)];
        importance[i] = fabsf(kind.scale * draw(kind.shape, &seed, i));
    }
}

void sample_bytes(uint64_t seed, size_t size, uint8_t *bytes) {
    for (size_t i = 0; i < size; i++) {
        bytes[i] = (uint8_t)next_random(&seed);
    }
}

int64_t first_different_value(const float *a, const float *b, int64_t count) {
    for (int64_t i = 0; i < count; i++) {
        if (a[i] != b[i] && !(isnan(a[i]) && isnan(b[i]))) {
            return i;
        }
    }
    return -1;
}
