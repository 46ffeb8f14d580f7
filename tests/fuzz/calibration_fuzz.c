// A calibration file: its factors and costs.
#include <assert.h>
#include <math.h>
#include <stdlib.h>

#include "quantize/calibration.h"
#include "quantize/importance_file.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check_entry(struct context *context, const struct model *file, const char *name,
                        int64_t columns, int64_t matrices) {
    const struct factor *factors = NULL;
    if (calibration_factors(context, file, name, columns, matrices, &factors) && factors != NULL) {
        for (const struct factor *factor = factors; factor < factors + matrices; factor++) {
            for (int64_t k = 0; factor->order != NULL && k < columns; k++) {
                assert(factor->order[k] >= 0 && factor->order[k] < columns);
                assert(factor->offset + 2 * factor_coefficient_count(columns) <=
                       factor->bytes->size);
            }
        }
    }
    float costs[TYPE_ID_END];
    if (calibration_costs(context, file, name, costs)) {
        for (int id = 0; id < TYPE_ID_END; id++) {
            assert(costs[id] == UNKNOWN_COST || (isfinite(costs[id]) && costs[id] >= 0));
        }
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct error error;
    struct context context = {.arena = arena_create(abort), .error = &error};
    struct importance_file file;
    if (importance_file_read(&context, bytes_from_memory(context.arena, "fuzz", data, size),
                             &file) &&
        file.calibration != NULL) {
        for (size_t index = 0; index < file.entry_count; index++) {
            const struct importance_entry *entry = &file.entries[index];
            for (int64_t matrices = 1; matrices <= 2 && entry->count % matrices == 0; matrices++) {
                check_entry(&context, file.calibration, entry->name, entry->count / matrices,
                            matrices);
            }
        }
    }
    arena_destroy(context.arena);
    return 0;
}
