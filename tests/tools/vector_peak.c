// Prints how many sums of 32-bit integers some threads make in a second, in the widest vectors that
// the kernels use here: the rate that an arithmetic floor is reckoned at.
// Usage: vector_peak THREADS
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/support/clock.h"
#include "core/support/numbers.h"

enum {
    CHAINS = 12, // enough that no sum waits for the one before
    ROUNDS = 10000000,
    TRIES = 10,
};

// The empty statement makes the compiler keep each sum, in a register of that class.
#define SUMMER(name, lanes, registers)                                                             \
    static int name(void) {                                                                        \
        typedef uint32_t vector __attribute__((vector_size(4 * (lanes))));                         \
        vector sums[CHAINS] = {0};                                                                 \
        for (int round = 0; round < ROUNDS; round++) {                                             \
            _Pragma("GCC unroll 16") for (int i = 0; i < CHAINS; i++) {                            \
                sums[i] += 3;                                                                      \
                __asm__ volatile("" : "+" registers(sums[i]));                                     \
            }                                                                                      \
        }                                                                                          \
        return lanes;                                                                              \
    }

// Returns the number of lanes.
#ifdef __x86_64__
__attribute__((target("avx512f"))) SUMMER(sum_16, 16, "v") __attribute__((target("avx2")))
SUMMER(sum_8, 8, "x") SUMMER(sum_4, 4, "x")

    static int sum_widest(void) {
    if (__builtin_cpu_supports("avx512f")) {
        return sum_16();
    }
    return __builtin_cpu_supports("avx2") ? sum_8() : sum_4();
}
#else
SUMMER(sum_widest, 4, "w")
#endif

int main(int argc, char **argv) {
    if (argc != 2) {
        fputs("Usage: vector_peak THREADS\n", stderr);
        return 2;
    }
    double best = 0;
    for (int try = 0; try < TRIES; try++) {
        int lanes = 0;
        double start = clock_seconds();
#pragma omp parallel num_threads(strtol(argv[1], NULL, 10)) reduction(+ : lanes)
        lanes += sum_widest();
        best = MAX(best, (double)lanes * CHAINS * ROUNDS / (clock_seconds() - start));
    }
    printf("%.0f\n", best);
    return 0;
}
