#include "core/backends/feedback_order.h"

#include <stdlib.h>

#include "core/backends/device.h"
#include "core/system/system.h"

enum feedback_order_kind feedback_order_kind(const struct type *type) {
    switch (type->id) {
    case TYPE_IQ1_S:
    case TYPE_IQ1_M:
    case TYPE_IQ2_XXS:
    case TYPE_IQ2_XS:
    case TYPE_IQ2_S:
    case TYPE_IQ3_XXS:
    case TYPE_IQ3_S:
        return FEEDBACK_BY_PANELS;
    default:
        return type_takes_feedback(type) ? FEEDBACK_BY_PANELS : FEEDBACK_NONE;
    }
}

// Runs of neighbouring columns, each named by its first.
struct runs {
    const float *importance;
    int length;
};

static int compare_runs(const void *left, const void *right, void *user) {
    const struct runs *runs = user;
    int32_t a = *(const int32_t *)left;
    int32_t b = *(const int32_t *)right;
    double sums[2] = {0, 0};
    for (int i = 0; i < runs->length; i++) {
        sums[0] += runs->importance[a + i];
        sums[1] += runs->importance[b + i];
    }
    double difference = sums[1] - sums[0];
    return difference != 0 ? (difference > 0) - (difference < 0) : a - b;
}

void feedback_order(const struct type *type, const float *importance, int64_t columns,
                    int32_t *order) {
    int length = feedback_order_kind(type) == FEEDBACK_BY_PANELS ? FACTOR_PANEL : 1;
    for (int32_t run = 0; run < columns / length; run++) {
        order[run] = run * length;
    }
    system_sort(order, columns / length, sizeof *order, compare_runs,
                &(struct runs){importance, length});
    for (int64_t k = columns - 1; k >= 0; k--) {
        order[k] = order[k / length] + (int32_t)(k % length);
    }
}
