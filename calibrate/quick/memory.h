// Gives a schedule's buffers their memory, before the model runs. Layers repeat, so a buffer takes
// over the memory of an earlier one of its size, and the whole is about one layer's worth.
#pragma once

#include "core/support/context.h"

// Memory that lives from the beginning of one stage to the end of another.
struct buffer {
    size_t number; // in the order of making
    size_t size;
    size_t first_stage;
    size_t last_stage;
    bool starts_filled; // from `initial`, or with zeros if that is NULL
    const void *initial;
    void *data;
};

// Sorts the buffers by their first stages, and sets their data. FAULT_INPUT above 8 GiB in all.
bool buffers_place(struct context *context, struct buffer **buffers, size_t count);
