// Compiled kernels as constant data.
#pragma once

#include <stddef.h>

// Written by backends.mk: EACH_KERNEL and KERNEL_BUILD.
#include "kernel_list.h"

// Aligned to a word, and followed by a NUL.
struct embedded {
    const char *start;
    const char *end;
};

// Defines NAME_start and NAME_end around a file of the kernels' build folder.
#define EMBED(name, path)                                                                          \
    __asm__(".pushsection .rodata\n"                                                               \
            ".balign 4\n" #name "_start:\n"                                                        \
            ".incbin \"" KERNEL_BUILD "/" path "\"\n" #name "_end:\n"                              \
            ".byte 0\n"                                                                            \
            ".popsection");                                                                        \
    extern const char name##_start[] __attribute__((visibility("hidden")));                        \
    extern const char name##_end[] __attribute__((visibility("hidden")));

#define EMBEDDED(name)                                                                             \
    { name##_start, name##_end }
