#include "tests/support/test_context.h"

#include <stdlib.h>

int test_context_open(void **state) {
    struct arena *arena = arena_create(abort);
    struct context *context = arena_new(arena, struct context, 1);
    context->arena = arena;
    context->error = arena_new(arena, struct error, 1);
    *state = context;
    return 0;
}

int test_context_close(void **state) {
    arena_destroy(((struct context *)*state)->arena);
    return 0;
}

// SplitMix64.
uint64_t test_random(uint64_t *seed) {
    uint64_t mixed = *seed += 0x9E3779B97F4A7C15U;
    mixed = (mixed ^ (mixed >> 30)) * 0xBF58476D1CE4E5B9U;
    mixed = (mixed ^ (mixed >> 27)) * 0x94D049BB133111EBU;
    return mixed ^ (mixed >> 31);
}
