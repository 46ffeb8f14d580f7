// Direct writes leave the file that plain writes would, in any order and from many threads.
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/support/numbers.h"
#include "core/system/system.h"
#include "gguf/direct.h"
#include "tests/support/test_context.h"

enum {
    FILE_COUNT = 2,
    // Together more than the writer's windows hold, and no whole number of pages.
    FILE_BYTES = (18 << 20) + 1234,
    MOST_PIECES = 4096,
};

struct piece {
    int file;
    size_t start;
    size_t size;
};

static char *random_bytes(uint64_t seed) {
    uint64_t *words = malloc(FILE_BYTES + sizeof *words);
    assert_non_null(words);
    for (size_t index = 0; index <= FILE_BYTES / sizeof *words; index++) {
        words[index] = test_random(&seed);
    }
    return (char *)words;
}

// Where the disk has no direct writes, the writer's own work is still tested.
static void open_file(struct write_back *file, const char *content) {
    FILE *nameless = tmpfile();
    assert_non_null(nameless);
    int descriptor = dup(fileno(nameless));
    fclose(nameless);
    assert_true(write_whole(descriptor, 0, content, FILE_BYTES));
    system_bypass_cache(descriptor);
    write_back_start(file, descriptor);
}

static void assert_file_holds(const struct write_back *file, const char *content) {
    size_t page_bytes = MAX(system_page_bytes(), (size_t)4096);
    size_t size = round_up(FILE_BYTES, page_bytes);
    char *found = aligned_alloc(page_bytes, size);
    assert_int_equal(file->failure, 0);
    assert_true(pread(file->descriptor, found, size, 0) >= FILE_BYTES);
    assert_int_equal(memcmp(found, content, FILE_BYTES), 0);
    free(found);
    close(file->descriptor);
}

// From one byte to several windows long, shuffled. One in eight is left out.
static int draw_pieces(uint64_t seed, struct piece *pieces) {
    int count = 0;
    for (int file = 0; file < FILE_COUNT; file++) {
        for (size_t start = 0; start < FILE_BYTES;) {
            size_t longest = (size_t)4 << test_random(&seed) % 20;
            size_t size = 1 + test_random(&seed) % longest;
            size = MIN(size, FILE_BYTES - start);
            if (test_random(&seed) % 8 != 0) {
                assert_true(count < MOST_PIECES);
                int place = (int)(test_random(&seed) % (count + 1));
                pieces[count++] = pieces[place];
                pieces[place] = (struct piece){file, start, size};
            }
            start += size;
        }
    }
    return count;
}

static void pieces_land_in_place_and_spare_the_rest(void **state) {
    (void)state;
    static struct piece pieces[MOST_PIECES];
    int count = draw_pieces(1, pieces);
    char *written = random_bytes(2);
    char *expected[FILE_COUNT];
    struct write_back files[FILE_COUNT];
    for (int file = 0; file < FILE_COUNT; file++) {
        expected[file] = random_bytes(3 + file);
        open_file(&files[file], expected[file]);
    }
    struct direct_writer *writer = direct_start();
#pragma omp parallel for num_threads(4) schedule(dynamic)
    for (int index = 0; index < count; index++) {
        struct piece piece = pieces[index];
        direct_write(writer, &files[piece.file], piece.start, written + piece.start, piece.size);
        memcpy(expected[piece.file] + piece.start, written + piece.start, piece.size);
    }
    direct_leave(writer);
    for (int file = 0; file < FILE_COUNT; file++) {
        assert_file_holds(&files[file], expected[file]);
        free(expected[file]);
    }
    free(written);
}

static void the_later_of_two_writes_stands(void **state) {
    (void)state;
    char *first = random_bytes(5);
    char *second = random_bytes(6);
    struct write_back file;
    open_file(&file, first);
    struct direct_writer *writer = direct_start();
    for (size_t start = 0; start < FILE_BYTES; start += 1500000) {
        size_t size = MIN((size_t)1500000, FILE_BYTES - start);
        direct_write(writer, &file, start, first + start, size);
        direct_write(writer, &file, start, second + start, size);
    }
    direct_leave(writer);
    assert_file_holds(&file, second);
    free(first);
    free(second);
}

static void a_failure_is_left_in_the_file(void **state) {
    (void)state;
    struct write_back file;
    write_back_start(&file, open("/dev/zero", O_RDONLY));
    struct direct_writer *writer = direct_start();
    direct_write(writer, &file, 10, "text", 4);
    direct_leave(writer);
    assert_false(write_back_add(&file, 4, 14));
    assert_int_equal(errno, EBADF);
    close(file.descriptor);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pieces_land_in_place_and_spare_the_rest),
        cmocka_unit_test(the_later_of_two_writes_stands),
        cmocka_unit_test(a_failure_is_left_in_the_file),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
