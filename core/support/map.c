#include "core/support/map.h"

#include <xxhash.h>

// A slot is free while its key has no data.
struct map_slot {
    struct text key;
    size_t value;
};

static struct map_slot *find(const struct map *map, struct text key) {
    size_t mask = map->capacity - 1;
    size_t index = XXH3_64bits(key.data, key.size) & mask;
    while (map->slots[index].key.data != NULL && !text_equals(map->slots[index].key, key)) {
        index = (index + 1) & mask;
    }
    return &map->slots[index];
}

static void grow(struct arena *arena, struct map *map) {
    struct map old = *map;
    map->capacity = old.capacity == 0 ? 16 : 2 * old.capacity;
    map->slots = arena_new(arena, struct map_slot, map->capacity);
    for (size_t index = 0; index < old.capacity; index++) {
        if (old.slots[index].key.data != NULL) {
            *find(map, old.slots[index].key) = old.slots[index];
        }
    }
}

size_t map_put(struct arena *arena, struct map *map, struct text key, size_t value) {
    if (4 * map->count >= 3 * map->capacity) {
        grow(arena, map);
    }
    struct map_slot *slot = find(map, key);
    size_t previous = MAP_ABSENT;
    if (slot->key.data == NULL) {
        slot->key = key.size == 0 ? text_of("") : key;
        map->count++;
    } else {
        previous = slot->value;
    }
    slot->value = value;
    return previous;
}

size_t map_get(const struct map *map, struct text key) {
    if (map->count == 0) {
        return MAP_ABSENT;
    }
    const struct map_slot *slot = find(map, key);
    return slot->key.data == NULL ? MAP_ABSENT : slot->value;
}
