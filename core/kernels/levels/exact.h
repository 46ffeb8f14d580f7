// Finds the scales of a block whose values already lie on one of its type's grids, as those of a
// decoded file do. A search would only come near them.
//
// The values of each group must be whole multiples of one pitch, counted from zero or from their
// least. The true step is that pitch or a whole fraction of it, and a block's own step divides
// every group's pitch. Each guess is proved by decoding.
//
// The ordinary search is left with: a group of one repeated value other than its offset; negative
// F16s in a type with an offset, or one thousands of steps from zero; a block whose groups' pitches
// are all multiples of its step; and one whose widest group below zero skips codes evenly.
#pragma once

#include "core/kernels/levels/grid.h"
#include "core/kernels/normalise.h"

// The most steps between a group's origin and its farthest value.
#define LONGEST_SPAN (HAS_OFFSET == 1 ? HIGHEST_LEVEL : -LOWEST_LEVEL)

STRUCT(lattice) {
    bounds range;
    lane pitch;
    lane span; // in pitches; 0 where the values have no pitch
};

// Allows for a few roundings of normalised values.
OPERATION mask is_close(lane a, lane b) {
    return magnitude(a - b) <= power_of_two(-20);
}

OPERATION mask is_multiple(lane value, grid on) {
    return is_close(value, round_even(minimum(value * on.inverse_step, 1e6F)) * on.step);
}

OPERATION lane origin_of(bounds range) {
    return HAS_OFFSET == 1 ? range.least : splat(0.0F);
}

OPERATION lane reach_of(bounds range) {
    return HAS_OFFSET == 1 ? range.greatest - range.least : magnitude(extreme_of(range));
}

// A test that every block on a grid passes, and hardly any other: sums of multiples are multiples.
OPERATION mask may_be_exact(block_ref block, bounds first_range) {
    lane per_reach = divide(1.0F, unless_negligible(reach_of(first_range)));
    lane fractions[2];
    UNROLL
    for (int i = 0; i < 2; i++) {
        lane sum = splat(0.0F);
        UNROLL
        for (int j = 4 * i; j < 4 * i + 4; j++) {
            sum += value_at(block, j) - origin_of(first_range);
        }
        fractions[i] = sum * per_reach;
    }
    lane least_miss = splat(1.0F);
    // Every shorter span divides one of these.
    UNROLL_ON_CPU
    for (int span = LONGEST_SPAN / 2 + 1; span <= LONGEST_SPAN; span++) {
        lane a = fractions[0] * as_float(span);
        lane b = fractions[1] * as_float(span);
        least_miss = minimum(least_miss,
                             maximum(magnitude(a - round_even(a)), magnitude(b - round_even(b))));
    }
    return least_miss < power_of_two(-9);
}

FUNCTION lattice find_lattice(block_ref block, int group, mask wanted) {
    lattice found;
    found.range = group_bounds(block, group);
    found.pitch = splat(0.0F);
    found.span = splat(0.0F);
    ROLLED
    for (int span = 1; span <= LONGEST_SPAN && any_lane(wanted); span++) {
        grid on = make_grid(divide(reach_of(found.range), as_float(span)), origin_of(found.range));
        mask fits = wanted;
        ROLLED
        for (int i = 0; i < GROUP_VALUES && any_lane(fits); i++) {
            lane value = value_at(block, group * GROUP_VALUES + i);
            fits = both(fits, is_multiple(value - on.offset, on));
        }
        found.pitch = select(fits, on.step, found.pitch);
        found.span = select(fits, as_float(span), found.span);
        wanted = differ(wanted, fits);
    }
    return found;
}

FUNCTION mask decodes_exactly(block_ref block, int group, mask wanted) {
    grid on = group_grid(block, group);
    ROLLED
    for (int i = 0; i < GROUP_VALUES && any_lane(wanted); i++) {
        lane value = value_at(block, group * GROUP_VALUES + i);
        lane decoded = code_value(on, nearest_code(on, value));
        // Normalising has zeroed the least values.
        wanted =
            both(wanted, either(decoded == value, both(value == 0.0F, is_close(decoded, value))));
    }
    return wanted;
}

// These two store the nearest that a group can have, and return where that is close.
FUNCTION mask store_step(block_ref block, int group, mask wanted, lane step) {
#if GROUP_COUNT == 1
    change_scale(block, STORED_STEP, wanted, stored_half(block, step));
#else
    lane multiple = divide(step, half_in_block(block, scale_at(block, STORED_STEP)));
    change_scale(block, STEP_MULTIPLE(group), wanted, to_ilane(nearest_multiple(multiple)));
#endif
    return both(wanted, is_close(group_grid(block, group).step, step));
}

#if HAS_OFFSET
FUNCTION mask store_offset(block_ref block, int group, mask wanted, lane offset) {
#if GROUP_COUNT == 1
    change_scale(block, STORED_OFFSET, wanted, stored_half(block, offset));
#else
    lane multiple = divide(-offset, half_in_block(block, scale_at(block, STORED_OFFSET)));
    change_scale(block, OFFSET_MULTIPLE(group), wanted, to_ilane(nearest_multiple(multiple)));
#endif
    return both(wanted, is_close(group_grid(block, group).offset, offset));
}
#endif

