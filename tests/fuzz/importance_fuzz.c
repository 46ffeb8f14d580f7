// An importance file, in either form, or a calibration file.
#include <assert.h>
#include <math.h>
#include <stdlib.h>

#include "quantize/calibration.h"
#include "quantize/importance_file.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

// Takes the entry to be of one matrix.
static void read_calibration(struct context *context, const struct model *file,
                             const struct importance_entry *entry) {
    const struct factor *factor = NULL;
    if (calibration_factors(context, file, entry->name, entry->count, 1, &factor) &&
        factor != NULL) {
        assert(factor->offset + 2 * factor_coefficient_count(entry->count) <= factor->bytes->size);
        assert(factor->order[0] >= 0 && factor->order[0] < entry->count);
    }
    float costs[TYPE_ID_END];
    if (calibration_costs(context, file, entry->name, costs)) {
        assert(isfinite(costs[TYPE_Q4_0]));
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct error error;
    struct context context = {.arena = arena_create(abort), .error = &error};
    struct importance_file file;
    if (importance_file_read(&context, bytes_from_memory(context.arena, "fuzz", data, size),
                             &file)) {
        for (size_t index = 0; index < file.entry_count; index++) {
            const struct importance_entry *entry = &file.entries[index];
            assert(importance_file_entry(&file, entry->name) == entry);
            for (int64_t column = 0; column < entry->count; column++) {
                assert(isfinite(entry->values[column]) && entry->values[column] >= 0);
            }
            if (file.calibration != NULL) {
                read_calibration(&context, file.calibration, entry);
            }
        }
    }
    arena_destroy(context.arena);
    return 0;
}
