// A hash table from strings to indices. Start it zeroed. It keeps pointers to its keys.
#pragma once

#include "core/support/text.h"

#define MAP_ABSENT SIZE_MAX

struct map {
    struct map_slot *slots;
    size_t capacity;
    size_t count;
};

// Sets the key's value. Returns the value that it had, or MAP_ABSENT.
size_t map_put(struct arena *arena, struct map *map, struct text key, size_t value);
size_t map_get(const struct map *map, struct text key);
