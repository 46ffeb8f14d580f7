// One type's kernels for one instruction set; the build names the type in KERNEL and KERNEL_FILE.
#include "core/backends/cpu/batch.h"

#include KERNEL_FILE
#include "core/kernels/encode.h"

_Static_assert(QUICKEST_EFFORT == EFFORT_QUICKEST && BEST_EFFORT == EFFORT_BEST, "efforts differ");
_Static_assert(BLOCK_VALUES % 32 == 0 && BLOCK_VALUES <= 256 && BLOCK_BYTES <= 256,
               "no such batch");
#ifdef LONG_TABLE_WORDS
_Static_assert(LONG_TABLE_WORDS <= 4096, "the table does not fit GPU_TABLE_BYTES");
#endif

static void encode_task(const struct encode_task *task) {
    int64_t blocks = task->rows * task->columns / BLOCK_VALUES;
    int source_stride = BLOCK_VALUES * task->source_type->block_bytes;
    block_state block;
    block.effort = task->effort;
    block.has_importance = task->importance != NULL;
    for (int64_t first = 0; first < blocks; first += LANES) {
        int64_t left = blocks - first;
        batch_load_values(block.values, task->source_type->id,
                          (const uint8_t *)task->source + first * source_stride, BLOCK_VALUES,
                          left < LANES ? (int)left : LANES);
        if (block.has_importance && SEARCHES(block.effort)) {
            batch_load_importance(block.weights, task, first);
        }
        encode_block(&block);
        batch_store_blocks((uint8_t *)task->blocks + first * BLOCK_BYTES, block.words, BLOCK_BYTES,
                           left);
    }
}

static void decode_task(const struct decode_task *task) {
    int64_t blocks = task->count / BLOCK_VALUES;
    block_state block;
    for (int64_t first = 0; first < blocks; first += LANES) {
        int64_t left = blocks - first;
        batch_load_blocks(block.words, (const uint8_t *)task->blocks + first * BLOCK_BYTES,
                          BLOCK_BYTES, left);
        decode(&block);
        batch_store_values(task->values + first * BLOCK_VALUES, block.values, BLOCK_VALUES,
                           left < LANES ? (int)left : LANES);
    }
}

const struct cpu_kernel IN_THIS_SET(JOIN(kernel, KERNEL)) = {
    .encode = encode_task,
    .decode = decode_task,
#ifdef LONG_TABLE_WORDS
    .table = long_table,
    .table_bytes = sizeof long_table,
#endif
};
