// Compiled kernels as constant data.
#pragma once

#include <stdint.h>

#include "core/system/system.h"

// Written by backends.mk: EACH_KERNEL and KERNEL_BUILD.
#include "kernel_list.h"

// Aligned to a word, and followed by a NUL.
struct embedded {
    const char *start;
    const uint32_t *size;
};

// Defines NAME_start and NAME_size for a file of the kernels' build folder. Apple's linker moves or
// drops what follows each named label by itself, so no name marks the end.
#define EMBED(name, path)                                                                          \
    __asm__(".pushsection " CONSTANTS_SECTION "\n"                                                 \
            ".balign 4\n" #name "_start:\n"                                                        \
            "1: .incbin \"" KERNEL_BUILD "/" path "\"\n"                                           \
            "2: .byte 0\n"                                                                         \
            ".balign 4\n" #name "_size: .long 2b - 1b\n"                                           \
            ".popsection");                                                                        \
    extern const char name##_start[] ASSEMBLER_NAME(name##_start);                                 \
    extern const uint32_t name##_size ASSEMBLER_NAME(name##_size);
// Without the underscore that some systems put before C's names.
#define ASSEMBLER_NAME(name) __asm__(#name) __attribute__((visibility("hidden")))

#define EMBEDDED(name)                                                                             \
    { name##_start, &name##_size }
