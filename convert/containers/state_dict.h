// The tensors that a pickled state_dict describes.
#pragma once

#include "convert/containers/dtype.h"
#include "convert/containers/pickle.h"
#include "core/support/map.h"
#include "core/tensors/view.h"

// Bytes that tensors share.
struct storage {
    const char *key;
    uint64_t size;
    uint64_t offset; // in the file; 0 until the container has found it
};

struct pickled_tensor {
    const char *name;
    const struct dtype *dtype;
    size_t storage;
    struct view view; // lies inside the storage; `stored` is not set
};

struct state_dict {
    struct pickled_tensor *tensors;
    size_t tensor_count;
    struct storage *storages;
    size_t storage_count;
    struct map storage_index;
};

// Whether tensors are made with this global.
bool state_dict_allows_global(const char *name);

// Reads `root`, or the state_dict that a trainer's checkpoint holds. `dict` starts zeroed.
bool state_dict_read(struct context *context, const struct pickle_value *root,
                     struct state_dict *dict);
