// A page of the Hub's file listing.
#include <assert.h>
#include <stdlib.h>

#include "remote/listing.h"
#include "remote/names.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct error error;
    struct context context = {.arena = arena_create(abort), .error = &error};
    struct listing listing = {0};
    listing_add_page(&context, (struct text){arena_copy(context.arena, data, size), size},
                     &listing);
    for (size_t i = 0; i < listing.count; i++) {
        const struct entry *entry = &listing.entries[i];
        assert(is_safe_path(entry->path));
        assert(!entry->hash || is_hex(entry->hash, 40) || is_hex(entry->hash, 64));
    }
    arena_destroy(context.arena);
    return 0;
}
