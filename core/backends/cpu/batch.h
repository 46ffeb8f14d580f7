// A batch is LANES consecutive blocks, one in each lane. These move a batch into lanes and back.
// `count` is how many blocks there really are: spare lanes repeat the last, and are never stored.
#pragma once

#include "core/backends/cpu/code.h"
#include "core/kernels/lanes.h"

#define batch_load_values IN_THIS_SET(batch_load_values)
#define batch_load_importance IN_THIS_SET(batch_load_importance)
#define batch_store_values IN_THIS_SET(batch_store_values)
#define batch_load_blocks IN_THIS_SET(batch_load_blocks)
#define batch_store_blocks IN_THIS_SET(batch_store_blocks)

// `block_values` is a multiple of 32.
void batch_load_values(lane *values, enum type_id type, const void *source, int block_values,
                       int count);
void batch_load_importance(lane *weights, const struct encode_task *task, int64_t first_block);
void batch_store_values(float *target, const lane *values, int block_values, int count);

// `left` is how many blocks lie between here and the buffer's end, those of later batches included.
void batch_load_blocks(ilane *words, const uint8_t *source, int block_bytes, int64_t left);
void batch_store_blocks(uint8_t *target, const ilane *words, int block_bytes, int64_t left);
