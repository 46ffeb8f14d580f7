// F32, F16 and BF16, rounded to nearest with ties to even, as ggml rounds them.
#include "core/backends/cpu/code.h"
#include "core/backends/cpu/float_lanes.h"

// A NaN stays one, instead of rounding up to infinity or beyond.
OPERATION short_lane narrow_to_bf16(lane values) {
    ulane bits = (ulane)values;
    ilane rounded = (ilane)((bits + 0x7FFF + ((bits >> 16) & 1)) >> 16);
    mask is_nan = (bits_of(values) & MAGNITUDE_BITS) > 0x7F800000;
    return __builtin_convertvector(iselect(is_nan, (ilane)(bits >> 16) | 64, rounded), short_lane);
}

OPERATION void store_floats(enum type_id type, uint8_t *target, lane values) {
    if (type == TYPE_F32) {
        store_words(target, bits_of(values));
        return;
    }
    short_lane shorts = type == TYPE_F16 ? narrow_to_halves(values) : narrow_to_bf16(values);
    memcpy(target, &shorts, sizeof shorts);
}

OPERATION void convert_between(enum type_id from, const uint8_t *source, enum type_id to,
                               uint8_t *target, int64_t count) {
    int64_t done = 0;
    for (; done + LANES <= count; done += LANES) {
        store_floats(to, target + done * size_of(to),
                     load_floats(from, source + done * size_of(from)));
    }
    if (done < count) {
        uint8_t rest[sizeof(lane)] = {0};
        memcpy(rest, source + done * size_of(from), (count - done) * size_of(from));
        store_floats(to, rest, load_floats(from, rest));
        memcpy(target + done * size_of(to), rest, (count - done) * size_of(to));
    }
}

// Spelling out the types gives each pair a loop of its own.
OPERATION void convert_from(enum type_id from, const void *source, enum type_id to, void *target,
                            int64_t count) {
    if (to == TYPE_F32) {
        convert_between(from, source, TYPE_F32, target, count);
    } else if (to == TYPE_F16) {
        convert_between(from, source, TYPE_F16, target, count);
    } else {
        convert_between(from, source, TYPE_BF16, target, count);
    }
}

static void convert(enum type_id from, const void *source, enum type_id to, void *target,
                    int64_t count) {
    if (from == to) {
        memmove(target, source, count * size_of(from));
    } else if (from == TYPE_F32) {
        convert_from(TYPE_F32, source, to, target, count);
    } else if (from == TYPE_F16) {
        convert_from(TYPE_F16, source, to, target, count);
    } else {
        convert_from(TYPE_BF16, source, to, target, count);
    }
}

// Reads words; where those hold two values, `low` follows the first of each pair.
static uint32_t largest_bits(int value_bytes, const void *values, int64_t count) {
    const uint8_t *bytes = values;
    size_t size = count * value_bytes;
    ilane high = isplat(0);
    ilane low = isplat(0);
    for (size_t done = 0; done < size; done += sizeof(lane)) {
        ilane words = isplat(0);
        if (done + sizeof words <= size) {
            words = load_words(bytes + done);
        } else {
            uint8_t rest[sizeof words] = {0};
            memcpy(rest, bytes + done, size - done);
            words = load_words(rest);
        }
        high = imaximum(high, words & MAGNITUDE_BITS);
        low = imaximum(low, words & 0x7FFF);
    }
    ilane each = value_bytes == 4 ? high : imaximum(high >> 16, low);
    int32_t largest = 0;
    for (int i = 0; i < LANES; i++) {
        largest = each[i] > largest ? each[i] : largest;
    }
    return largest;
}

OPERATION struct squares sum_squares_of(const float *values, enum type_id type,
                                        const uint8_t *source, const float *weights,
                                        int64_t count) {
    lane errors = splat(0.0F);
    lane sizes = splat(0.0F);
    lane weight_sums = splat(0.0F);
    int64_t done = 0;
    for (; done + LANES <= count; done += LANES) {
        lane wanted = load_floats(type, source + done * size_of(type));
        lane error = load_floats(TYPE_F32, (const uint8_t *)(values + done)) - wanted;
        lane weight = weights == NULL ? splat(1.0F)
                                      : load_floats(TYPE_F32, (const uint8_t *)(weights + done));
        errors += weight * error * error;
        sizes += weight * wanted * wanted;
        weight_sums += weight;
    }
    float rest[LANES];
    convert_between(type, source + done * size_of(type), TYPE_F32, (uint8_t *)rest, count - done);
    struct squares sums = {0};
    for (int i = 0; done + i < count; i++) {
        float weight = weights == NULL ? 1 : weights[done + i];
        sums.error += weight * (values[done + i] - rest[i]) * (values[done + i] - rest[i]);
        sums.source += weight * rest[i] * rest[i];
        sums.weight += weight;
    }
    for (int i = 0; i < LANES; i++) {
        sums.error += errors[i];
        sums.source += sizes[i];
        sums.weight += weight_sums[i];
    }
    return sums;
}

static struct squares sum_squares(const float *values, enum type_id type, const void *source,
                                  const float *weights, int64_t count) {
    return type == TYPE_F32   ? sum_squares_of(values, TYPE_F32, source, weights, count)
           : type == TYPE_F16 ? sum_squares_of(values, TYPE_F16, source, weights, count)
                              : sum_squares_of(values, TYPE_BF16, source, weights, count);
}

const struct cpu_floats IN_THIS_SET(floats) = {convert, largest_bits, sum_squares};
