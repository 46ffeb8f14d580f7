// Size targets, from their flags to the bytes that an output may have.
#pragma once

#include "quantize/allocate.h"
#include "run/options.h"

#define DEFAULT_FIT_TOKENS 4096

// Adds those of --target-size, --target-bpw and --fit, in that order.
bool targets_parse(struct context *context, const struct run_options *options,
                   struct size_target **targets, size_t *count);

// What --fit leaves to the cache and the buffers of a context of `tokens`. A notice says how much.
bool fit_reserve(struct context *context, const struct draft *draft, int64_t tokens,
                 uint64_t *bytes);
