// What is compiled once for each instruction set. The build names the set in INSTRUCTION_SET.
#pragma once

#include "core/backends/device.h"
#include "core/backends/sweep.h"

#define JOIN_NOW(a, b) a##_##b
#define JOIN(a, b) JOIN_NOW(a, b)
#define IN_THIS_SET(name) JOIN(name, INSTRUCTION_SET)

// One quantized type: kernel.c.
struct cpu_kernel {
    void (*encode)(const struct encode_task *task);
    void (*decode)(const struct decode_task *task);
    const int *table; // its long_table, if it has one
    size_t table_bytes;
    bool has_levels; // a type of kernels/levels/
};

// sweeper.c. Between `begin` and `finish` come the panels, in order.
struct cpu_sweeper {
    void (*begin)(const struct sweep *sweep);
    void (*sweep_panel)(const struct sweep *sweep, int64_t panel, const uint16_t *shares);
    void (*finish)(const struct sweep *sweep);
};

// F32, F16 and BF16: floats.c.
struct cpu_floats {
    void (*convert)(enum type_id from, const void *source, enum type_id to, void *target,
                    int64_t count);
    // The largest of the values' bits, without their signs.
    uint32_t (*largest_bits)(int value_bytes, const void *values, int64_t count);
    struct squares (*sum_squares)(const float *values, enum type_id source_type, const void *source,
                                  const float *weights, int64_t count);
};

// product.c.
struct cpu_products {
    void (*pack)(const float *const *vectors, int64_t count, int64_t columns, float *panels);
    void (*multiply)(const struct product_task *task);
};
