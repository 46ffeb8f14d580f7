// TQ1_0: 256 ternary values in 54 bytes.
//
//   32 bytes of 5 codes | 16 bytes of 5 codes | 4 bytes of 4 codes | F16
//
// A byte over 256 is a fraction, and its codes are that fraction's first digits in base 3. In a run
// of n bytes, they belong to values that lie n apart.
#pragma once

#define BLOCK_BYTES 54
#include "core/kernels/codebooks/ternary.h"

#define BYTE_DIGITS 5

// Each run starts at the value BYTE_DIGITS * first_byte.
OPERATION void pack_run(block_ref block, int first_byte, int bytes, int digits) {
    ROLLED
    for (int i = 0; i < bytes; i++) {
        ilane number = isplat(0);
        UNROLL
        for (int digit = 0; digit < BYTE_DIGITS; digit++) {
            number += number + number;
            if (digit < digits) {
                number += code_at(block, BYTE_DIGITS * first_byte + digit * bytes + i);
            }
        }
        // number * 256 / 243, rounded up.
        put_bits(block, 8 * (first_byte + i), 8, (number * 69042 + 65400) >> 16);
    }
}

OPERATION void decode_run(block_ref block, int first_byte, int bytes, int digits, lane scale) {
    ROLLED
    for (int i = 0; i < bytes; i++) {
        ilane fraction = bits_at(block, 8 * (first_byte + i), 8);
        UNROLL
        for (int digit = 0; digit < digits; digit++) {
            fraction = (fraction & 0xFF) * 3;
            set_value(block, BYTE_DIGITS * first_byte + digit * bytes + i,
                      scale * to_lane((fraction >> 8) - 1));
        }
    }
}

FUNCTION void pack(block_ref block) {
    pack_run(block, 0, 32, 5);
    pack_run(block, 32, 16, 5);
    pack_run(block, 48, 4, 4);
    put_bits(block, 8 * 52, 16, scale_at(block, 0));
}

FUNCTION void decode(block_ref block) {
    lane scale = half_value(bits_at(block, 8 * 52, 16));
    decode_run(block, 0, 32, 5, scale);
    decode_run(block, 32, 16, 5, scale);
    decode_run(block, 48, 4, 4, scale);
}
