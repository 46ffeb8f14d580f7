// What every cmocka test includes.
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include "core/support/context.h"

// cmocka has a `fail` of its own.
#undef fail
#include <cmocka.h>

// Declares a test whose `*state` is a fresh `struct context`.
#define CONTEXT_TEST(function)                                                                     \
    cmocka_unit_test_setup_teardown(function, test_context_open, test_context_close)

int test_context_open(void **state);
int test_context_close(void **state);

// Seeded pseudo-random numbers: the same on every machine.
uint64_t test_random(uint64_t *seed);
