#include "core/backends/sweep.h"

#define BF16_POWER_OF_TWO(exponent) (((exponent) + 127) << 7)

static bool read_coefficients(struct bytes *bytes, uint64_t offset, int64_t count,
                              uint16_t *coefficients, struct error *error) {
    if (!bytes->methods->read(bytes, offset, count * sizeof *coefficients, coefficients, error)) {
        return false;
    }
    int16_t largest = 0;
#pragma omp simd reduction(max : largest)
    for (int64_t index = 0; index < count; index++) {
        int16_t size = (int16_t)(coefficients[index] & 0x7FFF);
        largest = size > largest ? size : largest;
        coefficients[index] =
            size < BF16_POWER_OF_TWO(FACTOR_BOTTOM_EXPONENT) ? 0 : coefficients[index];
    }
    return largest < BF16_POWER_OF_TWO(FACTOR_TOP_EXPONENT) ||
           fail(error, FAULT_INPUT, "its factor in %s is damaged; copy or make that file again",
                bytes->name);
}

bool factor_read(const struct factor *factor, int64_t first, int64_t end, uint16_t *coefficients,
                 struct error *error) {
    return read_coefficients(
        factor->bytes, factor->offset + factor_panel_start(first) * sizeof *coefficients,
        factor_panel_start(end) - factor_panel_start(first), coefficients, error);
}

bool sweep_read(const struct sweep *sweep, int64_t panel, int64_t first, int64_t end,
                uint16_t *coefficients, struct error *error) {
    const struct factor *factor = sweep->factor;
    bool is_refining = sweep->method == SWEEP_REFINING;
    int64_t start =
        is_refining ? panel * FACTOR_PANEL * sweep->task->columns : factor_panel_start(panel);
    uint64_t offset = (start + first * FACTOR_PANEL) * sizeof *coefficients;
    return read_coefficients(is_refining ? factor->hessian : factor->bytes,
                             is_refining ? offset : factor->offset + offset,
                             (end - first) * FACTOR_PANEL, coefficients, error);
}
