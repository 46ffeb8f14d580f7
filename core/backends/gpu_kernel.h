// The work of one GPU thread: one block. CUDA, GLSL and OpenCL C define, before this file,
// `gpu_memory` and read_source, read_importance and write_result, all by 32-bit words. Blocks are
// padded to whole words on the GPU.
#pragma once

#include KERNEL_FILE
#include "core/kernels/encode.h"

// The values of `enum type_id`.
#define SOURCE_F32 0
#define SOURCE_F16 1

FUNCTION void load_values(gpu_memory memory, gpu_launch launch, int index, block_ref block) {
    if (launch.source_type == SOURCE_F32) {
        ROLLED
        for (int i = 0; i < BLOCK_VALUES; i++) {
            set_value(block, i, flushed(from_bits(read_source(memory, index * BLOCK_VALUES + i))));
        }
        return;
    }
    bool is_half = launch.source_type == SOURCE_F16;
    ROLLED
    for (int i = 0; i < BLOCK_VALUES; i += 2) {
        int pair = read_source(memory, (index * BLOCK_VALUES + i) >> 1);
        set_value(block, i, is_half ? half_value(pair) : flushed(from_bits(pair << 16)));
        set_value(block, i + 1,
                  is_half ? half_value(pair >> 16) : flushed(from_bits(pair & ~0xFFFF)));
    }
}

OPERATION void encode_on_gpu(gpu_memory memory, gpu_launch launch, int index, block_ref block) {
    block_effort(block) = launch.effort;
    block_has_importance(block) = launch.importance_blocks > 0;
    load_values(memory, launch, index, block);
    if (SEARCHES(launch.effort) && block_has_importance(block)) {
        int column = (index % launch.importance_blocks) * BLOCK_VALUES;
        ROLLED
        for (int i = 0; i < BLOCK_VALUES; i++) {
            set_weight(block, i, from_bits(read_importance(memory, column + i)));
        }
    }
    encode_block(block);
    ROLLED
    for (int i = 0; i < BLOCK_WORDS; i++) {
        write_result(memory, index * BLOCK_WORDS + i, STATE(block).words[i]);
    }
}

OPERATION void decode_on_gpu(gpu_memory memory, int index, block_ref block) {
    ROLLED
    for (int i = 0; i < BLOCK_WORDS; i++) {
        STATE(block).words[i] = read_source(memory, index * BLOCK_WORDS + i);
    }
    decode(block);
    ROLLED
    for (int i = 0; i < BLOCK_VALUES; i++) {
        write_result(memory, index * BLOCK_VALUES + i, bits_of(value_at(block, i)));
    }
}
