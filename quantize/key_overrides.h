// Metadata that the user sets: KEY=TYPE:VALUE, where TYPE is int, float, bool or str.
#pragma once

#include "core/tensors/metadata.h"

// Parses one into `overrides`. A malformed one is FAULT_USAGE.
bool key_overrides_add(struct context *context, struct metadata *overrides, const char *argument);

// Refuses a new key that is a slip for one that the model has.
bool key_overrides_check(struct context *context, const struct metadata *overrides,
                         const struct metadata *metadata);

// llama.cpp refuses a key of an unexpected type. So a number takes the width of the value that it
// replaces, and it is an error if it does not fit or if the kinds differ. A new key is the first of
// u32, i32 and i64 that fits, or f32.
bool key_overrides_apply(struct context *context, const struct metadata *overrides,
                         struct metadata *metadata);
