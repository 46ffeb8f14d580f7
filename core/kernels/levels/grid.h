// In the types of this folder, each value is rounded alone, to one of its group's levels.
//
//   value = step * level(code) + offset
//
// Once choose_scales has run, group_grid, nearest_code and code_value are all that it takes to
// round and decode one value of any of them. A type defines, beside what block.h asks for:
//
//   CODE_LOW_BITS, CODE_HIGH_BITS     the two fields of a code; the second may be empty
//   HAS_OFFSET                        1: levels count from 0.  0: they lie around 0, with no offset
//   HAS_LEVEL_TABLE                   1: the uneven levels of IQ4
//   SCALE_LOW_BITS, SCALE_HIGH_BITS   in a block of several groups, the fields of the integers that
//                                     multiply the block's F16 step and offset
#pragma once

#define GROUP_COUNT (BLOCK_VALUES / GROUP_VALUES)
#define HIGHEST_CODE ((1 << (CODE_LOW_BITS + CODE_HIGH_BITS)) - 1)

#ifndef HAS_LEVEL_TABLE
#define HAS_LEVEL_TABLE 0
#endif

// What choose_scales leaves.
#define STORED_STEP 0
#define STORED_OFFSET 1
#if GROUP_COUNT > 1
#define STEP_MULTIPLE(group) (2 + (group))
#define OFFSET_MULTIPLE(group) (2 + GROUP_COUNT + (group))
#define SCALE_COUNT (2 + (1 + HAS_OFFSET) * GROUP_COUNT)
#define MULTIPLE_COUNT (1 << (SCALE_LOW_BITS + SCALE_HIGH_BITS))
#define LOWEST_MULTIPLE (HAS_OFFSET == 1 ? 0 : -MULTIPLE_COUNT / 2)
#define HIGHEST_MULTIPLE (LOWEST_MULTIPLE + MULTIPLE_COUNT - 1)
#else
#define PLAIN_INVERSE 2 // of plain rounding's step, before that was rounded to F16
#define PLAIN_OFFSET 3
#define SCALE_COUNT 4
#endif

// Whether the quickest effort gives ggml's own bytes.
#ifndef HAS_PLAIN_ROUNDING
#define HAS_PLAIN_ROUNDING (GROUP_COUNT == 1 && HAS_LEVEL_TABLE == 0)
#endif
// Those types search so briefly that preparing the block would take a third of the time.
#define WEIGHS_ITSELF HAS_PLAIN_ROUNDING
#define SEARCHES(effort) (!HAS_PLAIN_ROUNDING || (effort) != QUICKEST_EFFORT)

#include "core/kernels/block.h"

#ifdef INGOT_GLSL
#define UNUSED(name)
#else
#define UNUSED(name) (void)(name)
#endif

#if HAS_LEVEL_TABLE

#define LOWEST_LEVEL (-127)
#define HIGHEST_LEVEL 113

TABLE(int, whole_levels, 16) = {-127, -104, -83, -65, -49, -35, -22, -10,
                                1,    13,   25,  38,  53,  69,  89,  113};
// Halfway from each level to the next.
TABLE(float, boundaries, 16) = {-115.5F, -93.5F, -74.0F, -57.0F, -42.0F, -28.5F, -16.0F, -4.5F,
                                7.0F,    19.0F,  31.5F,  45.5F,  61.0F,  79.0F,  101.0F, 1e30F};

OPERATION lane level_of(ilane code) {
    return to_lane(ilook_up(whole_levels, code));
}

// A curve that passes within a tenth or so of each level's code.
#define CURVE_MIDDLE 7.92F
#define CURVE_SLOPE 0.0905F
#define CURVE_BEND 0.000235F
OPERATION lane rough_code(lane level) {
    lane inside = clamped(level, as_float(LOWEST_LEVEL), as_float(HIGHEST_LEVEL));
    return CURVE_MIDDLE + inside * (CURVE_SLOPE - CURVE_BEND * magnitude(inside));
}

OPERATION ilane code_near_level(lane level) {
    ilane below = to_ilane(rough_code(level));
    return iselect(level > look_up(boundaries, below), below + 1, below);
}

#else

