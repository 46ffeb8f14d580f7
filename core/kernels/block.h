// One block in each lane, as a kernel sees it. A kernel is core/kernels/types/<type>.h; the build
// finds it by that name. It defines, before it includes this file:
//
//   BLOCK_VALUES, BLOCK_BYTES   as in its row, or of a run (core/backends/runs.h)
//   GROUP_VALUES                how many values one call of quantize_group rounds
//   SCALE_COUNT                 how many ilanes choose_scales leaves for the later steps
//   CODE_COUNT                  how many ilanes quantize_group leaves in all (default BLOCK_VALUES)
//   SEARCHES(effort)            whether the block is first normalised and weighted (default true)
//   WEIGHS_ITSELF               skips both, and leaves any importance as weights (default false)
//
// and after it, the three steps of the encoder, and the decoder:
//
//   FUNCTION void choose_scales(block_ref block)              values, weights -> set_scale
//   FUNCTION void quantize_group(block_ref block, int group)  values, weights, scales -> set_code
//   FUNCTION void pack(block_ref block)                       scales, codes -> put_bits
//   FUNCTION void decode(block_ref block)                     bits_at -> set_value
//
// Two more steps are optional, each announced by a macro such as HAS_QUANTIZE_BLOCK:
//
//   FUNCTION void prepare_weights(block_ref block)   work that rows with the same weights can reuse
//   FUNCTION void quantize_block(block_ref block)    in place of quantize_group for each group
//
// Where SEARCHES holds, the values are divided by block_unit, a power of two, so that the largest
// magnitude lies in [1, 2). Those below 2^-20 of that are zero, and so is a whole block below
// 2^-40. Weights lie between 2^-24 and 4. Elsewhere values are as given, and there are no weights.
//
// Encoders run with denormals flushed to zero. Never use the sign of a computed zero, and keep
// infinity and NaN out of what is selected: devices differ on both.
#pragma once

#include "core/kernels/lanes.h"

#ifndef CODE_COUNT
#define CODE_COUNT BLOCK_VALUES
#endif
#ifndef WEIGHS_ITSELF
#define WEIGHS_ITSELF false
#endif
#ifndef SEARCHES
#define SEARCHES(effort) true
#endif

#define BLOCK_WORDS ((BLOCK_BYTES + 3) / 4)

// The values of `enum effort`.
#define QUICKEST_EFFORT 0
#define DEFAULT_EFFORT 1
#define BEST_EFFORT 2

STRUCT(block_state) {
    lane values[BLOCK_VALUES];
    lane weights[BLOCK_VALUES];
    ilane scales[SCALE_COUNT];
    ilane codes[CODE_COUNT];
    ilane words[BLOCK_WORDS];
    lane unit;
    lane inverse_unit;
    int effort;
    bool has_importance;
    bool holds_importance; // the weights come from importance alone, so they suit any row
};

#ifdef INGOT_GLSL
// GLSL has no pointers, so a thread's one block is a global.
block_state thread_block;
#define block_ref int
#define STATE(block) thread_block
#else
typedef block_state *block_ref;
#define STATE(block) (*(block))
#endif

// Indexes are uniform.
#define value_at(block, index) (STATE(block).values[index])
#define weight_at(block, index) (STATE(block).weights[index])
#define scale_at(block, index) (STATE(block).scales[index])
#define code_at(block, index) (STATE(block).codes[index])
#define set_value(block, index, value) (STATE(block).values[index] = splat(value))
#define set_scale(block, index, scale) (STATE(block).scales[index] = isplat(scale))
#define set_code(block, index, code) (STATE(block).codes[index] = isplat(code))
#define block_unit(block) (STATE(block).unit)
#define block_inverse_unit(block) (STATE(block).inverse_unit)
#define block_effort(block) (STATE(block).effort)
#define block_has_importance(block) (STATE(block).has_importance)

OPERATION void set_weight(block_ref block, int index, lane weight) {
    STATE(block).weights[index] = weight;
    STATE(block).holds_importance = false;
}

// The F16 to store for a scale of the normalised values: always finite, and never a negative zero.
OPERATION ilane stored_half(block_ref block, lane scale) {
    ilane bits = half_bits(clamped(scale * block_unit(block), -LARGEST_HALF, LARGEST_HALF));
    return iselect(bits == 0x8000, 0, bits);
}

// What a stored F16 is worth beside the normalised values.
OPERATION lane half_in_block(block_ref block, ilane bits) {
    return half_value(bits) * block_inverse_unit(block);
}

// Sets `count` bits (1 to 32) of the block, which starts as zeros. Bit 8n is the lowest of byte n.
// `bits` has no higher bit set. Quickest when `first` is a constant, as in an UNROLL loop.
OPERATION void put_bits(block_ref block, int first, int count, ilane bits) {
    int offset = first & 31;
    STATE(block).words[first >> 5] |= bits << offset;
    if (offset + count > 32) {
        STATE(block).words[(first + count - 1) >> 5] |= shift_right(bits, 32 - offset);
    }
}

// Reads `count` bits (1 to 32), not sign-extended.
OPERATION ilane bits_at(block_ref block, int first, int count) {
    int offset = first & 31;
    ilane bits = shift_right(STATE(block).words[first >> 5], offset);
    if (offset + count > 32) {
        bits |= STATE(block).words[(first + count - 1) >> 5] << (32 - offset);
    }
    return bits & shift_right(-1, 32 - count);
}
