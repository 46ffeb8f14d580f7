// The YAML between two lines of "---" at the top of a model card.
#pragma once

#include "core/support/json.h"

#define FRONT_MATTER_MOST_BYTES (8 << 20)
#define FRONT_MATTER_MOST_DEPTH 64

// Sets `*tree` to an object, which is empty if the card has no front matter. Every scalar stays
// the text that was written, so `no` is Norwegian and 1.10 is not 1.1. Aliases become null.
bool front_matter_read(struct context *context, struct text card, const cJSON **tree);
