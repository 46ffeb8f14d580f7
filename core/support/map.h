// A hash table from strings to indices, both below 2^32 - 1. Start it zeroed. It keeps pointers to
// its keys. Once a key is added, other copies of the struct are no longer valid.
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
// Empties it, and gives its memory back.
void map_forget(struct map *map);
