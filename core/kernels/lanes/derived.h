// The operations of lanes.h that every device builds alike from the others.
#pragma once

#define SIGN_BIT (-0x7FFFFFFF - 1)
#define MAGNITUDE_BITS 0x7FFFFFFF
#define LARGEST_HALF 65504.0F

#define nowhere() (isplat(0) > 0)
#define clamped(x, low, high) minimum(maximum(x, low), high)
#define iclamped(i, low, high) iminimum(imaximum(i, low), high)
#define sign_extended(i, bit_count) ((isplat(i) << (32 - (bit_count))) >> (32 - (bit_count)))
// The power of two at or below the magnitude of a normal value.
#define exponent_of(x) (((bits_of(x) >> 23) & 0xFF) - 127)
// From -126 to 127.
#define power_of_two(i) from_bits(((i) + 127) << 23)
#define parity(i) parity_of_ilane(isplat(i))
#define nearest_ilane_away(x) round_lane_away(splat(x))
#define half_bits(x) half_of_lane(splat(x))
#define half_value(i) lane_of_half(isplat(i))

// 1 if an odd number of the low 8 bits is set.
OPERATION ilane parity_of_ilane(ilane i) {
    ilane four = i ^ (i >> 4);
    ilane two = four ^ (four >> 2);
    return (two ^ (two >> 1)) & 1;
}

// Adding the float just below one half, then truncating, is exact for every input.
OPERATION ilane round_lane_away(lane x) {
    return to_ilane(x + from_bits((bits_of(x) & SIGN_BIT) | 0x3EFFFFFF));
}

// One Newton step toward 1 / sqrt(x). No device's own square root is used: Vulkan's is not exact.
OPERATION lane refine_inverse_root(lane x, lane estimate) {
    return estimate * (1.5F - 0.5F * (x * estimate * estimate));
}

// 1 / sqrt(x) within 0.2%, starting from the halved exponent.
OPERATION lane rough_inverse_root(lane x) {
    return refine_inverse_root(x, from_bits(0x5F375A86 - ((bits_of(x) & MAGNITUDE_BITS) >> 1)));
}

// Too large a value becomes infinity.
OPERATION ilane half_of_lane(lane x) {
    ilane size = iminimum(bits_of(x) & MAGNITUDE_BITS, 143 << 23);
    ilane normal = (size - (112 << 23) + 0xFFF + ((size >> 13) & 1)) >> 13;
    // Beside one half, a float's last place is that of a subnormal F16.
    ilane subnormal = bits_of(from_bits(size) + 0.5F) - (126 << 23);
    return iselect(size < (113 << 23), subnormal, normal) | ((bits_of(x) >> 16) & 0x8000);
}

// Reads the low 16 bits.
OPERATION lane lane_of_half(ilane bits) {
    ilane size = bits & 0x7FFF;
    ilane normal = (size << 13) + iselect(size < 0x7C00, 112 << 23, 224 << 23);
    ilane subnormal = bits_of(to_lane(size) * power_of_two(-24));
    return from_bits(iselect(size < 0x400, subnormal, normal) | ((bits & 0x8000) << 16));
}
