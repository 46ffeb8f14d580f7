#include "core/backends/sweep.h"

#define BF16_POWER_OF_TWO(exponent) (((exponent) + 127) << 7)

// Also makes the negligible ones zero.
static bool are_in_range(uint16_t *coefficients, int64_t count) {
    int16_t largest = 0;
#pragma omp simd reduction(max : largest)
    for (int64_t index = 0; index < count; index++) {
        int16_t size = (int16_t)(coefficients[index] & 0x7FFF);
        largest = size > largest ? size : largest;
        coefficients[index] =
            size < BF16_POWER_OF_TWO(FACTOR_BOTTOM_EXPONENT) ? 0 : coefficients[index];
    }
    return largest < BF16_POWER_OF_TWO(FACTOR_TOP_EXPONENT);
}

bool sweep_read(const struct sweep *sweep, int64_t panel, int64_t first, int64_t end,
                uint16_t *coefficients, struct error *error) {
    struct bytes *bytes = sweep->factor->bytes;
    uint64_t offset = sweep->factor->offset + factor_panel_start(panel) * sizeof *coefficients;
    if (sweep->method == SWEEP_REFINING) {
        bytes = sweep->factor->hessian;
        offset = panel * FACTOR_PANEL * sweep->task->columns * sizeof *coefficients;
    }
    int64_t count = (end - first) * FACTOR_PANEL;
    return bytes->methods->read(bytes, offset + first * FACTOR_PANEL * sizeof *coefficients,
                                count * sizeof *coefficients, coefficients, error) &&
           (are_in_range(coefficients, count) ||
            fail(error, FAULT_INPUT, "its factor in %s is damaged; copy or make that file again",
                 bytes->name));
}
