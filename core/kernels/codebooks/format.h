// The format of the IQ1, IQ2 and IQ3 types. A block is 256 values, in sub-blocks, in groups of 8:
//
//   value = F16 * SCALE_UNIT * (2 * the sub-block's step + 1) * the signed or shifted level
//
// A type includes its grid and defines, before this file:
//
//   BLOCK_BYTES, SCALE_UNIT
//   SUB_VALUES, STEP_COUNT   a sub-block's size, and how many steps its scale has
//   SIGNS                    one of the four below
//   the search's settings    see scales.h
//   MISS_COST                see paired.h; not for a shifted type
//
// and after it, lay_out, which names each field's place once, for both packing and decoding.
#pragma once

#define FREE_SIGNS 0      // a sign for each value
#define EVEN_SIGNS 1      // 7 signs for a group: the eighth makes the count of negative ones even
#define SUB_BLOCK_SHIFT 2 // levels -1, 0 and 1, plus or minus SHIFT by a bit for each sub-block
#define GROUP_SHIFT 3     // the same, by a bit for each group
#define IS_SHIFTED (SIGNS >= SUB_BLOCK_SHIFT)
#define SHIFT 0.125F

#define BLOCK_VALUES 256
#define GROUP_VALUES 8
#define GROUP_COUNT (BLOCK_VALUES / GROUP_VALUES)
#define GROUP_ENTRIES (GROUP_VALUES / GRID_WIDTH)
#define SUB_COUNT (BLOCK_VALUES / SUB_VALUES)
#define SUB_GROUPS (SUB_VALUES / GROUP_VALUES)
#define SUB_ENTRIES (SUB_VALUES / GRID_WIDTH)

// Scales. A step has its sub-block's shift bit, if any, above it.
#define STEP_SLOT(sub) (sub)
#define HALF_SLOT SUB_COUNT
#define SCALE_COUNT (SUB_COUNT + 1)
// Codes, and after them the notes of groups.h, and those of the search for scales.
#define SIGNS_SLOT(group) (group)
#define INDEX_SLOT(entry) (GROUP_COUNT + (entry))
#define TILE_GROUPS 8
#define NOTES_A_GROUP (14 + 3 * GROUP_ENTRIES)
#define TILE_NOTES INDEX_SLOT(BLOCK_VALUES / GRID_WIDTH)
#define SEARCH_NOTES (TILE_NOTES + TILE_GROUPS * NOTES_A_GROUP)
// Those of paired.h, 9 for at most 8 values, lie where the best effort has its later parabolas.
#define PAIR_NOTES (SEARCH_NOTES + 128)
#define CODE_COUNT (IS_SHIFTED ? SEARCH_NOTES + 256 : PAIR_NOTES + 9 * GROUP_COUNT)

#include "core/kernels/block.h"
#include "core/kernels/codebooks/entries.h"

#define note_at(block, slot) from_bits(code_at(block, slot))
#define set_note(block, slot, note) set_code(block, slot, bits_of(note))

#define TOP_MULTIPLE as_float(2 * STEP_COUNT - 1)
#define LEAST_SCALE power_of_two(-30) // keeps squares and products normal

// A block's unit is what a level of 1 is worth at step 0, beside the normalised values.
OPERATION lane unit_of_half(block_ref block, ilane bits) {
    return maximum(half_in_block(block, bits) * SCALE_UNIT, LEAST_SCALE);
}

OPERATION ilane half_of_unit(block_ref block, lane unit) {
    return stored_half(block, unit * (1.0F / SCALE_UNIT));
}

OPERATION lane multiple_of_step(ilane step) {
    return to_lane(2 * (step & (STEP_COUNT - 1)) + 1);
}

OPERATION lane shift_where(mask is_negative) {
    return select(is_negative, -SHIFT, SHIFT);
}

// Moves `count` bits of a field, from its bit `low` on, to or from bit `first` of the block. A
// field's lowest bits come first.
OPERATION ilane moved_bits(block_ref block, bool packs, ilane field, int low, int count,
                           int first) {
    if (packs) {
        put_bits(block, first, count, (field >> low) & ((1 << count) - 1));
        return field;
    }
    return field | (bits_at(block, first, count) << low);
}

OPERATION void move_scale(block_ref block, bool packs, int slot, int low, int count, int first) {
    ilane field = packs || low > 0 ? scale_at(block, slot) : isplat(0);
    set_scale(block, slot, moved_bits(block, packs, field, low, count, first));
}

OPERATION void move_code(block_ref block, bool packs, int slot, int low, int count, int first) {
    ilane field = packs || low > 0 ? code_at(block, slot) : isplat(0);
    set_code(block, slot, moved_bits(block, packs, field, low, count, first));
}

OPERATION void lay_out(block_ref block, bool packs);

FUNCTION void pack(block_ref block) {
    lay_out(block, true);
}

FUNCTION void decode_group(block_ref block, int group, lane unit) {
    ilane step = scale_at(block, STEP_SLOT(group / SUB_GROUPS));
    lane scale = unit * multiple_of_step(step);
    ilane signs = SIGNS == SUB_BLOCK_SHIFT ? step & STEP_COUNT : code_at(block, SIGNS_SLOT(group));
    if (SIGNS == EVEN_SIGNS) {
        signs |= parity(signs) << 7;
    }
    UNROLL
    for (int part = 0; part < GROUP_ENTRIES; part++) {
        ilane index = code_at(block, INDEX_SLOT(group * GROUP_ENTRIES + part));
        ilane digits = long_look_up(index);
        UNROLL
        for (int place = 0; place < GRID_WIDTH; place++) {
            int i = part * GRID_WIDTH + place;
            lane level = level_at(digits, place);
            level = IS_SHIFTED ? level + shift_where(signs != 0)
                               : from_bits(bits_of(level) | ((signs >> i) << 31));
            set_value(block, group * GROUP_VALUES + i, scale * level);
        }
    }
}

FUNCTION void decode(block_ref block) {
    lay_out(block, false);
    lane unit = half_value(scale_at(block, HALF_SLOT)) * SCALE_UNIT;
    ROLLED
    for (int group = 0; group < GROUP_COUNT; group++) {
        decode_group(block, group, unit);
    }
}

#include "core/kernels/codebooks/groups.h"

#include "core/kernels/codebooks/exact.h"

#include "core/kernels/codebooks/scales.h"
