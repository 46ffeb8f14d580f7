// What every version of the system layer promises. `make test-posix` runs this too.
#include "core/system/system.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/support/test_context.h"

#define BLOCK_BYTES 4096

static bool closes_on_exec(int descriptor) {
    return fcntl(descriptor, F_GETFD) == FD_CLOEXEC;
}

// Even within one process, where a library's host may start two runs.
static void a_lock_has_one_holder_and_outlives_other_descriptors(void **state) {
    (void)state;
    char folder[] = "/tmp/ingot-lock-XXXXXX";
    assert_non_null(mkdtemp(folder));
    int first = open(folder, O_RDONLY);
    int second = open(folder, O_RDONLY);
    assert_true(system_try_lock(first));
    close(open(folder, O_RDONLY));
    assert_false(system_try_lock(second));
    system_unlock(first);
    assert_true(system_try_lock(second));
    close(first);
    close(second);
    rmdir(folder);
}

static void a_hole_reads_as_zeros_or_is_refused_whole(void **state) {
    (void)state;
    int file = system_anonymous_file();
    assert_true(closes_on_exec(file));
    char written[2][BLOCK_BYTES];
    char found[2][BLOCK_BYTES];
    memset(written[0], 'a', BLOCK_BYTES);
    memset(written[1], 'b', BLOCK_BYTES);
    assert_true(system_reserve_space(file, sizeof written));
    system_write_parts(file, 7,
                       (struct iovec[]){{written[0], BLOCK_BYTES}, {written[1], BLOCK_BYTES}}, 2);
    if (system_punch_hole(file, 7 + 100, BLOCK_BYTES)) {
        memset((char *)written + 100, 0, BLOCK_BYTES);
    }
    assert_int_equal(system_sync(file), 0);
    system_drop_cached_pages(file);
    system_read_parts(file, 7, &(struct iovec){found, sizeof found}, 1);
    assert_memory_equal(found, written, sizeof found);
    close(file);
}

static void a_child_can_drop_what_it_inherits(void **state) {
    (void)state;
    int ends[2];
    assert_true(system_pipe(ends) && closes_on_exec(ends[0]) && closes_on_exec(ends[1]));
    setenv("INGOT_INHERITED", "1", true);
    pid_t child = fork();
    if (child == 0) {
        system_close_from(ends[1]);
        system_clear_environment();
        _exit(fcntl(ends[0], F_GETFD) < 0 || fcntl(ends[1], F_GETFD) >= 0 ||
              getenv("INGOT_INHERITED") != NULL);
    }
    int status = -1;
    waitpid(child, &status, 0);
    assert_int_equal(status, 0);
    close(ends[0]);
    close(ends[1]);
}

static int compare_by_key(const void *left, const void *right, void *keys) {
    return ((const char *)keys)[*(const int *)left] - ((const char *)keys)[*(const int *)right];
}

static void sorting_hands_its_argument_to_the_comparison(void **state) {
    (void)state;
    int order[] = {0, 1, 2, 3};
    system_sort(order, COUNT_OF(order), sizeof *order, compare_by_key, "dacb");
    assert_memory_equal(order, ((int[]){1, 3, 2, 0}), sizeof order);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_lock_has_one_holder_and_outlives_other_descriptors),
        cmocka_unit_test(a_hole_reads_as_zeros_or_is_refused_whole),
        cmocka_unit_test(a_child_can_drop_what_it_inherits),
        cmocka_unit_test(sorting_hands_its_argument_to_the_comparison),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
