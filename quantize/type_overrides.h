// Types that the user gives tensors by name: PATTERN=TYPE.
#pragma once

#include "core/tensors/model.h"

// Start it zeroed.
struct type_overrides {
    struct type_override {
        const char *pattern; // a regular expression, sought anywhere in the name, in any case
        const struct type *type;
        void *compiled;
    } * items;
    size_t count;
};

// A malformed one is FAULT_USAGE.
bool type_overrides_add(struct context *context, struct type_overrides *overrides,
                        const char *argument);
// Adds each word of a file. A # at the start of a word begins a comment, up to the line's end.
bool type_overrides_add_file(struct context *context, struct type_overrides *overrides,
                             struct bytes *file);

// Sets `chosen[i]` to the first override that matches `tensors[i]`, or NULL. Fails if one matches
// nothing, and warns if one asks in vain for a change to tensors that are never quantized.
bool type_overrides_match(struct context *context, const struct type_overrides *overrides,
                          const struct model *model, const struct planned_tensor *tensors,
                          size_t tensor_count, const struct type_override **chosen);

// A --tensor-type-file, which llama-quantize reads too, that names each matrix's type.
struct text plan_as_type_overrides(struct arena *arena, const struct plan *plan);
