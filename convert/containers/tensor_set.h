// Stored tensors by name, while a checkpoint is being read and rewritten. Start it zeroed.
#pragma once

#include "core/support/map.h"
#include "core/tensors/stored.h"

#define TENSOR_COUNT_LIMIT ((size_t)1 << 20)
#define TENSOR_NAME_LIMIT 1024

struct tensor_set {
    const struct stored **slots; // in the order of adding; NULL where one was taken
    size_t slot_count;
    struct map index;
};

// Fails on a name that is present already, and at the limits above.
bool tensor_set_add(struct context *context, struct tensor_set *set, const struct stored *stored);
// NULL if absent.
const struct stored *tensor_set_get(const struct tensor_set *set, const char *name);
// The same, and removes it.
const struct stored *tensor_set_take(struct tensor_set *set, const char *name);
// Removes the tensor `name`, if there is one, and adds `stored`, which may have another name.
bool tensor_set_replace(struct context *context, struct tensor_set *set, const char *name,
                        const struct stored *stored);

// Empties the set, and gives its memory back. The tensors stay.
void tensor_set_forget(struct tensor_set *set);

// A copy of `stored` under another name.
struct stored *stored_renamed(struct arena *arena, const struct stored *stored, const char *name);
