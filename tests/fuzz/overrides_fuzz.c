// A file of PATTERN=TYPE words, a KEY=KIND:VALUE and a list of layers.
#include <stdlib.h>

#include "quantize/key_overrides.h"
#include "quantize/prune.h"
#include "quantize/type_overrides.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct error error;
    struct context context = {.arena = arena_create(abort), .error = &error};
    const char *word = arena_copy(context.arena, data, size);
    type_overrides_add_file(&context, &(struct type_overrides){0},
                            bytes_from_memory(context.arena, "fuzz", data, size));
    layer_set_add(&context, &(struct layer_set){0}, word);
    struct metadata overrides = {0};
    if (key_overrides_add(&context, &overrides, word)) {
        key_overrides_apply(&context, &overrides, &(struct metadata){0});
    }
    arena_destroy(context.arena);
    return 0;
}
