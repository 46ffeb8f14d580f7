#include "core/support/map.h"

#include <xxhash.h>

// A large model has several maps of all its tensors, so a slot is small. It is free while it has no
// key.
struct map_slot {
    const char *key;
    uint32_t key_size;
    uint32_t successor; // of the value, so that MAP_ABSENT is 0
};

static struct text key_of(const struct map_slot *slot) {
    return (struct text){slot->key, slot->key_size};
}

static size_t value_of(const struct map_slot *slot) {
    return (size_t)slot->successor - 1;
}

static struct map_slot *find(const struct map *map, struct text key) {
    size_t mask = map->capacity - 1;
    size_t index = XXH3_64bits(key.data, key.size) & mask;
    while (map->slots[index].key != NULL && !text_equals(key_of(&map->slots[index]), key)) {
        index = (index + 1) & mask;
    }
    return &map->slots[index];
}

static void grow(struct arena *arena, struct map *map) {
    struct map old = *map;
    map->capacity = old.capacity == 0 ? 16 : 2 * old.capacity;
    map->slots = arena_new(arena, struct map_slot, map->capacity);
    for (size_t index = 0; index < old.capacity; index++) {
        if (old.slots[index].key != NULL) {
            *find(map, key_of(&old.slots[index])) = old.slots[index];
        }
    }
    map_forget(&old);
}

void map_forget(struct map *map) {
    arena_forget(map->slots, map->capacity * sizeof *map->slots);
    *map = (struct map){0};
}

size_t map_put(struct arena *arena, struct map *map, struct text key, size_t value) {
    if (4 * map->count >= 3 * map->capacity) {
        grow(arena, map);
    }
    struct map_slot *slot = find(map, key);
    size_t previous = value_of(slot);
    if (slot->key == NULL) {
        slot->key = key.size == 0 ? "" : key.data;
        slot->key_size = (uint32_t)key.size;
        map->count++;
    }
    slot->successor = (uint32_t)(value + 1);
    return previous;
}

size_t map_get(const struct map *map, struct text key) {
    if (map->count == 0) {
        return MAP_ABSENT;
    }
    return value_of(find(map, key));
}
