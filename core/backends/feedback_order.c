#include "core/backends/feedback_order.h"

#include "core/backends/cpu/cpu.h"
#include "core/system/system.h"

bool feedback_serves(const struct type *type, bool has_pivots) {
    const struct cpu_kernel *kernel = instruction_set_best()->kernels[type->id];
    switch (type->id) {
    case TYPE_IQ1_S:
    case TYPE_IQ1_M:
    case TYPE_IQ2_XXS:
    case TYPE_IQ2_XS:
    case TYPE_IQ2_S:
    case TYPE_IQ3_XXS:
    case TYPE_IQ3_S:
        return has_pivots;
    default:
        return kernel != NULL && kernel->has_levels;
    }
}

// Each panel is named by its first column.
static int compare_panels(const void *left, const void *right, void *user) {
    const float *importance = user;
    int32_t a = *(const int32_t *)left;
    int32_t b = *(const int32_t *)right;
    double sums[2] = {0, 0};
    for (int i = 0; i < FACTOR_PANEL; i++) {
        sums[0] += importance[a + i];
        sums[1] += importance[b + i];
    }
    return sums[0] != sums[1] ? (sums[0] < sums[1]) - (sums[0] > sums[1]) : a - b;
}

void feedback_order(const float *importance, int64_t columns, int32_t *order) {
    for (int32_t panel = 0; panel < columns / FACTOR_PANEL; panel++) {
        order[panel] = panel * FACTOR_PANEL;
    }
    system_sort(order, columns / FACTOR_PANEL, sizeof *order, compare_panels, (void *)importance);
    for (int64_t k = columns - 1; k >= 0; k--) {
        order[k] = order[k / FACTOR_PANEL] + (int32_t)(k % FACTOR_PANEL);
    }
}

bool order_keeps_panels(const int32_t *order, int64_t columns) {
    for (int64_t k = 0; k < columns; k++) {
        int64_t place = k % FACTOR_PANEL;
        if (order[k] % FACTOR_PANEL != place || order[k] != order[k - place] + place) {
            return false;
        }
    }
    return true;
}
