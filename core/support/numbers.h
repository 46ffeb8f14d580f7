#pragma once

#include <stdint.h>

// System headers have macros of these names, which evaluate an argument twice.
#undef MIN
#undef MAX
#define MIN(a, b)                                                                                  \
    ({                                                                                             \
        __auto_type lesser_a = (a);                                                                \
        __auto_type lesser_b = (b);                                                                \
        lesser_a < lesser_b ? lesser_a : lesser_b;                                                 \
    })
#define MAX(a, b)                                                                                  \
    ({                                                                                             \
        __auto_type greater_a = (a);                                                               \
        __auto_type greater_b = (b);                                                               \
        greater_a > greater_b ? greater_a : greater_b;                                             \
    })

#define MEBIBYTE ((uint64_t)1 << 20)

static inline uint64_t round_up(uint64_t number, uint64_t multiple) {
    return (number + multiple - 1) / multiple * multiple;
}
