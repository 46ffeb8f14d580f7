// Which types take error feedback, and the order of columns that their factor must have.
#pragma once

#include "core/tensors/types.h"

// Whether feedback changes the type's blocks. The codebook types need a factor that has pivots.
bool feedback_serves(const struct type *type, bool has_pivots);

// Lists each column once: whole panels of neighbours, by falling importance. `columns` passes
// `factor_fits`, and `importance` is finite.
void feedback_order(const float *importance, int64_t columns, int32_t *order);

// Whether an order keeps each panel's neighbours together, as `feedback_order` does.
bool order_keeps_panels(const int32_t *order, int64_t columns);
