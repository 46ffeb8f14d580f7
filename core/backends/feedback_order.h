// The order in which error feedback rounds a matrix's columns. A factor is made for one order.
#pragma once

#include "core/tensors/types.h"

// Types of one kind can use the same factor.
enum feedback_order_kind {
    FEEDBACK_NONE,       // the type takes no feedback
    FEEDBACK_BY_COLUMNS, // by falling importance
    FEEDBACK_BY_PANELS,  // likewise, but each FACTOR_PANEL neighbours stay together and in order
    FEEDBACK_KIND_END
};

enum feedback_order_kind feedback_order_kind(const struct type *type);

// Lists each column once in `order`. `columns` passes `factor_fits`, and `importance` is finite.
void feedback_order(const struct type *type, const float *importance, int64_t columns,
                    int32_t *order);