// Tries one step, with each offset that leaves `spare_codes` unused between the two ends.
FUNCTION mask fit_step(block_ref block, int group, bounds range, mask wanted, lane step,
                       lane spare_codes) {
    wanted = store_step(block, group, wanted, step);
#if HAS_OFFSET
    step = group_grid(block, group).step;
    lane end = select(step < 0.0F, range.greatest, range.least);
    mask fitted = nowhere();
    for (int below = 0; any_lane(wanted); below++) {
        mask fits = store_offset(block, group, wanted, end - step * as_float(below));
        fitted = either(fitted, decodes_exactly(block, group, fits));
        wanted = both(both(wanted, negated(fitted)), spare_codes > as_float(below));
    }
    return fitted;
#else
    UNUSED(range);
    UNUSED(spare_codes);
    return decodes_exactly(block, group, wanted);
#endif
}

// Tries the pitch, then each whole fraction of it that the codes can span, with both signs.
FUNCTION mask fit_group(block_ref block, int group, lattice values, mask wanted) {
    mask fitted = nowhere();
    for (int i = 0; any_lane(wanted); i++) {
        int part_count = i / 2 + 1;
        float parts = as_float(part_count);
        lane spare_codes = as_float(LONGEST_SPAN) - values.span * parts;
        lane step = divide(values.pitch, i % 2 == 0 ? parts : -parts);
        wanted = both(wanted, spare_codes >= 0.0F);
        fitted = either(fitted, fit_step(block, group, values.range, wanted, step, spare_codes));
        wanted = both(both(wanted, negated(fitted)), values.pitch > 0.0F);
    }
    return fitted;
}

FUNCTION mask fit_groups(block_ref block, IN(lattice, groups, GROUP_COUNT), mask wanted) {
    ROLLED
    for (int group = 0; group < GROUP_COUNT && any_lane(wanted); group++) {
        wanted = fit_group(block, group, groups[group], wanted);
    }
    return wanted;
}

#if GROUP_COUNT == 1

#define fit_block fit_groups

#else

// Stores the largest F16 that divides every group's pitch.
FUNCTION mask find_block_step(block_ref block, IN(lattice, groups, GROUP_COUNT), mask wanted) {
    lane finest = splat(4.0F);
    ROLLED
    for (int group = 0; group < GROUP_COUNT; group++) {
        lane pitch = groups[group].pitch;
        finest = select(pitch > 0.0F, minimum(finest, pitch), finest);
    }
    mask found = nowhere();
    ROLLED
    for (int parts = 1; parts <= MULTIPLE_COUNT && any_lane(wanted); parts++) {
        ilane stored = stored_half(block, divide(finest, as_float(parts)));
        grid on = make_grid(half_in_block(block, stored), splat(0.0F));
        mask fits = wanted;
        ROLLED
        for (int group = 0; group < GROUP_COUNT && any_lane(fits); group++) {
            fits = both(fits, is_multiple(groups[group].pitch, on));
        }
        change_scale(block, STORED_STEP, fits, stored);
        found = either(found, fits);
        wanted = differ(wanted, fits);
    }
    return found;
}

#if HAS_OFFSET

// The block's offset divides that of a group that reaches below zero. Of those, the one that spans
// the most codes has the fewest offsets to try.
FUNCTION mask fit_block(block_ref block, IN(lattice, groups, GROUP_COUNT), mask wanted) {
    wanted = find_block_step(block, groups, wanted);
    lane depth = splat(0.0F);
    lane pitch = splat(0.0F);
    lane span = splat(0.0F);
    ROLLED
    for (int group = 0; group < GROUP_COUNT; group++) {
        mask is_below_zero = groups[group].range.least < 0.0F;
        mask is_wider = both(is_below_zero, groups[group].span > span);
        depth = select(is_wider, -groups[group].range.least, depth);
        pitch = select(is_wider, groups[group].pitch, pitch);
        span = select(is_wider, groups[group].span, span);
    }
    mask fitted = nowhere();
    for (int below = 0; any_lane(wanted); below++) {
        lane offset = depth + pitch * as_float(below);
        ROLLED
        for (int parts = 1; parts <= HIGHEST_MULTIPLE && any_lane(wanted); parts++) {
            ilane stored = stored_half(block, divide(offset, as_float(parts)));
            mask fits =
                both(wanted, is_close(half_in_block(block, stored) * as_float(parts), offset));
            change_scale(block, STORED_OFFSET, fits, stored);
            fitted = either(fitted, fit_groups(block, groups, fits));
            wanted = both(both(wanted, negated(fitted)), offset > 0.0F);
        }
        wanted = both(wanted, span + as_float(below) < as_float(LONGEST_SPAN));
    }
    return fitted;
}

#else

// The multiples reach one further below zero than above, so the sign of the step can matter.
FUNCTION mask fit_block(block_ref block, IN(lattice, groups, GROUP_COUNT), mask wanted) {
    wanted = find_block_step(block, groups, wanted);
    mask fitted = nowhere();
    ROLLED
    for (int sign = 0; sign < 2 && any_lane(wanted); sign++) {
        fitted = either(fitted, fit_groups(block, groups, wanted));
        wanted = both(wanted, negated(fitted));
        change_scale(block, STORED_STEP, wanted, scale_at(block, STORED_STEP) ^ 0x8000);
    }
    return fitted;
}

#endif
#endif

// Replaces the scales wherever exact ones are found.
LARGE_FUNCTION void prefer_exact_scales(block_ref block, mask wanted) {
    if (WEIGHS_ITSELF) {
        normalise_values(block, wanted);
    }
    lattice groups[GROUP_COUNT];
    ROLLED
    for (int group = 0; group < GROUP_COUNT; group++) {
        groups[group] = find_lattice(block, group, wanted);
        wanted = groups[group].span > 0.0F;
        if (!any_lane(wanted)) {
            return;
        }
    }
    ilane searched[SCALE_COUNT];
    keep_scales(block, searched);
    restore_scales(block, negated(fit_block(block, groups, wanted)), searched);
}
