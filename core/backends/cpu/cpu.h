// The CPU's instruction sets, chosen at run time. Needs no library but C's own.
#pragma once

#include "core/backends/cpu/code.h"

struct instruction_set {
    const char *name; // "avx2"
    bool (*is_supported)(void);
    const struct cpu_floats *floats;
    const struct cpu_sweeper *sweeper;
    const struct cpu_products *products;
    const struct cpu_kernel *kernels[TYPE_ID_END];
};

// The sets that this processor runs, slowest first; NULL past the last.
const struct instruction_set *instruction_set_at(int index);
const struct instruction_set *instruction_set_best(void);

// Whether this build encodes and decodes `type`. The two functions below need that.
bool type_has_kernel(const struct type *type);

void instruction_set_encode(const struct instruction_set *set, const struct encode_task *task);
void instruction_set_decode(const struct instruction_set *set, const struct decode_task *task);
void instruction_set_sweep_panel(const struct instruction_set *set, const struct sweep *sweep,
                                 int64_t panel, const uint16_t *shares);
