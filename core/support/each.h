// Runs the small reads of planning side by side, since each remote one takes a round trip.
#pragma once

#include "core/support/context.h"

// A step's context has an arena of its own, which lives as long as the caller's.
typedef bool each_step(struct context *context, void *user, size_t index);

// Calls `step` for each index below `count`: on many threads if `is_remote`, otherwise in order.
// Reports the failure with the lowest index.
bool run_each(struct context *context, size_t count, bool is_remote, each_step *step, void *user);
