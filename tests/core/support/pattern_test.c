#include "core/support/pattern.h"

#include <fnmatch.h>
#include <stdio.h>

#include "tests/support/test_context.h"

static void alternatives_may_nest_and_be_empty(void **state) {
    (void)state;
    const char *pattern = "@(output|blk.*.@(hc_*|*_ape|)).weight";
    assert_true(wildcard_matches(pattern, "output.weight"));
    assert_true(wildcard_matches(pattern, "blk.3.attn_ape.weight"));
    assert_true(wildcard_matches(pattern, "blk.3..weight"));
    assert_false(wildcard_matches(pattern, "blk.3.attn_q.weight"));
    assert_false(wildcard_matches(pattern, "output.weights"));
}

#ifdef FNM_EXTMATCH
static void wildcards_match_as_they_do_in_glibc(void **state) {
    (void)state;
    static const char *const parts[] = {"a", "b", "?", "@(a|b*)", "@(ab|@(b|a?)a)", "[ab]"};
    uint64_t seed = 1;
    int matches = 0;
    for (int round = 0; round < 5000; round++) {
        const char *first = parts[test_random(&seed) % COUNT_OF(parts)];
        const char *second = parts[test_random(&seed) % COUNT_OF(parts)];
        char pattern[64];
        snprintf(pattern, sizeof pattern, "%s%s", first, second);
        char name[6] = "";
        for (uint64_t index = 0, size = test_random(&seed) % sizeof name; index < size; index++) {
            name[index] = "abc"[test_random(&seed) % 3];
        }
        bool expected = fnmatch(pattern, name, FNM_EXTMATCH) == 0;
        assert_int_equal(wildcard_matches(pattern, name), expected);
        matches += expected;
    }
    assert_in_range(matches, 200, 4800);
}
#endif

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(alternatives_may_nest_and_be_empty),
#ifdef FNM_EXTMATCH
        cmocka_unit_test(wildcards_match_as_they_do_in_glibc),
#endif
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
