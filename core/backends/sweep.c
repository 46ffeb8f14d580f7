#include "core/backends/sweep.h"

#include "core/backends/cpu/cpu.h"

#define BF16_POWER_OF_TWO(exponent) (((exponent) + 127) << 7)

bool factor_read(const struct factor *factor, int64_t first, int64_t end, uint16_t *shares,
                 struct error *error) {
    int64_t count = factor_panel_start(end) - factor_panel_start(first);
    uint64_t offset = factor->offset + factor_panel_start(first) * sizeof *shares;
    if (!factor->bytes->methods->read(factor->bytes, offset, count * sizeof *shares, shares,
                                      error)) {
        return false;
    }
    int16_t largest = 0;
#pragma omp simd reduction(max : largest)
    for (int64_t index = 0; index < count; index++) {
        int16_t size = (int16_t)(shares[index] & 0x7FFF);
        largest = size > largest ? size : largest;
        shares[index] = size < BF16_POWER_OF_TWO(FACTOR_BOTTOM_EXPONENT) ? 0 : shares[index];
    }
    return largest < BF16_POWER_OF_TWO(FACTOR_TOP_EXPONENT) ||
           fail(error, FAULT_INPUT, "its factor in %s is damaged; copy or make that file again",
                factor->bytes->name);
}

bool sweep_on_cpu(const struct instruction_set *set, const struct sweep *sweep, int64_t panels,
                  uint16_t *shares, struct error *error) {
    set->sweeper->begin(sweep);
    for (int64_t panel = 0; panel < panels; panel++) {
        if (!factor_read(sweep->factor, panel, panel + 1, shares, error)) {
            return false;
        }
        instruction_set_sweep_panel(set, sweep, panel, shares);
    }
    set->sweeper->finish(sweep);
    return true;
}
