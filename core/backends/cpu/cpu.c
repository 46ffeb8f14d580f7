#include "core/backends/cpu/cpu.h"

#include "core/backends/runs.h"

// Written by backends.mk: EACH_KERNEL and EACH_INSTRUCTION_SET.
#include "kernel_list.h"

// Encoders run with denormals flushed to zero, as GPUs do; some processors also crawl on them.
#if defined(__x86_64__)
#include <xmmintrin.h>

#define FLUSH_DENORMALS 0x8040U
#define read_float_control _mm_getcsr
#define write_float_control _mm_setcsr

#define SUPPORTS_sse2 true
// Every processor with AVX2 has F16C, for which older compilers have no test.
#define SUPPORTS_avx2 (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
#define SUPPORTS_avx512                                                                            \
    (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&                    \
     __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl"))
#else
#define FLUSH_DENORMALS (1U << 24)
#define SUPPORTS_neon true

static uint64_t read_float_control(void) {
    uint64_t control;
    __asm__ volatile("mrs %0, fpcr" : "=r"(control));
    return control;
}

static void write_float_control(uint64_t control) {
    __asm__ volatile("msr fpcr, %0" : : "r"(control));
}
#endif

#define DECLARE_KERNEL(kernel, id, set) extern const struct cpu_kernel kernel_##kernel##_##set;
#define DECLARE_SET(set)                                                                           \
    EACH_KERNEL(DECLARE_KERNEL, set)                                                               \
    extern const struct cpu_floats floats_##set;                                                   \
    extern const struct cpu_sweeper sweeper_##set;                                                 \
    extern const struct cpu_products products_##set;                                               \
    static bool supports_##set(void) {                                                             \
        return SUPPORTS_##set;                                                                     \
    }
EACH_INSTRUCTION_SET(DECLARE_SET)

#define KERNEL_ROW(kernel, id, set) [id] = &kernel_##kernel##_##set,
#define SET_ROW(set)                                                                               \
    {#set,           supports_##set,  &floats_##set,                                               \
     &sweeper_##set, &products_##set, {EACH_KERNEL(KERNEL_ROW, set)}},
static const struct instruction_set sets[] = {EACH_INSTRUCTION_SET(SET_ROW)};
enum {
    SET_COUNT = sizeof sets / sizeof sets[0]
};

const struct instruction_set *instruction_set_at(int index) {
    return index < SET_COUNT && sets[index].is_supported() ? &sets[index] : NULL;
}

const struct instruction_set *instruction_set_best(void) {
    const struct instruction_set *set = &sets[SET_COUNT - 1];
    while (set > sets && !set->is_supported()) {
        set--;
    }
    return set;
}

bool type_has_kernel(const struct type *type) {
    return type->kind == KIND_FLOAT || sets[0].kernels[type->id] != NULL;
}

void instruction_set_encode(const struct instruction_set *set, const struct encode_task *task) {
    if (task->type->kind == KIND_FLOAT) {
        set->floats->convert(task->source_type->id, task->source, task->type->id, task->blocks,
                             task->rows * task->columns);
        return;
    }
    uint64_t control = read_float_control();
    write_float_control(control | FLUSH_DENORMALS);
    struct encode_task whole = encode_ragged_end(set, task);
    set->kernels[task->type->id]->encode(&whole);
    write_float_control(control);
}

void instruction_set_decode(const struct instruction_set *set, const struct decode_task *task) {
    if (task->type->kind == KIND_FLOAT) {
        set->floats->convert(task->type->id, task->blocks, TYPE_F32, task->values, task->count);
    } else {
        struct decode_task whole = decode_ragged_end(set, task);
        set->kernels[task->type->id]->decode(&whole);
    }
}

void instruction_set_sweep_panel(const struct instruction_set *set, const struct sweep *sweep,
                                 int64_t panel, const uint16_t *shares) {
    uint64_t control = read_float_control();
    write_float_control(control | FLUSH_DENORMALS);
    set->sweeper->sweep_panel(sweep, panel, shares);
    write_float_control(control);
}

void cpu_encode(const struct encode_task *task) {
    instruction_set_encode(instruction_set_best(), task);
}

void cpu_decode(const struct decode_task *task) {
    instruction_set_decode(instruction_set_best(), task);
}

void product_pack(const float *const *vectors, int64_t count, int64_t columns, float *panels) {
    instruction_set_best()->products->pack(vectors, count, columns, panels);
}

// Without their signs, floats sort as their bits do, and NaNs come last.
float cpu_largest_magnitude(const struct type *type, const void *values, int64_t count) {
    const struct cpu_floats *floats = instruction_set_best()->floats;
    uint32_t little_endian_bits = floats->largest_bits(type->block_bytes, values, count);
    float largest;
    floats->convert(type->id, &little_endian_bits, TYPE_F32, &largest, 1);
    return largest;
}

struct squares cpu_sum_squares(const float *values, const struct type *source_type,
                               const void *source, const float *weights, int64_t count) {
    return instruction_set_best()->floats->sum_squares(values, source_type->id, source, weights,
                                                       count);
}
