// An importance file, in either form.
#include <assert.h>
#include <math.h>
#include <stdlib.h>

#include "quantize/importance_file.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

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
        }
    }
    arena_destroy(context.arena);
    return 0;
}
