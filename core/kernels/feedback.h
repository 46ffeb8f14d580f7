// The rounding step of error feedback, for every type of levels/. Each lane works on its own row.
//
// Errors are cut to 16 significant bits and shares have 8, so their products are exact. A fused
// multiply-add then gives the same bits as two operations, and each device may use the quicker.
#pragma once

// For the uneven levels, and `grid`.
#include "core/kernels/types/iq4_nl.h"

// With the least share, this keeps every product and sum clear of denormals.
#define LEAST_ERROR_EXPONENT (-60)

STRUCT(rounding) {
    lane code;
    lane error;
};

// Rounds `value + fed`. Even levels run from `lowest` to `highest`; equal bounds mean IQ4's levels.
OPERATION rounding round_with_feedback(grid on, int lowest, int highest, lane value, lane fed) {
    lane wanted = (value + fed - on.offset) * on.inverse_step;
    lane level;
    rounding result;
    if (lowest == highest) {
        ilane code = code_near_level(wanted);
        level = level_of(code);
        result.code = to_lane(code);
    } else {
        level = round_even(clamped(wanted, as_float(lowest), as_float(highest)));
        result.code = level - as_float(lowest);
    }
    lane error = value - (on.step * level + on.offset);
    mask is_negligible = magnitude(error) < power_of_two(LEAST_ERROR_EXPONENT);
    result.error = select(is_negligible, 0.0F, from_bits(bits_of(error) & ~0xFF));
    return result;
}
