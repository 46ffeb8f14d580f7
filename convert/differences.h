// Some models do a thing that llama.cpp cannot, so that the file would answer differently from its
// source. Where that is more than Q8_0's noise, the user decides.
#pragma once

#include "core/support/context.h"

// Fails with the formatted text, which says what would differ, and names --accept-differences as
// the way out. If `is_accepted`, the text is only a warning.
bool difference_accept(struct context *context, bool is_accepted, const char *format, ...)
    PRINTF_LIKE(3);
