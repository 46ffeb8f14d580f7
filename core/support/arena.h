// Memory and resources that are released together. An arena belongs to one thread at a time.
#pragma once

#include <stddef.h>

#include "core/support/error.h"

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

struct arena;

// Allocations never return NULL: when memory runs out, the arena calls its owner's handler, which
// must not return. So a size read from a file is checked against a stated limit first.
typedef void out_of_memory_handler(void);

struct arena *arena_create(out_of_memory_handler *out_of_memory);

// A new arena with the same handler, for short-lived data. The caller destroys it.
struct arena *arena_create_scratch(const struct arena *like);

// Runs the deferred calls, newest first, then frees the memory. Accepts NULL.
void arena_destroy(struct arena *arena);

// Has `release(resource)` called when the arena is destroyed.
void arena_defer(struct arena *arena, void (*release)(void *resource), void *resource);
// The newest resource that was deferred with `release`, or NULL. So the users of one arena can
// share a resource without a global.
void *arena_find_deferred(const struct arena *arena, void (*release)(void *resource));

// Zeroed memory for `count` items, aligned to 16 bytes.
__attribute__((returns_nonnull)) void *arena_array(struct arena *arena, size_t count, size_t size);
#define arena_new(arena, type, count) ((type *)arena_array(arena, count, sizeof(type)))

// Says that memory of an arena will not be read again, so that its whole pages go back to the
// system.
void arena_forget(void *memory, size_t size);

// A copy of `size` bytes, followed by a NUL.
__attribute__((returns_nonnull)) void *arena_copy(struct arena *arena, const void *data,
                                                  size_t size);
__attribute__((returns_nonnull)) char *arena_string(struct arena *arena, const char *string);
__attribute__((returns_nonnull)) char *arena_format(struct arena *arena, const char *format, ...)
    PRINTF_LIKE(2);

// A growing array is a pointer and a count that start at zero and change only through
// `arena_push`, which yields a pointer to a new zeroed last item. Pushing may move the array.
//     *arena_push(arena, names, name_count) = name;
#define arena_push(arena, items, count)                                                            \
    ((items) = arena_grow(arena, items, count, sizeof(*(items))), &(items)[(count)++])
__attribute__((returns_nonnull)) void *arena_grow(struct arena *arena, const void *items,
                                                  size_t count, size_t size);
