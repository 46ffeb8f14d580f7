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

// After how many blocks a batch meets the same columns again.
static int64_t importance_period(const struct encode_task *task) {
    int64_t row_blocks = task->columns / BLOCK_VALUES;
    int64_t period = row_blocks;
    while (period % LANES != 0) {
        period += row_blocks;
    }
    return period;
}

// Batches of the same columns follow one another, so their importance is prepared only once.
static void encode_task(const struct encode_task *task) {
    int64_t blocks = task->rows * task->columns / BLOCK_VALUES;
    int source_stride = BLOCK_VALUES * task->source_type->block_bytes;
    bool reads_importance = task->importance != NULL && SEARCHES(task->effort);
    int64_t period = reads_importance ? importance_period(task) : LANES;
    block_state block;
    block.effort = task->effort;
    block.has_importance = task->importance != NULL;
    for (int64_t start = 0; start < period; start += LANES) {
        block.holds_importance = false;
        for (int64_t first = start; first < blocks; first += period) {
            int64_t left = blocks - first;
            batch_load_values(block.values, task->source_type->id,
                              (const uint8_t *)task->source + first * source_stride, BLOCK_VALUES,
                              left < LANES ? (int)left : LANES);
            bool is_weighed = block.holds_importance;
            if (reads_importance && !is_weighed) {
                batch_load_importance(block.weights, task, first);
                block.holds_importance = true;
            }
            encode_weighed_block(&block, is_weighed);
            batch_store_blocks((uint8_t *)task->blocks + first * BLOCK_BYTES, block.words,
                               BLOCK_BYTES, left);
        }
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
#ifdef HIGHEST_LEVEL
    .has_levels = true,
#endif
#ifdef LONG_TABLE_WORDS
    .table = long_table,
    .table_bytes = sizeof long_table,
#endif
};