#ifndef LOWEST_LEVEL
#define LOWEST_LEVEL (HAS_OFFSET == 1 ? 0 : -(HIGHEST_CODE + 1) / 2)
#endif
#define HIGHEST_LEVEL (LOWEST_LEVEL + HIGHEST_CODE)

OPERATION lane level_of(ilane code) {
    return to_lane(code + LOWEST_LEVEL);
}

OPERATION ilane code_near_level(lane level) {
    lane inside = clamped(level, as_float(LOWEST_LEVEL), as_float(HIGHEST_LEVEL));
    return nearest_ilane(inside) - LOWEST_LEVEL;
}

#endif

// In the units of the block's values.
STRUCT(grid) {
    lane step;
    lane inverse_step;
    lane offset;
};

OPERATION grid make_grid(lane step, lane offset) {
    grid made;
    made.step = step;
    made.inverse_step = divide(1.0F, step);
    made.offset = offset;
    return made;
}

OPERATION grid group_grid(block_ref block, int group) {
    lane step = half_in_block(block, scale_at(block, STORED_STEP));
    lane offset = splat(0.0F);
#if HAS_OFFSET
    offset = half_in_block(block, scale_at(block, STORED_OFFSET));
#endif
#if GROUP_COUNT > 1
    step *= to_lane(scale_at(block, STEP_MULTIPLE(group)));
#if HAS_OFFSET
    offset = -(offset * to_lane(scale_at(block, OFFSET_MULTIPLE(group))));
#endif
#else
    UNUSED(group);
#endif
    return make_grid(step, offset);
}

OPERATION ilane nearest_code(grid on, lane value) {
    return code_near_level((HAS_OFFSET == 1 ? value - on.offset : value) * on.inverse_step);
}

OPERATION lane code_value(grid on, ilane code) {
    lane scaled = on.step * level_of(code);
    return HAS_OFFSET == 1 ? scaled + on.offset : scaled;
}

STRUCT(bounds) {
    lane least;
    lane greatest;
};

OPERATION bounds group_bounds(block_ref block, int group) {
    int first = group * GROUP_VALUES;
    bounds found;
    found.least = value_at(block, first);
    found.greatest = found.least;
    UNROLL
    for (int i = 0; i < GROUP_VALUES; i += 2) {
        lane even = value_at(block, first + i);
        lane odd = value_at(block, first + i + 1);
        found.least = minimum(found.least, minimum(even, odd));
        found.greatest = maximum(found.greatest, maximum(even, odd));
    }
    return found;
}

// Zero for a step so small that no F16 has use for it, and its inverse might overflow.
OPERATION lane unless_negligible(lane step) {
    return select(magnitude(step) < power_of_two(-40), 0.0F, step);
}

// The value of the largest magnitude.
OPERATION lane extreme_of(bounds range) {
    return select(range.greatest > -range.least, range.greatest, range.least);
}

OPERATION void change_scale(block_ref block, int index, mask changes, ilane scale) {
    set_scale(block, index, iselect(changes, scale, scale_at(block, index)));
}

OPERATION void keep_scales(block_ref block, OUT(ilane, kept, SCALE_COUNT)) {
    ROLLED
    for (int i = 0; i < SCALE_COUNT; i++) {
        kept[i] = scale_at(block, i);
    }
}

OPERATION void restore_scales(block_ref block, mask restores, IN(ilane, kept, SCALE_COUNT)) {
    ROLLED
    for (int i = 0; i < SCALE_COUNT; i++) {
        change_scale(block, i, restores, kept[i]);
    }
}

#if GROUP_COUNT > 1

OPERATION lane nearest_multiple(lane multiple) {
    return round_even(clamped(multiple, as_float(LOWEST_MULTIPLE), as_float(HIGHEST_MULTIPLE)));
}

// The F16 that groups take multiples of. Subnormal ones are coarse, so those are rounded up, to
// keep the largest group in reach.
OPERATION ilane stored_unit(block_ref block, lane wanted) {
    lane slack = power_of_two(-25) * block_inverse_unit(block);
    return stored_half(block, wanted + select(wanted < 0.0F, -slack, slack));
}

#endif
