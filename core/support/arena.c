#include "core/support/arena.h"

#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/system/system.h"

#if defined(__has_feature)
#if __has_feature(address_sanitizer)
#define SEPARATE_ALLOCATIONS
#endif
#endif

// Requests up to this size share a block. Under AddressSanitizer none does, so that it sees
// overruns.
#if defined(__SANITIZE_ADDRESS__) || defined(SEPARATE_ALLOCATIONS)
#define LARGEST_SHARED 0
#else
#define LARGEST_SHARED (16 << 10)
#endif
#define SHARED_BLOCK_BYTES (128 << 10)
#define ALIGNMENT 16
#define FIRST_CAPACITY 4

struct block {
    struct block *next;
    _Alignas(ALIGNMENT) char data[];
};

struct deferred {
    struct deferred *next;
    void (*release)(void *resource);
    void *resource;
};

struct arena {
    out_of_memory_handler *out_of_memory;
    struct block *blocks;
    struct deferred *deferred;
    char *free;
    size_t free_bytes;
};

static _Noreturn void give_up(out_of_memory_handler *out_of_memory) {
    out_of_memory();
    __builtin_trap();
}

struct arena *arena_create(out_of_memory_handler *out_of_memory) {
    struct arena *arena = calloc(1, sizeof *arena);
    if (arena == NULL) {
        give_up(out_of_memory);
    }
    arena->out_of_memory = out_of_memory;
    return arena;
}

struct arena *arena_create_scratch(const struct arena *like) {
    return arena_create(like->out_of_memory);
}

void arena_destroy(struct arena *arena) {
    if (arena == NULL) {
        return;
    }
    for (const struct deferred *call = arena->deferred; call != NULL; call = call->next) {
        call->release(call->resource);
    }
    while (arena->blocks != NULL) {
        struct block *next = arena->blocks->next;
        free(arena->blocks);
        arena->blocks = next;
    }
    free(arena);
}

void arena_defer(struct arena *arena, void (*release)(void *resource), void *resource) {
    struct deferred *call = arena_new(arena, struct deferred, 1);
    *call = (struct deferred){arena->deferred, release, resource};
    arena->deferred = call;
}

void *arena_find_deferred(const struct arena *arena, void (*release)(void *resource)) {
    const struct deferred *call = arena->deferred;
    while (call != NULL && call->release != release) {
        call = call->next;
    }
    return call != NULL ? call->resource : NULL;
}

static char *add_block(struct arena *arena, size_t bytes) {
    struct block *block = calloc(1, sizeof *block + bytes);
    if (block == NULL) {
        give_up(arena->out_of_memory);
    }
    block->next = arena->blocks;
    arena->blocks = block;
    return block->data;
}

void *arena_array(struct arena *arena, size_t count, size_t size) {
    size_t bytes = 0;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > SIZE_MAX / 2) {
        give_up(arena->out_of_memory);
    }
    if (bytes >= LARGEST_SHARED + (size_t)1 || LARGEST_SHARED == 0) {
        return add_block(arena, bytes);
    }
    bytes = bytes == 0 ? ALIGNMENT : (bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    if (bytes > arena->free_bytes) {
        arena->free = add_block(arena, SHARED_BLOCK_BYTES);
        arena->free_bytes = SHARED_BLOCK_BYTES;
    }
    void *memory = arena->free;
    arena->free += bytes;
    arena->free_bytes -= bytes;
    return memory;
}

void arena_forget(void *memory, size_t size) {
    size_t page = system_page_bytes();
    size_t skipped = -(uintptr_t)memory % page;
    if (size >= skipped + page) {
        system_forget_pages((char *)memory + skipped, (size - skipped) / page * page);
    }
}

void *arena_copy(struct arena *arena, const void *data, size_t size) {
    void *copy = arena_array(arena, size + 1, 1);
    if (size > 0) {
        memcpy(copy, data, size);
    }
    return copy;
}

char *arena_string(struct arena *arena, const char *string) {
    return arena_copy(arena, string, strlen(string));
}

char *arena_format(struct arena *arena, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    if (length < 0) {
        give_up(arena->out_of_memory);
    }
    char *string = arena_array(arena, (size_t)length + 1, 1);
    va_start(arguments, format);
    vsnprintf(string, (size_t)length + 1, format, arguments);
    va_end(arguments);
    return string;
}

// The capacity is not stored: it is the least power of two that holds `count`.
void *arena_grow(struct arena *arena, const void *items, size_t count, size_t size) {
    char *grown = (char *)items;
    if (count == 0) {
        grown = arena_array(arena, FIRST_CAPACITY, size);
    } else if (count >= FIRST_CAPACITY && (count & (count - 1)) == 0) {
        grown = arena_array(arena, 2 * count, size);
        memcpy(grown, items, count * size);
    }
    memset(grown + count * size, 0, size);
    return grown;
}
