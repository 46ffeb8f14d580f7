// Compiled kernels as constant data.
#pragma once

#include <stddef.h>

#include "core/system/system.h"

// Written by backends.mk: EACH_KERNEL and KERNEL_BUILD.
#include "kernel_list.h"

// Aligned to a word, and followed by a NUL.
struct embedded {
    const char *start;
    const char *end;
};

// Defines NAME_start and NAME_end around a file of the kernels' build folder.
#define EMBED(name, path)                                                                          \
    __asm__(".pushsection " CONSTANTS_SECTION "\n"                                                 \
            ".balign 4\n" #name "_start:\n"                                                        \
            ".incbin \"" KERNEL_BUILD "/" path "\"\n" #name "_end:\n"                              \
            ".byte 0\n"                                                                            \
            ".popsection");                                                                        \
    EMBEDDED_LABEL(name##_start) EMBEDDED_LABEL(name##_end)
// Without the underscore that some systems put before C's names.
#define EMBEDDED_LABEL(name)                                                                       \
    extern const char(name)[] __asm__(#name) __attribute__((visibility("hidden")));

#define EMBEDDED(name)                                                                             \
    { name##_start, name##_end }
